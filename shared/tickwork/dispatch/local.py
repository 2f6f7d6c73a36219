"""Local dispatch: one process ticks and runs, for one request or without end."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tickwork.dispatch.replicas import Assignment, on_the_roster
from tickwork.engine.context import Engine
from tickwork.engine.logs import logger
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import shown
from tickwork.records.encoding import due_of, sortable
from tickwork.records.formats import KIND_OF
from tickwork.records.paging import Scan, Takes, earliest_due
from tickwork.runner.runner import Runner
from tickwork.scheduler.heartbeat import beat, clean_up, cleaning_up
from tickwork.scheduler.read_ahead import LEAD, DuePage, read_ahead
from tickwork.scheduler.tick import BUDGET, TickReport, tick
from tickwork.store.port import Stored, StoreUnavailable
from tickwork.store.queries import DUE_EXECUTIONS, DUE_SCHEDULES, Query
from tickwork.timing import MINUTE, SECOND, TimingError, parse_duration

POLL = SECOND
"""How soon a process that stays up notices what another one wrote."""
BEAT_EVERY = 30 * SECOND


class Local:
    async def written(self, values: Sequence[Stored[Any]]) -> None:
        """Nothing to do: a runner queues its own process's writes, and the next tick finds the rest in the store."""

    async def tick(self, engine: Engine, query: Mapping[str, str]) -> TickReport:
        return await tick_and_run(engine, _stay_of(query))

    async def run(self, engine: Engine, query: Mapping[str, str]) -> Runner:
        return await run_due(engine)


async def tick_and_run(engine: Engine, stay: int = 0) -> TickReport:
    """Answer one call of the tick function: take work for a while, then wait for the steps that were begun."""
    report, now = TickReport(), engine.now()
    deadline, alarms = now + max(BUDGET, stay), _Alarms()
    async with Runner(replace(engine, handoff=alarms), deadline, rescans=not stay) as runner, runner.finishing():
        runner.rounds.serve_as_minute_tick()
        await beat(engine)
        async with cleaning_up(engine):
            # Side by side, so that a backlog of executions makes no schedule late.
            ticking = tick(runner.engine, report, deadline, runner=runner)
            for fault in await asyncio.gather(runner.scan(), ticking, return_exceptions=True):
                if isinstance(fault, BaseException):
                    raise fault
            if engine.settings.start_url and report.claimed:
                await runner.scan()  # The api function wrote those executions, so the runner has not heard of them.
            if stay:
                leave_at = (clock := asyncio.get_running_loop().time)() + (now + stay - engine.now()) / SECOND
                async with _looping(runner, alarms, report, Assignment(engine.now), Assignment(engine.now)):
                    while (left := leave_at - clock()) > 0 and not engine.stopping.is_set():
                        await asyncio.sleep(min(left, POLL / SECOND))
                runner.stop_taking()
    report.more |= runner.has_backlog
    return report


async def run_due(engine: Engine) -> Runner:
    """Answer one call of the run function."""
    async with Runner(engine, engine.now() + BUDGET, rescans=True) as runner, runner.finishing():
        await runner.scan()
    return runner


@contextlib.asynccontextmanager
async def working(engine: Engine, *, ticks: bool = True) -> AsyncIterator[Engine]:
    """Tick and run in the background. Due executions written through the yielded engine begin without a scan."""
    alarms = _Alarms()
    # Stay on the roster until drained, so that `dump` sees a server that may still record a result.
    async with on_the_roster(engine, ticks=ticks) as assignments, Runner(replace(engine, handoff=alarms)) as runner:
        cleanup = asyncio.create_task(_keep_cleaning_up(engine)) if ticks else None
        try:
            async with _looping(runner, alarms, TickReport() if ticks else None, *assignments):
                yield runner.engine
        finally:
            if cleanup:
                cleanup.cancel()
            await runner.drain()


async def _keep_cleaning_up(engine: Engine) -> None:
    while True:
        try:
            await clean_up(engine)
        except Exception:
            logger.exception("Cannot delete unused attachments")
        await asyncio.sleep(BEAT_EVERY / SECOND)


