"""Which schema holds Tickwork's tables, and which roles see their rows."""

from urllib.parse import quote, urlsplit

import psycopg
import pytest

from tests.store.records import A, bodies, put, save, using
from tickwork.store.port import StoreUnavailable
from tickwork.store.postgres.schema import table
from tickwork.store.queries import KINDS


def role_of(url):
    """Also the name of its own schema."""
    return urlsplit(url).username


async def write_once(url, body):
    async with using(url) as store:
        await save(store, put(A, body))


async def read_once(url):
    async with using(url) as store:
        return (await bodies(store, A))[0]


@pytest.fixture
def sql(tickwork_postgres_cluster):
    return tickwork_postgres_cluster.sql


@pytest.fixture
async def production(tickwork_postgres):
    await write_once(tickwork_postgres, "production")
    return role_of(tickwork_postgres)


@pytest.fixture
def staging(tickwork_postgres, sql):
    """An empty schema that the store's role owns."""
    name = f"Staging of {role_of(tickwork_postgres)}"
    sql(f'CREATE SCHEMA "{name}" AUTHORIZATION {role_of(tickwork_postgres)}')
    yield name
    sql(f'DROP SCHEMA "{name}" CASCADE')


@pytest.fixture
def guest(production, tickwork_postgres_cluster, sql):
    """The address of another role, which is granted all rights on the tables, as Supabase's anonymous role is."""
    with tickwork_postgres_cluster.store() as url:
        role = role_of(url)
        sql(f"GRANT USAGE ON SCHEMA {production} TO {role}; GRANT ALL ON ALL TABLES IN SCHEMA {production} TO {role}")
        yield url
        sql(f"REVOKE ALL ON ALL TABLES IN SCHEMA {production} FROM {role}")
        sql(f"REVOKE ALL ON SCHEMA {production} FROM {role}")


def turn_row_security_off(sql, schema):
    sql(";".join(f"ALTER TABLE {schema}.{table(kind)} DISABLE ROW LEVEL SECURITY" for kind in KINDS))


def rows_seen_by(url, schema):
    with psycopg.connect(url) as db:
        return db.execute(f"SELECT id FROM {schema}.{table(A.kind)}").fetchall()


async def test_a_store_in_a_later_schema_is_neither_used_nor_hidden(tickwork_postgres, production, staging):
    url = tickwork_postgres + "?search_path=" + quote(f'"{staging}", {production}')
    with pytest.raises(StoreUnavailable, match=f"schema={production} .*schema={staging} "):
        await read_once(url)
    assert await read_once(f"{url}&schema={production}") == "production"
    assert await read_once(f"{url}&schema={quote(staging)}") is None

    await write_once(url, "staging")
    assert (await read_once(url), await read_once(tickwork_postgres)) == ("staging", "production")


async def test_a_first_schema_that_does_not_exist_is_not_passed_over(tickwork_postgres, production):
    for query in (f"options=-csearch_path%3DStagnig,{production}", "schema=stagnig"):
        with pytest.raises(StoreUnavailable, match='the schema "stagnig" does not exist'):
            await read_once(f"{tickwork_postgres}?{query}")


async def test_a_role_with_no_schema_of_its_own_uses_the_next(tickwork_postgres, production, sql):
    sql(f"ALTER SCHEMA {production} RENAME TO next_{production}")
    try:
        assert await read_once(f'{tickwork_postgres}?search_path="$user",next_{production}') == "production"
    finally:
        sql(f"ALTER SCHEMA next_{production} RENAME TO {production}")


async def test_the_schema_can_be_chosen_through_pgbouncer(tickwork_pgbouncer, sql):
    role = role_of(tickwork_pgbouncer)
    sql(f"CREATE SCHEMA other_{role} AUTHORIZATION {role}")
    try:
        await write_once(f"{tickwork_pgbouncer}?pgbouncer=true&schema=other_{role}", "other")
        assert await read_once(f"{tickwork_pgbouncer}?schema=other_{role}") == "other"
        assert await read_once(tickwork_pgbouncer) is None
    finally:
        sql(f"DROP SCHEMA other_{role} CASCADE")


async def test_a_role_that_is_granted_the_tables_sees_no_row(production, guest, sql):
    assert rows_seen_by(guest, production) == []
    protected = f"SELECT count(*) FROM pg_tables WHERE schemaname = '{production}' AND rowsecurity"
    assert sql(protected) == str(len(KINDS))


async def test_older_tables_get_row_security_when_their_owner_starts(tickwork_postgres, production, guest, sql):
    turn_row_security_off(sql, production)
    assert rows_seen_by(guest, production) == [(A.id,)]
    assert await read_once(tickwork_postgres) == "production"
    assert rows_seen_by(guest, production) == []


@pytest.mark.parametrize("is_older", [False, True])
async def test_a_role_that_cannot_see_the_rows_is_refused_and_told_what_to_grant(production, guest, sql, is_older):
    if is_older:
        turn_row_security_off(sql, production)
    grant = f'GRANT "{production}" TO "{role_of(guest)}"'
    with pytest.raises(StoreUnavailable, match=grant):
        await read_once(f"{guest}?schema={production}")
    sql(grant)
    assert await read_once(f"{guest}?schema={production}") == "production"


async def test_a_role_that_loses_sight_of_the_rows_gets_an_error_not_an_empty_store(tickwork_postgres, production, sql):
    async with using(tickwork_postgres) as store:
        assert await bodies(store, A) == ["production"]
        sql(f"ALTER TABLE {production}.{table(A.kind)} FORCE ROW LEVEL SECURITY")
        with pytest.raises(StoreUnavailable, match="row-level security"):
            await store.read([A])
