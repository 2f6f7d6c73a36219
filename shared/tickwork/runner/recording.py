"""Writes the results of attempts, one batch at a time."""

from collections.abc import Callable

from tickwork.engine.context import Engine
from tickwork.model.limits import KIB
from tickwork.runner.due_scanner import DueScanner
from tickwork.runner.fair_queue import BATCH_BYTES, FairQueue
from tickwork.runner.pending_writes import Answer, PendingWrite, write_each
from tickwork.store.port import StoreUnavailable

MAX_UNRECORDED = 1024
SMALL_BYTES = 16 * KIB
"""A result up to this size frees its permits at once. A larger result keeps them until written, to bound memory."""


class Recorder:
    def __init__(self, engine: Engine, queue: FairQueue, scanner: DueScanner, spawn: Callable[..., object]) -> None:
        self._engine, self._queue, self._scanner, self._spawn = engine, queue, scanner, spawn
        self._pending: list[PendingWrite] = []
        self._unrecorded = 0
        self.is_busy = False

    @property
    def has_room(self) -> bool:
        """Backpressure: a crash repeats the call of each unrecorded result, so a slow store holds back new attempts."""
        return self._engine.capacity.unrecorded < MAX_UNRECORDED

    def add(self, write: PendingWrite) -> None:
        self._pending.append(write)
        self._count(1)
        if write.size <= SMALL_BYTES:
            self._queue.release(write.queued)
        if not self.is_busy:
            self.is_busy = True
            self._spawn(self._write_all())

    def close(self) -> None:
        self._count(-self._unrecorded)

    def _next_batch(self) -> list[PendingWrite]:
        """All small results, so that none waits behind large ones, plus the oldest large ones up to `BATCH_BYTES`."""
        batch, later, large_bytes = [], [], 0
        for write in self._pending:
            if write.size > SMALL_BYTES and large_bytes >= BATCH_BYTES:
                later.append(write)
            else:
                batch.append(write)
                large_bytes += write.size if write.size > SMALL_BYTES else 0
        self._pending = later
        return batch

    async def _write_all(self) -> None:
        """Results that arrive during a write form the next batch. They never wait for a lease's or a tick's write."""
        while self._pending:
            again = await write_each(self._engine, self._next_batch(), self._settle)
            self._pending[:0] = again
            self._engine.capacity.freed()
        self.is_busy = False

    def _settle(self, write: PendingWrite, answer: Answer) -> None:
        self._count(-1)
        self._queue.release(write.queued)
        if isinstance(answer, StoreUnavailable):
            self._scanner.start_over()  # The lease has expired, so the execution is due at a time already scanned.

    def _count(self, results: int) -> None:
        self._unrecorded += results
        self._engine.capacity.unrecorded += results
