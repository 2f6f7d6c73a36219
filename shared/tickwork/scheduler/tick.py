"""The tick: claim, fire and advance each due schedule, a page at a time."""

import logging
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any

from tickwork.engine.context import Engine
from tickwork.engine.logs import Event
from tickwork.model.calendar import CalendarSweep
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution
from tickwork.model.schedule import Schedule
from tickwork.records.changes.saving import save_schedule, without_ended
from tickwork.records.encoding import Unreadable, type_of
from tickwork.records.faults import set_aside
from tickwork.records.paging import Takes, decode_each, due_by, pages
from tickwork.records.transact import transact_each
from tickwork.records.txn import Txn
from tickwork.rules.schedules import firing
from tickwork.rules.schedules.firing import StartOutcome
from tickwork.rules.schedules.pending import due_at
from tickwork.scheduler.admission import blocker_for
from tickwork.scheduler.calendar_sweep import sweep_page
from tickwork.scheduler.start import Start, start_each
from tickwork.store.port import Record, Stored, StoreUnavailable
from tickwork.store.queries import DUE_SCHEDULES
from tickwork.timing import SECOND

BUDGET = 45 * SECOND
"""How long a call takes new work. The rest of the platform's 60 s limit is for finishing the current page."""
SCHEDULES_PER_PAGE = 250
"""A page costs four round trips whatever its size. A larger page would delay the recording of results."""


@dataclass
class TickReport:
    claimed: int = 0
    started: int = 0
    skipped: int = 0
    failed: int = 0
    more: bool = False


async def tick(
    engine: Engine, report: TickReport, deadline: int, shard: int | None = None, takes: Takes | None = None
) -> None:
    """Work through what is due now. Sets `report.more` if the deadline came first."""
    backlog = True
    while backlog:
        backlog = False
        async for page in pages(engine, due_by(DUE_SCHEDULES, engine.now(), shard), SCHEDULES_PER_PAGE):
            if engine.now() >= deadline or engine.stopping.is_set():
                report.more = True
                return
            ours = list(filter(takes, page))
            if schedules := [each for each in ours if type_of(each.key) is Schedule]:
                backlog |= await fire_page(engine, schedules, report)
            if sweeps := [each for each in ours if type_of(each.key) is CalendarSweep]:
                backlog |= await _sweep_calendars(engine, sweeps, deadline)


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


async def fire_page(engine: Engine, page: list[Record], report: TickReport) -> bool:
    """Returns whether any schedule is still due, because it had more times than fit a claim or had an expired claim."""
    token, faults = engine.new_token(), dict[str, Exception]()
    claims = await _claim_page(engine, page, token, report, faults)
    # If the process dies from here on, the claims expire. The tick that takes them over repeats these starts, which are
    # idempotent.
    answers = await _fire(engine, [claim.value for claim in claims])
    changes = [partial(_advance, schedule_id=claim.value.id, token=token, answers=answers) for claim in claims]
    backlog = False
    for claim, advance in zip(claims, await transact_each(engine, changes, have=claims), strict=True):
        if isinstance(advance, Exception):
            faults[claim.value.id] = advance
        elif advance:
            before, after = advance
            report.started += after.fired - before.fired
            report.skipped += after.skipped - before.skipped
            report.failed += len(after.claim.starts) if after.claim else 0
            backlog |= (due := due_at(after)) is not None and due <= engine.now()
    report.failed += len(faults)
    if len(outages := [each for each in faults.values() if isinstance(each, StoreUnavailable)]) == len(page):
        raise outages[0]
    await set_aside(engine, Schedule, faults)  # Postpone them, or they would be first on every later page.
    return backlog


async def _claim_page(
    engine: Engine, page: list[Record], token: str, report: TickReport, faults: dict[str, Exception]
) -> list[Stored[Schedule]]:
    """Returns the schedules on which this tick now holds a claim."""
    due: list[Stored[Schedule]] = decode_each(page, faults)
    scopes = {scope: each.value for each in due if (scope := _scope_of(each.value))}
    blockers = {workflow: await blocker_for(engine, schedule) for workflow, schedule in scopes.items()}
    claims, most_starts = [], firing.starts_per_claim(len(page))
    while due:
        ahead, due = _first_in_scope(due, blockers)
        claim_one = partial(_claim, token=token, blockers=blockers, most=most_starts)
        changes = [partial(claim_one, schedule_id=each.value.id) for each in ahead]
        for each, won in zip(ahead, await transact_each(engine, changes, have=ahead), strict=True):
            if isinstance(won, Exception):
                faults[each.value.id] = won
            elif won:
                skipped, stored = won
                report.claimed += 1
                report.skipped += skipped
                if (claim := stored.value.claim) and claim.token == token:
                    claims.append(stored)
                    blockers[stored.value.spec.workflow] = stored.value.execution_id(claim.starts[0])
    return claims