class _Alarms:
    """Wakes a sleeping loop when this process writes a due time that is earlier than the one it waits for."""

    def __init__(self) -> None:
        self._sleepers: dict[str, tuple[int, asyncio.Event]] = {}
        self.stopped = False

    def stop(self) -> None:
        self.stopped = True
        for _, alarm in self._sleepers.values():
            alarm.set()

    async def written(self, values: Sequence[Stored[Any]]) -> None:
        for kind, (until, alarm) in self._sleepers.items():
            due_times = (due_of(each.value) for each in values if KIND_OF[type(each.value)] == kind)
            if not alarm.is_set() and any(due is not None and due < until for due in due_times):
                alarm.set()

    async def sleep(self, engine: Engine, query: Query, polled_at: int, takes: Takes) -> list[DuePage]:
        """Returns any schedules that were read ahead and are due now."""
        if self.stopped:
            return []
        alarm = asyncio.Event()
        self._sleepers[query.kind] = (until := engine.now() + POLL, alarm)
        lead = LEAD if query is DUE_SCHEDULES else 0
        due = await earliest_due(engine, Scan(query, start=sortable(polled_at + 1), stop=sortable(until + lead)))
        if due and due >= until:  # The usual poll would come too close to that time to read ahead.
            until, due = due - lead, None
        ahead = await read_ahead(engine, due, takes=takes) if due and lead else []
        with contextlib.suppress(TimeoutError):
            # One more millisecond, since a timer may fire that much early.
            await asyncio.wait_for(alarm.wait(), (max((due or until) - engine.now(), 0) + 1) / SECOND)
        alarm.set()  # Marks this loop as awake, so that `written` skips it.
        return ahead if due and due <= engine.now() else []


@contextlib.asynccontextmanager
async def _looping(
    runner: Runner, alarms: _Alarms, report: TickReport | None, schedules: Assignment, executions: Assignment
) -> AsyncIterator[None]:
    """Poll for due executions at each due time. Also tick, if `report` is given."""
    engine, beaten_at = runner.engine, 0

    async def tick_once(ahead: list[DuePage]) -> None:
        nonlocal beaten_at
        assert report is not None
        if abs(engine.now() - beaten_at) >= BEAT_EVERY:  # Also at once when the clock is set back.
            await beat(engine)
            beaten_at = engine.now()
        with schedules.poll() as takes:
            await tick(engine, report, engine.now() + BUDGET, takes=takes, runner=runner, read_ahead=ahead)

    async def scan_once(_: object) -> None:
        with executions.poll() as takes:
            await runner.scan(takes=takes)

    async def repeat(query: Query, poll: Callable[[list[DuePage]], Awaitable[object]]) -> None:
        ahead: list[DuePage] = []
        while not alarms.stopped:
            try:
                polled_at = engine.now()
                await poll(ahead)
                ahead = await alarms.sleep(engine, query, polled_at, schedules.has_first_turn)
            except Exception as error:
                ahead = []
                outage = isinstance(error, StoreUnavailable)
                logger.error("Cannot look for due %s: %s", query.kind, error, exc_info=not outage)
                await asyncio.sleep(POLL / SECOND)

    loops = [asyncio.create_task(repeat(DUE_EXECUTIONS, scan_once))]
    loops += [asyncio.create_task(repeat(DUE_SCHEDULES, tick_once))] if report else []
    try:
        yield
    finally:
        # Give a tick a moment to finish its page. Otherwise those schedules would wait for their claims to expire.
        alarms.stop()
        await asyncio.wait(loops, timeout=1)
        for loop in loops:
            loop.cancel()


def _stay_of(query: Mapping[str, str]) -> int:
    text = query.get("stay") or "0s"
    try:
        stay = parse_duration(text)
    except TimingError as error:
        raise Refusal("INVALID_REQUEST", str(error), "stay") from None
    if stay > MINUTE:
        raise Refusal("INVALID_REQUEST", f"got {shown(text)}; a tick may stay at most 1m, until the next one", "stay")
    return stay
