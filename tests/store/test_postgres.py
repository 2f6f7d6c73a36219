"""What is particular to PostgreSQL: its schema, its locks, its connections and its address."""

import asyncio
import random
import string
from urllib.parse import quote, urlsplit

import psycopg
import pytest

from tests.store.records import A, B, bodies, put, save, using
from tests.support.proxy import Proxy
from tickwork.engine.context import wall_clock
from tickwork.store import describe_store, open_store, queries
from tickwork.store.port import Expect, Key, Record, StoreUnavailable, Unwritten, Write
from tickwork.store.postgres import pool as postgres_pool
from tickwork.store.postgres import schema as postgres_schema
from tickwork.store.postgres import store as postgres
from tickwork.store.postgres import writes as postgres_writes
from tickwork.store.postgres.connection import Connection, Statement
from tickwork.timing import MINUTE


@pytest.fixture
async def store(tickwork_postgres):
    async with using(tickwork_postgres) as opened:
        await opened.read([A])
        yield opened


@pytest.fixture
async def other(store, tickwork_postgres):
    """Another program's connection to the same tables."""
    db = await psycopg.AsyncConnection.connect(tickwork_postgres, autocommit=True)
    yield db
    await db.close()


@pytest.fixture
async def proxied(tickwork_postgres, tickwork_postgres_cluster):
    address = f"127.0.0.1:{tickwork_postgres_cluster.port}"
    with Proxy(address) as proxy:
        async with using(tickwork_postgres.replace(address, proxy.address)) as store:
            await save(store, put(A, "old"))
            yield proxy, store


@pytest.mark.parametrize("way", ["postgres", "pgbouncer"])
def test_processes_that_start_at_once_make_the_tables_and_later_add_to_them(way, request, monkeypatch):
    url = request.getfixturevalue(f"tickwork_{way}")

    async def start(*writes):
        async def one(write):
            async with using(url) as store:
                await save(store, write)

        await asyncio.gather(*map(one, writes))

    async def coloured():
        async with using(url) as store:
            return [record.key.id for record in (await store.query(by_colour, "red", limit=9)).records]

    asyncio.run(start(*(put(Key("items", name), colour="red") for name in "abcd")))
    by_colour = queries.Query("items", "id", "colour")
    monkeypatch.setattr(postgres_schema, "KINDS", (*queries.KINDS, "novelties"))
    monkeypatch.setattr(postgres_schema, "QUERIES", (*queries.QUERIES, by_colour))
    asyncio.run(start(*(put(Key("novelties", name)) for name in "abcd")))
    assert asyncio.run(coloured()) == list("abcd")


async def test_every_query_walks_its_own_index_and_sorts_nothing(store, other):
    def entry(query, number):
        fields = {query.order: f"{number:05}"} | ({query.where: str(number % 7)} if query.where else {})
        return [put(Key(query.kind, f"{query.where}-{query.order}-{number}"), **fields)]

    await store.write([entry(query, number) for query in queries.QUERIES for number in range(200)])
    for _ in ("before there are statistics", "and after"):
        for query in queries.QUERIES:
            statement = postgres.page_statement(query, "3", None, "9", 3 if query.sharded else None, 500)
            lines = await (await store._pool()).read(statement._replace(sql=f"EXPLAIN {statement.sql}"))
            plan = "\n".join(line for (line,) in lines)
            index = postgres_schema.index_name(query) or f"tickwork_{query.kind}_pkey"
            assert f"using {index} on" in plan and "Sort" not in plan, plan
        await other.execute(f"ANALYZE {', '.join(map(postgres_schema.table, queries.KINDS))}")


async def test_writers_of_the_same_keys_in_any_order_never_deadlock_or_lose_an_update(store):
    keys = [Key(kind, str(number)) for kind in ("items", "cursors") for number in range(30)]

    async def count_up(dice):
        landed = 0
        for _ in range(8):
            chosen = dice.sample(keys, 40)
            writes = [
                put(key, str(int(old.body) + 1), old.version) if old else put(key, "1", Expect.ABSENT)
                for key, old in zip(chosen, await store.read(chosen), strict=True)
            ]
            outcomes = await store.write([writes[at : at + 2] for at in range(0, 40, 2)])
            assert Unwritten.UNKNOWN not in outcomes
            landed += sum(len(each) for each in outcomes if isinstance(each, list))
        return landed

    landed = await asyncio.gather(*(count_up(random.Random(seed)) for seed in range(12)))
    assert sum(landed) == sum(int(body or 0) for body in await bodies(store, *keys))


