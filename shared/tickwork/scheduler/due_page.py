"""What a tick does with one page of due records. Mostly it claims, fires and advances schedules."""

from collections.abc import Awaitable, Callable
from functools import partial
from itertools import zip_longest
from typing import Any, Protocol, TypeVar

from tickwork.engine.context import Engine
from tickwork.model.alerts import SlowTimer
from tickwork.model.runs.event import EventDelivery
from tickwork.model.runs.execution import Execution
from tickwork.model.schedules.calendar import CalendarSweep
from tickwork.model.schedules.schedule import Schedule
from tickwork.records.encoding import Unreadable, type_of
from tickwork.records.faults import set_aside
from tickwork.records.formats import KIND_OF
from tickwork.records.paging import decode_each
from tickwork.records.transact import transact_each
from tickwork.rules.schedules import firing
from tickwork.rules.schedules.pending import due_at
from tickwork.scheduler.admission import blocker_for
from tickwork.scheduler.calendar_sweep import sweep_page
from tickwork.scheduler.claims import (
    Claimed,
    SaveRun,
    advance,
    claim,
    needed_to_start,
    save_queued,
    scope_of,
    starts_of,
)
from tickwork.scheduler.event_delivery import deliver_due
from tickwork.scheduler.slow_runs import warn_of_slow_runs
from tickwork.scheduler.start import start_each
from tickwork.scheduler.tick import TickReport
from tickwork.store.port import Key, Record, Stored, StoreUnavailable

FIRES_PER_WRITE = 50
"""With a runner in this process. Small, so that results wait little, and the next batch reuses connections."""

T = TypeVar("T")


class LocalRunner(Protocol):
    async def with_first_leases(self, write: Callable[[SaveRun], Awaitable[T]]) -> T:
        """Make the write, which saves each new run through the given function."""


async def work_through(
    engine: Engine, page: list[Record], report: TickReport, deadline: int, runner: LocalRunner | None
) -> bool:
    """Returns whether any record is still due."""
    backlog = False
    if schedules := [each for each in page if type_of(each.key) is Schedule]:
        faults: dict[str, Exception] = {}
        backlog |= await fire_page(engine, decode_each(schedules, faults), faults, report, runner)
    if timers := [each for each in page if type_of(each.key) is SlowTimer]:
        await warn_of_slow_runs(engine, timers)
    if deliveries := [each for each in page if type_of(each.key) is EventDelivery]:
        backlog |= await deliver_due(engine, deliveries, deadline)
    if sweeps := [each for each in page if type_of(each.key) is CalendarSweep]:
        backlog |= await _sweep_calendars(engine, sweeps, deadline)
    return backlog


async def _sweep_calendars(engine: Engine, records: list[Record], deadline: int) -> bool:
    """Advance each sweep by one page. Unfinished sweeps come due again, behind the schedules that are already due."""
    backlog, faults = False, dict[str, Exception]()
    for sweep in decode_each(records, faults):
        try:
            backlog |= engine.now() >= deadline or await sweep_page(engine, sweep.value)
        except Unreadable as unreadable:  # A newer release's calendar, which that release will sweep.
            faults[sweep.value.id] = unreadable
    await set_aside(engine, CalendarSweep, faults)
    return backlog


async def fire_page(
    engine: Engine,
    due: list[Stored[Schedule]],
    faults: dict[str, Exception],
    report: TickReport,
    runner: LocalRunner | None,
) -> bool:
    """Returns whether any schedule is still due, because it had more times than fit a claim or had an expired claim."""
    token, count = engine.new_token(), len(due) + len(faults)
    won = await _claim_page(engine, due, token, faults, runner)
    advanced = [each.schedule.value for each in won if each.started]
    report.claimed += len(won)
    report.skipped += sum(each.skipped for each in won)
    report.started += len(advanced)
    claims = [each.schedule for each in won if _holds_claim(each.schedule.value, token)]
    # If the process dies from here on, the claims expire. The tick that takes them over repeats these starts, which are
    # idempotent.
    answers = await _fire(engine, [each.value for each in claims])
    changes = [partial(advance, schedule_id=each.value.id, token=token, answers=answers) for each in claims]
    for each, answer in zip(claims, await transact_each(engine, changes, have=claims), strict=True):
        if isinstance(answer, Exception):
            faults[each.value.id] = answer
        elif answer:
            before, after = answer
            report.started += after.fired - before.fired
            report.skipped += after.skipped - before.skipped
            report.failed += len(after.claim.starts) if after.claim else 0
            advanced.append(after)
    report.failed += len(faults)
    if len(outages := [each for each in faults.values() if isinstance(each, StoreUnavailable)]) == count:
        raise outages[0]
    await set_aside(engine, Schedule, faults)  # Postpone them, or they would be first on every later page.
    now = engine.now()
    saved = (each.schedule.value for each in won)
    settling = [each for each in saved if each.held or each.discarded or each.to_wake]
    return any(at is not None and at <= now for at in map(due_at, advanced + settling))


