"""Batches a runner's writes to one queue into *rounds*, so that the runner never conflicts with itself.

A round records results, and fills the slots that they free. Each queue has its own rounds, so a contended queue does
not delay other work.
"""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from tickwork.engine.context import Engine
from tickwork.engine.logs import logger
from tickwork.model.execution import Execution
from tickwork.model.queue import Queue
from tickwork.records.faults import set_aside
from tickwork.records.paging import Scan, decode_each, pages
from tickwork.records.transact import Change, transact_each
from tickwork.rules.queues import line, slots
from tickwork.runner.pending_writes import Answer, PendingWrite, write_each
from tickwork.runner.queues.changes import correct_waiting_count, time_out
from tickwork.store.port import Stored, StoreUnavailable
from tickwork.store.queries import LINE
from tickwork.timing import SECOND

ROUND_SECONDS = 0.1
"""Firestore sustains about ten writes a second to one record."""
MAX_DEQUEUED = 200
MAX_WAIT_IN_PROCESS = 1200
"""The longest that a runner waits for a queue. Cloud Tasks' wake-ups, on whole seconds, could halve a rate."""


class Rounds:
    def __init__(
        self,
        engine: Engine,
        dequeue: Callable[[list[Stored[Execution]]], None],
        settle: Callable[[PendingWrite, Answer], None],
        is_taking: Callable[[], bool],
    ) -> None:
        """`dequeue` requests permits for runs from the line, and adds the runs that get them to `leases`."""
        self._engine, self._dequeue, self._settle, self._is_taking = engine, dequeue, settle, is_taking
        self.results: list[PendingWrite] = []
        self.leases: list[PendingWrite] = []
        self.woken = asyncio.Event()
        self.is_running = False
        self.queue: Queue | None = None
        """The queue as this runner last read or wrote it."""
        self._served: Queue | None = None
        self._next_round_at = 0.0

    async def run(self) -> None:
        """Run rounds until no work is due soon."""
        clock = asyncio.get_running_loop().time
        while (wait := self._wait()) is not None:
            self.woken.clear()
            if wait:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait / SECOND):  # `wait_for` can swallow a cancel in Python 3.11.
                        await self.woken.wait()
                continue
            if self._engine.in_real_time:
                await asyncio.sleep(self._next_round_at - clock())
            self._next_round_at = clock() + ROUND_SECONDS
            await self._round()
        self.is_running = False

    def _wait(self) -> int | None:
        if self.results or self.leases:
            return 0
        if not self.queue or self.queue is self._served or self.queue.due_at is None or not self._is_taking():
            return None
        wait = max(self.queue.due_at - self._engine.now(), 0)
        return wait if wait <= MAX_WAIT_IN_PROCESS * self._engine.in_real_time else None

    async def _round(self) -> None:
        if (queue := self.queue) and queue.waiting and self._is_taking():
            if (queue.due_at or 0) <= self._engine.now():
                self._served = queue  # If serving writes nothing, do not retry until a newer copy is seen.
            try:
                await self._serve(queue)
            except StoreUnavailable as outage:
                logger.error("Cannot read the line of a queue: %s", outage)  # It stays due, so a scan finds it again.
        writes, results, self.results, self.leases = self.results + self.leases, self.results, [], []
        for write in await write_each(self._engine, writes, self._settle):
            (self.results if write in results else self.leases).append(write._replace(have=None))

    async def _serve(self, queue: Queue) -> None:
        now, as_if_freed = self._engine.now(), queue
        for result in self.results:
            as_if_freed = slots.freed(as_if_freed, result.lease or "", now, now)
        room = min(slots.room(as_if_freed, now), MAX_DEQUEUED)
        is_late = line.has_waited_too_long(queue, queue.waiting_since, now)
        if not room and not is_late:
            return
        wanted = MAX_DEQUEUED if is_late else room if queue.probe_at is None else line.PROBE_CANDIDATES
        front = await self._front(queue.name, wanted)
        runs = [each.value for each in front.values()]
        late = [each.id for each in runs if each.ticket and line.has_waited_too_long(queue, each.ticket.at, now)]
        changes: list[Change[None]] = [partial(time_out, execution_id=each, name=queue.name) for each in late]
        if not late and (is_late or not runs):
            changes.append(partial(correct_waiting_count, seen=queue, front=runs))
        await transact_each(self._engine, changes)
        in_time = [each for each in runs if each.id not in late]
        self._dequeue([front[each.id] for each in line.next_to_begin(queue, in_time, room)])

    async def _front(self, name: str, wanted: int) -> dict[str, Stored[Execution]]:
        front: dict[str, Stored[Execution]] = {}
        async for page in pages(self._engine, Scan(LINE, name), wanted):
            faults: dict[str, Exception] = {}
            front |= {each.value.id: each for each in decode_each(page, faults)}
            await set_aside(self._engine, Execution, faults)
            if front:
                break
        return front
