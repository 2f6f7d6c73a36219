"""The embedded store: one SQLite file, which several processes may share."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from tickwork.store.port import Key, Outcome, Page, Record, StoreFull, StoreUnavailable, Unwritten, Write
from tickwork.store.queries import Query
from tickwork.store.sqlite import statements as sql
from tickwork.store.sqlite.room import is_full, keep_reserve, spend_reserve, with_checkpoint_if_full
from tickwork.store.sqlite.schema import BUSY_SECONDS, connect

T = TypeVar("T")

PURGE_PAUSE_SECONDS = 0.05
"""Between the batches of a backlog. Other processes poll for the write lock, and need gaps in which to find it free."""

QUICK_ROWS = 128
"""A read of at most this many rows runs on the event loop, since the hop to a thread and back would cost more."""
QUICK_BYTES = 2**20
"""If the rows turn out to hold more than this, the read moves to the thread."""


class SqliteStore:
    record_writes_per_second = 1000

    def __init__(self, path: Path) -> None:
        self._path = path
        # Two threads, so that reads go on while a write waits for the disk or for another process.
        self._reader = _Worker(path, "reader")
        self._writer = _Worker(path, "writer")
        self._purging: asyncio.Task[None] | None = None

    async def read(self, keys: Sequence[Key]) -> list[Record | None]:
        return (
            await self._reader.read(lambda db, most: sql.read(db, keys, most), is_quick=len(keys) <= QUICK_ROWS)
            if keys
            else []
        )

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
        is_quick = limit <= QUICK_ROWS and not query.contains and shard is None  # Otherwise it filters a scan.
        return await self._reader.read(
            lambda db, most: sql.page(db, query, value, start, stop, shard, limit, most), is_quick=is_quick
        )

    async def scan(self, kind: str, after: str | None, limit: int) -> Page:
        # No text lies between an id and that id with a NUL added.
        return await self.query(Query(kind, "id"), start=None if after is None else f"{after}\0", limit=limit)

    async def write(self, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
        if not any(groups):
            return [[] for _ in groups]
        try:
            return await self._write(lambda db: sql.write(db, groups))
        except sql.CommitFailed:
            return [Unwritten.UNKNOWN] * len(groups)

    async def purge(self, now: int) -> None:
        """One batch of each kind. A backlog goes on in the background, so that it cannot hold up a tick."""
        try:
            backlog = await self._purge_batches(now)
        except StoreFull:
            spend_reserve(self._path)
            backlog = await self._purge_batches(now)
        finally:
            await asyncio.to_thread(keep_reserve, self._path)
        if backlog and (self._purging is None or self._purging.done()):
            self._purging = asyncio.create_task(self._purge_backlog(backlog, now))

    async def _purge_batches(self, now: int) -> list[str]:
        """Returns the kinds that may have more. Asking the reader first keeps an idle call from taking the lock."""
        kinds = await self._reader.run(lambda db: sql.kinds_with_expired(db, now))
        return [kind for kind in kinds if await self._write(partial(sql.delete_expired, kind=kind, now=now))]

    async def _purge_backlog(self, kinds: list[str], now: int) -> None:
        with suppress(StoreUnavailable):  # The next purge meets the same failure, and reports it.
            for kind in kinds:
                while await self._write(partial(sql.delete_expired, kind=kind, now=now)):
                    await asyncio.sleep(PURGE_PAUSE_SECONDS)

    async def _write(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return await self._writer.run(partial(with_checkpoint_if_full, job=job))

    def time_of(self, version: str) -> None:
        """SQLite has only the machine's clock."""

    async def close(self) -> None:
        if self._purging:
            self._purging.cancel()
        # A call that comes meanwhile, or later, gets a new worker and not one that is shutting down.
        reader, writer = self._reader, self._writer
        self._reader, self._writer = _Worker(self._path, "reader"), _Worker(self._path, "writer")
        await reader.close()
        await writer.close()


class _Worker:
    """A thread and its connection, both made on first use."""

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, f"tickwork-sqlite-{name}")
        self._db: sqlite3.Connection | None = None
        self._in_use = threading.Lock()

    async def read(self, job: Callable[[sqlite3.Connection, int | None], T], *, is_quick: bool) -> T:
        """A quick job runs on the caller's thread, if the connection is open and free. No writer blocks a read.

        The job's second argument is the most bytes that it may load.
        """
        if is_quick and self._db is not None and self._in_use.acquire(blocking=False):
            try:
                result = self._run(lambda db: job(db, QUICK_BYTES))
            except sql.TooLarge:
                is_quick = False
            finally:
                self._in_use.release()
            if is_quick:
                await asyncio.sleep(0)  # A caller that reads in a loop must let other tasks run.
                return result
        return await self.run(lambda db: job(db, None))

    async def run(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run_queued, job, time.monotonic())

    def _run_queued(self, job: Callable[[sqlite3.Connection], T], queued_at: float) -> T:
        # Otherwise calls queued behind a lock would each wait out the busy timeout in turn.
        if time.monotonic() - queued_at > 2 * BUSY_SECONDS:
            raise StoreUnavailable(f"SQLite file {self._path} is locked or overloaded")
        with self._in_use:
            return self._run(job)

    def _run(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            if self._db is None:
                self._db = connect(self._path)
            return job(self._db)
        except sql.TooLarge:
            raise
        except Exception as error:
            # This rolls back, and lets the next call find a file that has been repaired.
            self._disconnect()
            if isinstance(error, sqlite3.Error | OSError):
                outage = StoreFull if is_full(error) else StoreUnavailable
                raise outage(f"SQLite file {self._path} cannot be used: {error}") from error
            raise

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db is not None:
            db.close()

    async def close(self) -> None:
        def disconnect() -> None:
            with self._in_use:
                self._disconnect()

        await asyncio.get_running_loop().run_in_executor(self._thread, disconnect)
        self._thread.shutdown(wait=False)