@pytest.mark.parametrize("way", ["postgres", "pgbouncer"])
async def test_statements_are_prepared_unless_a_pooler_would_lose_them(way, request):
    async with using(request.getfixturevalue(f"tickwork_{way}")) as store:
        await save(store, put(A))
        prepared = await (await store._pool()).read(Statement("SELECT statement FROM pg_prepared_statements"))
    assert any("INSERT INTO tickwork_schedules" in sql for (sql,) in prepared) == (way == "postgres")


async def test_a_plan_made_for_a_tiny_table_still_finds_each_row_by_its_key(store, other):
    [version] = await save(store, put(A))
    await other.execute("VACUUM ANALYZE tickwork_schedules")
    for expect in (version, Expect.ABSENT):
        [statement] = postgres_writes._statements([[put(A, expect=version), put(B, expect=expect)]]).values()
        lines = await (await store._pool()).read(statement._replace(sql=f"EXPLAIN {statement.sql}"))
        assert any("Index Cond" in line and "given.id" in line for (line,) in lines), lines


async def test_a_body_of_a_few_kilobytes_stays_in_its_row_even_in_an_older_table(other, tickwork_postgres):
    await other.execute("ALTER TABLE tickwork_schedules RESET (toast_tuple_target)")
    async with using(tickwork_postgres) as restarted:
        await save(restarted, put(A, "x" * 6000))
    assert await (await other.execute("SELECT pg_column_size(body) > 6000 FROM tickwork_schedules")).fetchone() == (
        True,
    )


async def test_a_group_that_conflicts_halfway_leaves_the_others_durable(tickwork_postgres, other):
    await other.execute(
        """CREATE FUNCTION check_settings() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            ASSERT current_setting('synchronous_commit') = 'local';
            ASSERT current_setting('transaction_isolation') = 'read committed';
            RETURN NEW;
        END $$;
        CREATE TRIGGER checked BEFORE INSERT ON tickwork_schedules FOR EACH ROW EXECUTE FUNCTION check_settings()"""
    )
    async with using(f"{tickwork_postgres}?synchronous_commit=off&default_transaction_isolation=serializable") as store:
        lost, _ = await store.write([[put(A), put(Key("items", "a"), expect="stale")], [put(B, "kept")]])
        assert (lost, await bodies(store, A, B)) == (Unwritten.CONFLICT, [None, "kept"])


async def test_a_field_may_hold_nul_or_be_longer_than_an_index_entry(store):
    long = "".join(random.Random(0).choices(string.ascii_letters, k=4000))
    values = ["a\0", "a\1\1", "a\1", "a", "\\u0000", long, f"{long}!"]
    await save(store, *(put(Key("schedules", str(n)), label=[each], workflow=each) for n, each in enumerate(values)))
    for value in values:
        for by in ("label", "workflow"):
            [found] = (await store.query(queries.SCHEDULES_BY[by], value, limit=9)).records
            assert found.fields == {"label": [value], "workflow": value}


async def test_a_version_tells_the_databases_time(store):
    for version in (*await save(store, put(A)), *await save(store, put(A))):
        assert abs(store.time_of(version) - wall_clock()) < MINUTE


async def test_purge_takes_one_batch_at_once_and_the_rest_later_and_waits_for_no_lock(store, other, monkeypatch):
    monkeypatch.setattr(postgres, "PURGE_ROWS", 3)
    keys = [Key("items", str(number)) for number in range(20)]
    await save(store, *(Write(key, Record(key, 1, {}, "{}", 5), Expect.ABSENT) for key in keys))
    await other.execute("BEGIN; SELECT FROM tickwork_items WHERE id = '0' FOR UPDATE")
    await store.purge(5)
    assert 1 < sum(map(bool, await store.read(keys))) <= 17
    while (left := await bodies(store, *keys)).count("{}") > 1:
        await asyncio.sleep(0.01)
    assert left == ["{}"] + [None] * 19


async def test_a_write_that_waits_past_its_deadline_writes_nothing(store, other, monkeypatch):
    await save(store, put(B, "old"))
    monkeypatch.setattr(postgres_pool, "DEADLINE_SECONDS", 1)
    await other.execute("BEGIN; SELECT FROM tickwork_schedules FOR UPDATE")
    with pytest.raises(StoreUnavailable, match=r"no answer within|statement timeout"):
        await store.write([[put(A)], [put(B)]])
    monkeypatch.undo()
    await other.execute("ROLLBACK")
    assert await bodies(store, A, B) == [None, "old"]


