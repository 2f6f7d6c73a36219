"""The PostgreSQL store, which any number of processes on any machines may share."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from tickwork.store.port import PAGE_BYTES, Key, Outcome, Page, Record, StoreUnavailable, Unwritten, Write
from tickwork.store.postgres import writes as postgres_writes
from tickwork.store.postgres.address import parse_address
from tickwork.store.postgres.connection import Parameter, Statement
from tickwork.store.postgres.pool import CommitUnconfirmed, Pool
from tickwork.store.postgres.rows import COLUMNS, escape, to_record
from tickwork.store.postgres.schema import field, prefix, prepare_schema, table
from tickwork.store.queries import KINDS, QUERIES, Query

PURGE_ROWS = 500


class PostgresStore:
    record_writes_per_second = 1000

    def __init__(self, url: str) -> None:
        self._address = parse_address(url)
        self._pools: dict[asyncio.AbstractEventLoop, Pool] = {}
        self._schema: str | None = None

    async def read(self, keys: Sequence[Key]) -> list[Record | None]:
        if not keys:
            return []
        ids = defaultdict(list)
        for kind, record_id in sorted(keys):  # Sorted, so that there are fewer statements to prepare.
            ids[kind].append(escape(record_id))
        # One statement, so that it sees a group that spans kinds whole or not at all.
        statement = " UNION ALL ".join(
            f"SELECT {COLUMNS}, '{kind}' AS kind FROM {table(kind)} WHERE id = ANY(${number}::text[])"
            for number, kind in enumerate(ids, 1)
        )
        rows = await (await self._pool()).read(Statement(statement, list(ids.values())))
        found = {record.key: record for record in (to_record(row[-1], row) for row in rows)}
        return [found.get(key) for key in keys]

    async def query(
        self,
        query: Query,
        value: str | None = None,
        *,
        start: str | None = None,
        stop: str | None = None,
        shard: int | None = None,
        limit: int,
    ) -> Page:
        rows = await (await self._pool()).read(page_statement(query, value, start, stop, shard, limit))
        more = bool(rows) and (len(rows) == limit or rows[-1][-1] >= PAGE_BYTES)
        return Page([to_record(query.kind, row) for row in rows], more)

    async def scan(self, kind: str, after: str | None, limit: int) -> Page:
        # No text lies between an id and that id with a NUL added.
        return await self.query(Query(kind, "id"), start=None if after is None else f"{after}\0", limit=limit)

    async def write(self, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
        if not any(groups):
            return [[] for _ in groups]
        pool = await self._pool()
        outcomes: list[Outcome] = []
        try:
            for part in postgres_writes.in_transactions(groups):
                outcomes += await postgres_writes.write(pool, part)
        except StoreUnavailable as outage:
            if not outcomes and not isinstance(outage, CommitUnconfirmed):
                raise
        return outcomes + [Unwritten.UNKNOWN] * (len(groups) - len(outcomes))

    async def purge(self, now: int) -> None:
        """One batch of each kind. A backlog goes on in the background, so that it cannot hold up a tick."""
        pool = await self._pool()
        if pool.is_busy_with("purge"):
            return
        probes = (
            f"SELECT '{kind}' WHERE EXISTS (SELECT FROM {table(kind)} WHERE expires_at <= $1::bigint)" for kind in KINDS
        )
        rows = await pool.read(Statement(" UNION ALL ".join(probes), [now]))
        backlog = [kind for (kind,) in rows if await _purge_batch(pool, kind, now)]

        async def purge_backlog() -> None:
            for kind in backlog:
                while await _purge_batch(pool, kind, now):
                    pass

        if backlog:
            pool.in_background("purge", purge_backlog)

    def time_of(self, version: str) -> int:
        return int(version.partition(".")[0])  # A version is the time, a dot and a random token.

    async def close(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.close()

    async def _pool(self) -> Pool:
        """The running event loop's pool, since a connection works only on the loop that created it."""
        loop = asyncio.get_running_loop()
        if (pool := self._pools.get(loop)) is None:
            pool = Pool(self._address)
            self._pools = {other: each for other, each in self._pools.items() if not other.is_closed()} | {loop: pool}
        if self._schema is None:
            # Callers share one task. The shield keeps a cancelled caller from aborting a half-built index.
            self._schema = await asyncio.shield(pool.in_background("schema", partial(prepare_schema, pool)))
        pool.schema = self._schema
        return pool


async def _purge_batch(pool: Pool, kind: str, now: int) -> bool:
    """Whether more may be left. It skips locked rows, so it waits for no writer, and replicas take different rows."""
    expired = f"SELECT id FROM {table(kind)} WHERE expires_at <= $1::bigint LIMIT $2::bigint FOR UPDATE SKIP LOCKED"
    delete = f"DELETE FROM {table(kind)} WHERE id = ANY(ARRAY({expired})) RETURNING 1"
    async with pool.transaction(Statement(delete, [now, PURGE_ROWS])) as (_, [gone]):
        return len(gone) == PURGE_ROWS


def page_statement(
    query: Query, value: str | None, start: str | None, stop: str | None, shard: int | None, limit: int
) -> Statement:
    """The SQL for one page. PostgreSQL sizes large bodies without loading them, so it loads none past the page."""
    parameters: list[Parameter] = []

    def given(each: str | int) -> str:
        parameters.append(escape(each) if isinstance(each, str) else each)
        return f"${len(parameters)}::{'text' if isinstance(each, str) else 'bigint'}"

    place, direction = field(query.order), "DESC" if query.descending else "ASC"
    conditions = [f"{place} >= {given(start or '')}"]
    if stop is not None:
        conditions.append(f"{place} < {given(stop)}")
    if shard is not None:
        conditions.append(f"shard = {given(shard)}")
    if query.contains:
        conditions.append(f"fields -> '{query.where}' ? {given(value or '')}")
    elif query.where:
        stored, wanted = field(query.where), given(value or "")
        conditions.append(f"{prefix(stored)} = {prefix(wanted)} AND {stored} = {wanted}")
    statement = f"""
        SELECT {COLUMNS}, total FROM (
            SELECT *, sum(octet_length(body)) OVER (ORDER BY place {direction} ROWS UNBOUNDED PRECEDING) AS total
            FROM (
                SELECT {COLUMNS}, {place} AS place FROM {table(query.kind)}
                WHERE {" AND ".join(conditions)} ORDER BY place {direction} LIMIT {given(limit)}
            ) AS found
        ) AS sized
        WHERE total - octet_length(body) < {PAGE_BYTES} ORDER BY place {direction}"""
    # A plan that was made for a small table could pick the wrong one of several indexes that end in the same field.
    rivals = [each for each in QUERIES if each != query and (each.kind, each.order) == (query.kind, query.order)]
    return Statement(statement, parameters, reusable=not rivals)
