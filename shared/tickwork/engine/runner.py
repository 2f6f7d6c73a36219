"""The runner: leases due executions, performs their steps, and records the results."""

import asyncio
import contextlib
import dataclasses
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from tickwork.engine.context import Engine
from tickwork.engine.faults import set_aside
from tickwork.engine.lanes import SLOTS, Lane, Lanes
from tickwork.engine.logs import logger
from tickwork.engine.lookout import Lookout
from tickwork.engine.progress import record_result, take_up
from tickwork.engine.records import Stored, decode, key_of
from tickwork.engine.transact import Change, transact_each
from tickwork.model.execution import Execution, Result
from tickwork.rules.stepping import voids
from tickwork.store.port import StoreUnavailable
from tickwork.timing import SECOND

REREAD_SECONDS = 5
"""How soon a cancel from another process stops a step."""
RETRY_SECONDS = 0.5
GATHER_SECONDS = 1
MOST_UNRECORDED = 2 * SLOTS


class _Errand(NamedTuple):
    """A change that the runner owes the store."""

    execution_id: str
    change: Change[Stored[Execution] | None]
    have: Stored[Execution] | None
    lane: Lane | None
    """The slots that it holds, if it may lease."""
    give_up_at: float


class Runner:
    """Works inside `async with`. As its engine's hand-off, it takes what that engine writes without a query."""

    def __init__(self, engine: Engine, deadline: int | None = None) -> None:
        self.engine = dataclasses.replace(engine, handoff=self)
        self.taken = 0
        self._onward = engine.handoff
        self._deadline = deadline
        self._lanes = Lanes()
        self._errands: list[_Errand] = []
        self._attempts: dict[asyncio.Task[Result], Execution] = {}
        self._attempt_of: dict[str, asyncio.Task[Result]] = {}
        self._stirred, self._idle = asyncio.Event(), asyncio.Event()
        self._lookout = Lookout(self.engine)
        self._leasing = False
        self._loop = asyncio.get_running_loop()
        self._recording: asyncio.Task[None] | None = None
        self._being_recorded = 0
        self._settled_at = 0.0

    async def __aenter__(self) -> Self:
        self._chores = [asyncio.create_task(self._dispatch()), asyncio.create_task(self._watch())]
        return self

    async def __aexit__(self, *_: object) -> None:
        """Attempts that are still under way are lost, as in a crash, and retried when their leases expire."""
        tasks = [*self._chores, *self._attempts, *filter(None, [self._recording])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def has_backlog(self) -> bool:
        return bool(self._lanes)

    @property
    def is_taking(self) -> bool:
        in_time = self._deadline is None or self.engine.now() < self._deadline
        return in_time and not self.engine.stopping.is_set()

    def stop_taking(self) -> None:
        self._deadline = 0

    async def finish(self) -> None:
        """Wait until every attempt has ended and been recorded, and nothing more can be taken."""
        self._stir()
        await self._idle.wait()

    @contextlib.asynccontextmanager
    async def finishing(self) -> AsyncIterator[None]:
        """Finish on the way out, also after an error: the steps that were begun are still worth recording."""
        try:
            yield
        except Exception:
            self.stop_taking()
            await self.finish()
            raise
        await self.finish()

    async def written(self, values: Sequence[Stored[Any]]) -> None:
        now, taking, queued, rest = self.engine.now(), self.is_taking, [], []
        for stored in values:
            if isinstance(execution := stored.value, Execution):
                self._abandon_if_void(execution)
                if taking and execution.due_at is not None and execution.due_at <= now:
                    self._lanes.add(stored)
                    queued.append(execution.due_at)
                    self._stir()
                    continue
            rest.append(stored)
        self._lookout.handed(queued)
        if self._onward and rest:
            await self._onward.written(rest)

    async def scan(self, shard: int | None = None, *, first_page_only: bool = False) -> bool:
        """Queue what is due in the store. Returns whether it left a backlog unread."""
        async for page in self._lookout.pages(shard, behind_backlog=self.has_backlog or self._leasing):
            faults = {}
            for record in page.records:
                if isinstance(value := decode(record), Execution):
                    self._lanes.add(Stored(value, record.version))
                else:
                    faults[record.key.id] = value
            await set_aside(self.engine, Execution, faults)
            self._stir()
            if not self.is_taking or (first_page_only and page.more):
                return True
        return False

    def _stir(self) -> None:
        self._idle.clear()
        self._stirred.set()

    async def _dispatch(self) -> None:
        """One batch of leases and one of results at a time. What comes up meanwhile makes the next ones."""
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            taken = self._take()
            # While a backlog can begin, beginning it on time comes first, and results gather for a moment.
            gathering = taken and self._loop.time() < self._settled_at + GATHER_SECONDS
            if self._errands and self._recording is None and not gathering:
                errands, self._errands = self._errands, []
                self._recording, self._being_recorded = asyncio.create_task(self._record(errands)), len(errands)
            if not self._errands:
                self._settled_at = self._loop.time()
            if taken:
                self._leasing = True
                await self._run(taken)
                self._leasing = False
                self._stirred.set()
            elif not self._attempts and self._recording is None:
                self._idle.set()

    async def _record(self, errands: list[_Errand]) -> None:
        try:
            await self._run(errands)
        finally:
            self._recording, self._being_recorded = None, 0
            self._stirred.set()

    def _take(self) -> list[_Errand]:
        # Each unrecorded result is a delivery that a crash would repeat, so a slow store holds new attempts back.
        has_room = len(self._errands) + self._being_recorded < MOST_UNRECORDED
        taken = self._lanes.take(SLOTS) if has_room and self.is_taking else []
        self.taken += len(taken)
        give_up_at = self._loop.time() + REREAD_SECONDS
        return [
            _Errand(each, partial(take_up, execution_id=each, token=self.engine.new_token()), stored, lane, give_up_at)
            for each, lane, stored, _ in taken
        ]

    async def _run(self, errands: list[_Errand]) -> None:
        # Of two copies of one execution, one is stale, and a result judged against that one would be dropped.
        copies = Counter(errand.execution_id for errand in errands)
        have = [errand.have for errand in errands if errand.have and copies[errand.execution_id] == 1]
        answers = await transact_each(self.engine, [errand.change for errand in errands], have)
        outage, faults = None, {}
        for errand, answer in zip(errands, answers, strict=True):
            if isinstance(answer, Stored) and answer.version and errand.lane:
                self._attempt(answer, errand.lane)
                continue
            outage = answer if isinstance(answer, StoreUnavailable) else outage
            # A lease without a version was written over in its own batch, perhaps by a cancel. Asking again tells.
            if isinstance(answer, Stored) or (answer and answer is outage and self._loop.time() < errand.give_up_at):
                self._errands.append(errand._replace(have=None) if errand.lane else errand)
                continue
            if isinstance(answer, Exception):
                faults[errand.execution_id] = answer
            if outage and answer is outage:
                self._lookout.start_over()  # It is no longer queued, so a look must find it again.
            if errand.lane:
                self._lanes.release(errand.lane)
        await set_aside(self.engine, Execution, faults)
        if outage:
            logger.error("The store is unavailable: %s", outage)
            await asyncio.sleep(RETRY_SECONDS)

    def _attempt(self, leased: Stored[Execution], lane: Lane) -> None:
        execution, now = leased.value, self.engine.now()
        assert execution.lease is not None and execution.due_at is not None
        # A result is worth recording for as long as its lease lasts: dropping it would repeat the step.
        give_up_at = self._loop.time() + (execution.due_at - now) / SECOND
        record = partial(record_result, execution_id=execution.id, token=execution.lease)

        def ended(task: asyncio.Task[Result]) -> None:
            del self._attempts[task]
            if self._attempt_of.get(execution.id) is task:
                del self._attempt_of[execution.id]
            self._lanes.release(lane)
            if not task.cancelled():
                change = partial(record, result=_result_of(task))
                self._errands.append(_Errand(execution.id, change, leased, None, give_up_at))
            self._stir()

        task = asyncio.create_task(self.engine.performer.perform(execution, now))
        self._attempts[task], self._attempt_of[execution.id] = execution, task
        task.add_done_callback(ended)

    def _abandon_if_void(self, latest: Execution) -> None:
        if (task := self._attempt_of.get(latest.id)) and voids(latest, self._attempts[task]):
            task.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(REREAD_SECONDS)
            if keys := list(dict.fromkeys(map(key_of, self._attempts.values()))):
                with contextlib.suppress(Exception):  # The dispatcher reports a store that fails.
                    for record in await self.engine.store.read(keys):
                        if record and isinstance(latest := decode(record), Execution):
                            self._abandon_if_void(latest)


def _result_of(task: asyncio.Task[Result]) -> Result:
    if (fault := task.exception()) is None:
        return task.result()
    # Only the type is told: the text of an unforeseen error could hold a secret.
    return Result(f"Tickwork failed to perform the step ({type(fault).__name__})", retryable=True)