async def _claim_page(
    engine: Engine, due: list[Stored[Schedule]], token: str, faults: dict[str, Exception], runner: LocalRunner | None
) -> list[Claimed]:
    scopes = {scope: each.value for each in due if (scope := scope_of(each.value))}
    blockers = {workflow: await blocker_for(engine, schedule) for workflow, schedule in scopes.items()}
    claim_one = partial(claim, token=token, blockers=blockers, most=firing.starts_per_claim(len(due) or 1))

    async def write(ahead: list[Stored[Schedule]], save_run: SaveRun | None) -> list[Claimed | Exception | None]:
        changes = [partial(claim_one, schedule_id=each.value.id, save_run=save_run) for each in ahead]
        if not save_run:
            return await transact_each(engine, changes, remembered=ahead)
        now = engine.now()
        needed = [key for each in ahead for key in needed_to_start(each.value, now, save_run)]
        absent = _likely_new_runs(ahead, now)
        return await transact_each(engine, changes, absent=absent, remembered=ahead, prefetch=needed)

    won = []
    while due:
        ahead, due = _first_in_scope(due, blockers)
        if runner and not engine.settings.start_url:
            ahead, due = ahead[:FIRES_PER_WRITE], ahead[FIRES_PER_WRITE:] + due
            answers = await runner.with_first_leases(partial(write, ahead))
        else:
            answers = await write(ahead, None if engine.settings.start_url else save_queued)
        for each, answer in zip(ahead, answers, strict=True):
            if isinstance(answer, Exception):
                faults[each.value.id] = answer
            elif answer:
                won.append(answer)
            if (workflow := each.value.spec.workflow) in blockers and not blockers[workflow]:
                if isinstance(answer, Claimed):
                    blockers[workflow] = _first_run(answer, token)
                else:  # A run may still have been created: by another tick, or by us with a lost reply.
                    blockers[workflow] = await blocker_for(engine, scopes[workflow])
    return won


def _likely_new_runs(due: list[Stored[Schedule]], now: int) -> list[Key]:
    times = ((each.value, each.value.next_at or 0) for each in due)
    return [Key(KIND_OF[Execution], schedule.execution_id(at)) for schedule, at in times if 0 < at <= now]


def _first_run(won: Claimed, token: str) -> str | None:
    schedule = won.schedule.value
    return starts_of(schedule)[0].execution_id if _holds_claim(schedule, token) else won.started


def _holds_claim(schedule: Schedule, token: str) -> bool:
    return schedule.claim is not None and schedule.claim.token == token


def _first_in_scope(
    due: list[Stored[Schedule]], blockers: dict[str, str | None]
) -> tuple[list[Stored[Schedule]], list[Stored[Schedule]]]:
    """Split into claim now and claim later. Two schedules scoped to one idle workflow must not be claimed together."""
    if not blockers:
        return due, []
    now, later, taken = [], [], set()
    for each in due:
        if (scope := scope_of(each.value)) in taken:
            later.append(each)
            continue
        now.append(each)
        if scope and not blockers[scope]:
            taken.add(scope)
    return now, later


async def _fire(engine: Engine, claimed: list[Schedule]) -> dict[str, bool | Exception]:
    # Interleave the schedules' starts, so that one schedule's backlog does not delay the others.
    starts = [start for turn in zip_longest(*map(starts_of, claimed)) for start in turn if start]
    start_all: Any = start_each
    if engine.settings.start_url and starts:
        from tickwork.scheduler.remote_start import start_remotely as start_all  # An idle tick needs no HTTP client.
    return dict(zip((start.execution_id for start in starts), await start_all(engine, starts), strict=True))
