"""Connections to PostgreSQL, each lent for one transaction with a deadline.

No setting or lock outlives a transaction, so a pooler in transaction mode works.
psycopg_pool does not fit: it connects in the background, so a caller waits out a timeout and never learns the cause.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, TypeVar

import psycopg

from tickwork.store.port import StoreFull, StoreUnavailable
from tickwork.store.postgres.address import Address
from tickwork.store.postgres.connection import Connection, Row, Statement

T = TypeVar("T")

CONNECTIONS = 8
DEADLINE_SECONDS = 10
"""For a whole transaction, with the wait for a free connection. Opening one has `connect_timeout` for each host."""

REUSE_SECONDS = 3
"""How long an idle connection gets to answer. A firewall or a failover can drop a connection silently."""

# The server keeps the deadline too, so that a process that freezes or is cut off loses its row locks.
# Every statement is written for one index. Statistics lag behind a burst, and would lead the planner away from it.
# With synchronous_commit off, a crash would undo commits that were confirmed.
# With row_security off, a role that loses sight of the rows gets an error instead of an empty store.
_SETTINGS = """
    SELECT
        set_config('statement_timeout', $1::text, true),
        set_config('idle_in_transaction_session_timeout', $2::text, true),
        set_config('plan_cache_mode', $3::text, true), set_config('jit', 'off', true),
        set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
        set_config('enable_sort', 'off', true), set_config('enable_hashjoin', 'off', true),
        set_config('enable_mergejoin', 'off', true), set_config('row_security', 'off', true),
        CASE WHEN current_setting('synchronous_commit') = 'off'
            THEN set_config('synchronous_commit', 'local', true) END,
        CASE WHEN $4::text <> '' THEN set_config('search_path', quote_ident($4), true) END"""
_BEGIN = Statement("BEGIN ISOLATION LEVEL READ COMMITTED", reusable=False)
_COMMIT = Statement("COMMIT", reusable=False)
_ROLLBACK = Statement("ROLLBACK AND CHAIN", reusable=False)

_TLS_ADVICE = (
    "With no sslmode in the address, Tickwork verifies the server's certificate. Add sslrootcert=FILE for a private "
    "authority, sslmode=require to encrypt without verifying, or sslmode=disable for a private network without TLS"
)

_FAILURES = (OSError, psycopg.Error)

_Begun = tuple[Connection, list[list[Row]]]
"""A connection in a transaction, and the rows of each of its first statements."""


class CommitUnconfirmed(StoreUnavailable):
    """COMMIT was sent and not confirmed, so the transaction may or may not be committed."""


class Pool:
    """A connection pool for one event loop."""

    def __init__(self, address: Address) -> None:
        self.schema = address.schema
        """Once set, the only schema that a transaction sees."""
        self._address = address
        self._semaphore = asyncio.Semaphore(CONNECTIONS)
        self._idle: list[Connection] = []
        self._jobs: dict[str, asyncio.Task[Any]] = {}
        self._closed = False

    async def read(self, statement: Statement) -> list[Row]:
        """One round trip. The settings and the statement share an implicit transaction."""
        async with self._lend([statement], DEADLINE_SECONDS, commits=False) as (_, [rows]):
            return rows

    def transaction(self, *statements: Statement, seconds: int | None = None) -> AbstractAsyncContextManager[_Begun]:
        """Begin and run the statements in one round trip. Leaving the block commits, in another."""
        return self._lend(statements, seconds or DEADLINE_SECONDS, commits=True)

    async def restart(self, db: Connection, *statements: Statement) -> list[list[Row]]:
        """Undo what the transaction has done, and run these statements instead."""
        return (await db.run(_ROLLBACK, self._settings(statements, DEADLINE_SECONDS), *statements))[2:]

    def _settings(self, statements: Sequence[Statement], seconds: int) -> Statement:
        plans = "force_generic_plan" if all(each.reusable for each in statements) else "auto"
        return Statement(_SETTINGS, (f"{seconds}s", f"{DEADLINE_SECONDS}s", plans, self.schema or ""))

    @asynccontextmanager
    async def _lend(self, statements: Sequence[Statement], seconds: int, *, commits: bool) -> AsyncIterator[_Begun]:
        settings = self._settings(statements, seconds)
        opening = [_BEGIN, settings] if commits else [settings]
        db, committing = None, False
        try:
            async with asyncio.timeout(seconds) as deadline, self._semaphore:
                db = self._idle.pop() if self._idle else None
                # Sending the statements twice is safe, since nothing has been committed.
                if db is None or not await self._can_start(db, opening, statements):
                    deadline.reschedule(None)  # Otherwise silent hosts could use up the time before the last is tried.
                    db = await self._connect()
                    deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                    await db.detect_pooler()
                    await db.start(opening, statements)
                yield db, await db.results()
                if commits:
                    committing = True
                    await db.run(_COMMIT)
                if not self._closed:
                    self._idle.append(db)
                    db = None
        except _FAILURES as error:
            if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self._drop_idle()  # The server has become a replica. New connections will find the primary.
            full = isinstance(error, psycopg.errors.DiskFull)
            outage = CommitUnconfirmed if committing else StoreFull if full else StoreUnavailable
            raise self.unusable(_cause(error) or f"no answer within {seconds} seconds", outage) from error
        finally:
            if db is not None:
                db.drop()

    def in_background(self, name: str, job: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """Start the job, unless one of that name is under way. Its failure reaches only those who wait for it."""
        if not self.is_busy_with(name):
            self._jobs[name] = asyncio.create_task(job())
            self._jobs[name].add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._jobs[name]

    def is_busy_with(self, name: str) -> bool:
        return name in self._jobs and not self._jobs[name].done()

    def unusable(self, why: str, outage: type[StoreUnavailable] = StoreUnavailable) -> StoreUnavailable:
        return outage(f"{self._address.shown} cannot be used: {why}")

    async def _can_start(self, idle: Connection, opening: Sequence[Statement], statements: Sequence[Statement]) -> bool:
        try:
            async with asyncio.timeout(REUSE_SECONDS):
                await idle.start(opening, statements)
        except _FAILURES:
            idle.drop()
            self._drop_idle()  # The other connections have been idle for even longer.
            return False
        return True

    async def _connect(self) -> Connection:
        try:
            return await Connection.open(self._address.conninfo)
        except (psycopg.Error, UnicodeError) as error:  # The second is for a host name that DNS cannot carry.
            cause = _cause(error)
            if self._address.is_verified_by_default and re.search("SSL|certificate", cause):
                cause += f". {_TLS_ADVICE}"
            raise self.unusable(cause) from error

    def _drop_idle(self) -> None:
        while self._idle:
            self._idle.pop().drop()

    async def close(self) -> None:
        """Background jobs are cancelled. Other transactions under way go on, and then drop their connections."""
        self._closed = True
        self._drop_idle()
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs.values(), return_exceptions=True)


def _cause(error: Exception) -> str:
    """On one line, and without the server's details, which may quote a row."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return primary or " ".join(str(error).rpartition("All failures were:")[2].split()).lstrip("- ")
