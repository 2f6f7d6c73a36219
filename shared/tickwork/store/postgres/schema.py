"""PostgreSQL's tables and indexes, derived from the query list.

Every kind has the same columns, and indexes are on expressions over `fields`. So a new query needs only an index.
"""

import re
from typing import NamedTuple

from tickwork.store.postgres.connection import Statement
from tickwork.store.postgres.pool import Pool
from tickwork.store.queries import KINDS, QUERIES, Query

BUILD_SECONDS = 600
"""For adding one index to a table that is already large."""

_LOCK = int.from_bytes(b"tickwork")

# By default a row over 2 KB is compressed and moved to another table, which costs more than the rest of its write.
_INLINE_ROWS = "toast_tuple_target=8160"

# The body is bytes, since text cannot hold NUL. Most rows are rewritten several times, so vacuum comes early.
_TABLE = f"""(
    id text COLLATE "C" PRIMARY KEY, version text NOT NULL, shard integer NOT NULL, format integer NOT NULL,
    expires_at bigint, fields jsonb NOT NULL, body bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, {_INLINE_ROWS})"""

_RELATIONS = f"""
    SELECT nspname::text, relname::text, relkind = 'r' AND NOT relrowsecurity, row_security_active(pg_class.oid),
        pg_has_role(relowner, 'USAGE'), pg_get_userbyid(relowner)::text,
        relkind = 'r' AND '{_INLINE_ROWS}' <> ALL(coalesce(reloptions, ARRAY['']))
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = ANY($1::text[]::name[]) AND nspname = ANY(current_schemas(false))"""


class _Relation(NamedTuple):
    """One of Tickwork's tables or indexes, in any schema of the search path."""

    schema: str
    name: str
    is_unprotected: bool
    """It is a table, and row-level security is off."""
    hides_rows: bool
    is_owned: bool
    owner: str
    is_untuned: bool
    """It is a table without `_INLINE_ROWS`."""


def table(kind: str) -> str:
    return f"tickwork_{kind}"


def field(name: str) -> str:
    """The SQL for a field, in byte order whatever the database's locale, as page positions assume."""
    return "id" if name == "id" else f"""((fields ->> '{name}') COLLATE "C")"""


def prefix(text: str) -> str:
    """The SQL for the indexed prefix of a `where` field. An index entry over 2,700 bytes would fail the write."""
    return f"left({text}, 256)"


def index_name(query: Query) -> str | None:
    """None if the primary key serves. A `contains` query filters a scan in order, as it does on SQLite."""
    names = [query.where, query.order] if query.where and not query.contains else [query.order]
    return None if names == ["id"] else "_".join([table(query.kind), "by", *names])


def _statements() -> dict[str, list[str]]:
    """The statements that make each table and index, by name."""
    parts = {}
    for name in map(table, KINDS):
        # With no policy, only the owner sees rows. Supabase, for one, grants every new table to its anonymous role.
        parts[name] = [f"CREATE TABLE IF NOT EXISTS {name} {_TABLE}", f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY"]
        parts[f"{name}_by_expiry"] = [
            f"CREATE INDEX IF NOT EXISTS {name}_by_expiry ON {name} (expires_at) WHERE expires_at IS NOT NULL"
        ]
    for query in QUERIES:
        if index := index_name(query):
            where = None if query.contains else query.where
            # With the shard last, one index serves a query of one shard and of all.
            columns = [*([prefix(field(where))] if where else []), field(query.order), "shard"]
            parts[index] = [
                f"CREATE INDEX IF NOT EXISTS {index} ON {table(query.kind)} ({', '.join(columns)}) "
                f"WHERE {field(where or query.order)} IS NOT NULL"
            ]
    return parts


async def prepare_schema(pool: Pool) -> str:
    """Choose the schema, add what it lacks, and return its name. Other processes may be doing the same, or writing."""
    parts = _statements()
    async with pool.transaction() as (db, _):
        if (encoding := db.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise pool.unusable(f"its encoding is {encoding}; create it with ENCODING 'UTF8'")
        [(role, search_path, usable)] = await db.fetch(
            "SELECT current_user::text, current_setting('search_path'), current_schemas(false)::text[]"
        )
        found = [_Relation(*row) for row in await db.fetch(_RELATIONS, list(parts))]
    schema = _first_schema(search_path, role, usable)
    if problem := _wrong_schema(schema, usable, found) or _wrong_role(role, schema, found):
        raise pool.unusable(problem)
    pool.schema = schema
    ready = {each.name for each in found if each.schema == schema and not each.is_unprotected}
    changes = [statements for name, statements in parts.items() if name not in ready]
    untuned = [each.name for each in found if each.schema == schema and each.is_untuned and each.is_owned]
    for statements in changes + [[f"ALTER TABLE {name} SET ({_INLINE_ROWS})"] for name in untuned]:
        # IF NOT EXISTS alone fails when two run at once. Each transaction locks one table, so it cannot deadlock
        # with a write.
        locked = [f"SELECT FROM pg_advisory_xact_lock({_LOCK})", *statements]
        async with pool.transaction(*(Statement(sql, reusable=False) for sql in locked), seconds=BUILD_SECONDS):
            pass
    return schema


def _first_schema(search_path: str, role: str, usable: list[str]) -> str:
    """The first schema of the search path. Only a missing $user is skipped, so a typo cannot select another schema."""
    for quoted, bare in re.findall(r'"((?:[^"]|"")*)"|([^,\s]+)', search_path):
        name: str = quoted.replace('""', '"') or bare.lower()
        if name != "$user":
            return name
        if role in usable:
            break
    return role


def _wrong_schema(schema: str, usable: list[str], found: list[_Relation]) -> str | None:
    if schema not in usable:
        return f'the schema "{schema}" does not exist, or the role may not use it; create it, or add ?schema=NAME'
    stores = {each.schema for each in found if each.name == table(KINDS[0])}
    if stores and schema not in stores:
        later = min(stores, key=usable.index)
        return (
            f'Tickwork uses the first schema of the search_path, "{schema}", but its tables are in "{later}". Add '
            f"schema={later} to the address to use those tables, or schema={schema} to start an empty store"
        )
    return None


def _wrong_role(role: str, schema: str, found: list[_Relation]) -> str | None:
    for each in found:
        if each.schema == schema and (each.hides_rows or (each.is_unprotected and not each.is_owned)):
            return (
                f'row-level security keeps the rows of {each.name} from the role "{role}". Connect as the owner, '
                f'or run GRANT "{each.owner}" TO "{role}". The table must not have FORCE ROW LEVEL SECURITY'
            )
    return None