async def test_a_lost_reply_to_commit_is_unknown(proxied, monkeypatch):
    proxy, store = proxied

    async def hear_nothing_of_commit(db, *statements, real=Connection.run):
        if statements[0].sql == "COMMIT":
            proxy.drop_replies()
        return await real(db, *statements)

    monkeypatch.setattr(Connection, "run", hear_nothing_of_commit)
    monkeypatch.setattr(postgres_pool, "DEADLINE_SECONDS", 2)
    assert await store.write([[put(A, "new")]]) == [Unwritten.UNKNOWN]
    monkeypatch.undo()
    proxy.restore()
    assert await bodies(store, A) == ["new"]


async def test_an_outage_part_way_through_a_large_call_keeps_the_outcomes_so_far(proxied, monkeypatch):
    proxy, store = proxied

    def cut_after_the_first(groups):
        yield groups[:1]
        proxy.cut()
        yield groups[1:]

    monkeypatch.setattr(postgres_writes, "in_transactions", cut_after_the_first)
    first, second = await store.write([[put(A, "new")], [put(B)]])
    proxy.restore()
    assert ([(await store.read([A]))[0].version], second) == (first, Unwritten.UNKNOWN)


async def test_a_connection_that_died_without_a_word_is_replaced(proxied, monkeypatch):
    proxy, store = proxied
    monkeypatch.setattr(postgres_pool, "REUSE_SECONDS", 0.2)
    proxy.silence()
    assert await bodies(store, A) == ["old"]


@pytest.mark.parametrize("written", [lambda each: quote(each, ""), lambda each: quote(each, "@:#[] +é")])
async def test_a_password_may_hold_any_character(tickwork_postgres, tickwork_postgres_cluster, written):
    password, parts = "p@ss:w/o?r#d[%] +é", urlsplit(tickwork_postgres)
    tickwork_postgres_cluster.sql(f"ALTER ROLE {parts.username} PASSWORD '{password}'")
    url = tickwork_postgres.replace(parts.password, written(password)).replace("postgresql:", "Postgres:")
    async with using(f"{url}?sslmode=disable&connect_timeout=5&application_name=mine") as store:
        assert await store.read([A]) == [None]


async def test_a_parameter_overrides_the_rest_of_the_address(store, tickwork_postgres):
    await save(store, put(A, "here"))
    parts = urlsplit(tickwork_postgres)
    query = f"port={parts.port}&dbname=postgres&user={parts.username}&password={parts.password}"
    for url in (f"postgresql://a:b@127.0.0.1/c?{query}", f"postgresql://%2Fnowhere/?host=127.0.0.1&{query}"):
        assert describe_store(url) == f"PostgreSQL at 127.0.0.1:{parts.port}/postgres"
        async with using(url) as same:
            assert await bodies(same, A) == ["here"]


async def test_any_text_is_kept_whatever_encoding_the_address_asks_for(tickwork_postgres):
    async with using(f"{tickwork_postgres}?client_encoding=LATIN1") as store:
        await save(store, put(B, label=["city=東京"]))
        assert (await store.read([B]))[0].fields == {"label": ["city=東京"]}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmode=require", "SSL"),
        ("sslmode=on", "sslmode"),
        ("a=1", '"a"'),
        ("channel_binding=require", "channel binding"),
    ],
)
async def test_a_parameter_that_cannot_be_met_is_named(tickwork_postgres, query, cause):
    async with using(f"{tickwork_postgres}?{query}") as store:
        with pytest.raises(StoreUnavailable, match=cause):
            await store.read([A])


@pytest.mark.parametrize(
    "url",
    [
        *(f"postgresql://me:{password}@127.0.0.1/db" for password in ("hunter/2", "12/hunter", "12?hunter=2")),
        *(f"postgresql://127.0.0.1/db{slip}password=hunter2" for slip in ("&", ";", " ", "?user=me?", "?user=me;")),
        "postgresql://me%3Ahunter2@127.0.0.1/db",
        "postgresql://me:hunter2@127.0.0.1,/db",
        "postgresql://me:hunter%2@127.0.0.1/db",
        "postgresql://me:hunter2@[::1/db",
        "postgresql://me:hunter2/db",
        "postgresql://me:hunter2@127.0.0.1:99999/db",
        "postgresql://127.0.0.1/db?password=a&hunter2",
        "postgresql+asyncpg://me:hunter2@127.0.0.1/db",
        '"postgresql://me:hunter2@127.0.0.1/db"',
        "host=127.0.0.1 password=hunter2",
        "password=hunter2",
    ],
)
def test_an_address_that_cannot_be_used_is_refused_without_its_password(url):
    with pytest.raises(ValueError, match="expected") as raised:
        open_store(url)
    assert "hunter" not in str(raised.value)