def _scope_of(schedule: Schedule) -> str | None:
    return schedule.spec.workflow if schedule.spec.overlap_scope == "workflow" else None


def _first_in_scope(
    due: list[Stored[Schedule]], blockers: dict[str, str | None]
) -> tuple[list[Stored[Schedule]], list[Stored[Schedule]]]:
    """Split into claim now and claim later. Two schedules scoped to one idle workflow must not be claimed together."""
    now, later, taken = [], [], set()
    for each in due:
        if (scope := _scope_of(each.value)) in taken:
            later.append(each)
            continue
        now.append(each)
        if scope and not blockers[scope]:
            taken.add(scope)
    return now, later


def _claim(
    txn: Txn, schedule_id: str, token: str, blockers: dict[str, str | None], most: int
) -> tuple[int, Stored[Schedule]] | None:
    """The number of skipped times and the saved schedule. None if the schedule is deleted or no longer due."""
    if (schedule := txn.get(Schedule, schedule_id)) is None:
        return None
    if schedule.claim and schedule.claim.token == token:
        return 0, Stored(schedule)  # A rerun: the claim was committed, but the reply was lost.
    if (due := due_at(schedule)) is None or due > txn.now:
        return None
    blocker = blockers.get(_scope_of(schedule) or "")
    expires_at = txn.now + txn.settings.claim_ttl
    claimed = firing.claimed(without_ended(txn, schedule), txn.now, token, expires_at, blocker, most)
    return claimed.skipped - schedule.skipped, save_schedule(txn, schedule, claimed)


async def _fire(engine: Engine, claimed: list[Schedule]) -> dict[str, bool | Exception]:
    # Interleave the schedules' starts, so that one schedule's backlog does not delay the others.
    starts = [start for turn in zip_longest(*map(_starts_of, claimed)) for start in turn if start]
    start_all: Any = start_each
    if engine.settings.start_url and starts:
        from tickwork.scheduler.remote_start import start_remotely as start_all  # An idle tick needs no HTTP client.
    return dict(zip((start.execution_id for start in starts), await start_all(engine, starts), strict=True))


def _starts_of(schedule: Schedule) -> list[Start]:
    assert schedule.claim is not None
    buffered = {each.execution_id for each in schedule.live if each.turn == "wait"}
    ids = {at: schedule.execution_id(at) for at in schedule.claim.starts}
    common = (schedule.spec.workflow, schedule.input, schedule.id, schedule.incarnation)
    return [Start(each, *common, at, each in buffered) for at, each in ids.items()]


def _advance(
    txn: Txn, schedule_id: str, token: str, answers: dict[str, bool | Exception]
) -> tuple[Schedule, Schedule] | None:
    schedule = txn.get(Schedule, schedule_id)
    if schedule is None or schedule.claim is None or schedule.claim.token != token:
        return None  # The schedule was deleted, or our claim expired and another tick took it over.
    ids = {at: schedule.execution_id(at) for at in schedule.claim.starts}
    unsure = (each for each in ids.values() if answers[each] is not True and not _is_transient(answers[each]))
    txn.load((Execution, each) for each in unsure)  # The id existed or was refused, so `_outcome` checks who owns it.
    outcomes = {at: _outcome(txn, schedule, each, answers[each]) for at, each in ids.items()}
    after = firing.advanced(schedule, outcomes, txn.now)
    if after.claim:
        message = f"will retry {schedule.id}: {after.last_error}"
        txn.events.append(Event("start_failed", message, {"schedule_id": schedule.id}, logging.ERROR))
    save_schedule(txn, schedule, after)
    return schedule, after


def _outcome(txn: Txn, schedule: Schedule, execution_id: str, answer: bool | Exception) -> StartOutcome:
    if answer is True:
        return StartOutcome("started")
    if _is_transient(answer):
        cause = "The store is unavailable: " if isinstance(answer, StoreUnavailable) else ""
        return StartOutcome("failed", f"{cause}{answer}")
    existing = txn.get_unless_damaged(Execution, execution_id)
    if existing is None and isinstance(answer, Refusal):
        return StartOutcome("refused", str(answer))
    return firing.outcome_of_existing(schedule, existing)


def _is_transient(answer: bool | Exception) -> bool:
    """Whether the start is worth retrying. All errors are, except an invalid or oversized start or no such workflow."""
    return isinstance(answer, Exception) and not (isinstance(answer, Refusal) and answer.status in (400, 404, 413))
