"""Connections to PostgreSQL, each lent for one transaction with a deadline.

Nothing outlives a transaction: no setting, lock or prepared statement. So a pooler in transaction mode works.
psycopg_pool does not fit: it connects in the background, so a caller waits out a timeout and never learns the cause.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import psycopg

from tickwork.store.port import StoreFull, StoreUnavailable
from tickwork.store.postgres.address import Address
from tickwork.store.postgres.connection import Connection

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
_BEGIN = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = '{seconds}s'; SET LOCAL idle_in_transaction_session_timeout = '{idle}s';
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off;
    SET LOCAL row_security = off;
    SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'
"""

_TLS_ADVICE = (
    "With no sslmode in the address, Tickwork verifies the server's certificate. Add sslrootcert=FILE for a private "
    "authority, sslmode=require to encrypt without verifying, or sslmode=disable for a private network without TLS"
)

_FAILURES = (OSError, psycopg.Error)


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

    @asynccontextmanager
    async def transaction(self, seconds: int | None = None) -> AsyncIterator[Connection]:
        seconds, committing = seconds or DEADLINE_SECONDS, False
        begin = _BEGIN.format(seconds=seconds, idle=DEADLINE_SECONDS)
        if self.schema is not None:
            begin += '; SET LOCAL search_path = "{}"'.format(self.schema.replace('"', '""'))
        db = None
        try:
            async with asyncio.timeout(seconds) as deadline, self._semaphore:
                db = self._idle.pop() if self._idle else None
                if db is None or not await self._can_begin(db, begin):
                    deadline.reschedule(None)  # Otherwise silent hosts could use up the time before the last is tried.
                    db = await self._connect()
                    deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                    await db.execute(begin)
                yield db
                committing = True
                await db.execute("COMMIT")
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

    async def _can_begin(self, idle: Connection, begin: str) -> bool:
        try:
            async with asyncio.timeout(REUSE_SECONDS):
                await idle.execute(begin)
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
