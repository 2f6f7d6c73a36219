"""The changes that a tick makes to a due schedule: claim its times, and advance it once they are started."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from tickwork.engine.logs import Event
from tickwork.model.errors import Refusal
from tickwork.model.runs.execution import Execution
from tickwork.model.runs.memory import Cursor
from tickwork.model.schedules.schedule import Schedule
from tickwork.model.workflow import Workflow
from tickwork.records.changes.dependencies import wait_for_dependencies
from tickwork.records.changes.lookups import require_schedule
from tickwork.records.changes.saving import save_execution, save_schedule, without_ended
from tickwork.records.encoding import Unreadable
from tickwork.records.formats import KIND_OF
from tickwork.records.txn import Txn
from tickwork.rules.memory import likely_owner
from tickwork.rules.schedules import firing
from tickwork.rules.schedules.firing import StartOutcome
from tickwork.rules.schedules.overlap import lane
from tickwork.rules.schedules.pending import due_at
from tickwork.scheduler.held import settle_some
from tickwork.scheduler.start import Start, new_execution
from tickwork.store.port import Key, Stored, StoreUnavailable

SaveRun = Callable[[Txn, Execution, Stored[Schedule]], None]
"""Saves a new run, in the change that has just saved its schedule."""


def save_queued(txn: Txn, run: Execution, schedule: Stored[Schedule]) -> None:
    save_execution(txn, run)


class Claimed(NamedTuple):
    schedule: Stored[Schedule]
    skipped: int = 0
    started: str | None = None
    """The id of the run that the same write created."""


def scope_of(schedule: Schedule) -> str | None:
    return schedule.spec.workflow if schedule.spec.overlap_scope == "workflow" else None


def needed_to_start(schedule: Schedule, now: int, save_run: SaveRun) -> list[Key]:
    """The records that `claim` reads if it starts the schedule's next time."""
    if schedule.live or schedule.next_fire_at is None or schedule.next_fire_at > now:
        return []
    workflow = Key(KIND_OF[Workflow], schedule.spec.workflow)
    return [workflow] if save_run is save_queued else [workflow, Key(KIND_OF[Cursor], likely_owner(schedule))]


def claim(
    txn: Txn, schedule_id: str, token: str, blockers: dict[str, str | None], most: int, save_run: SaveRun | None
) -> Claimed | None:
    """None if the schedule is deleted or no longer due.

    With `save_run`, a claim of one new time is also started and advanced here, so the claim itself is never stored.
    """
    if (schedule := txn.get(Schedule, schedule_id)) is None:
        return None
    if schedule.claim and schedule.claim.token == token:
        return Claimed(Stored(schedule))  # A rerun: the claim was committed, but the reply was lost.
    if (due := due_at(schedule)) is None or due > txn.now:
        return None
    if (scope := scope_of(schedule)) and scope not in blockers:
        return None  # It was edited since the tick looked for blockers. It stays due.
    blocker, expires_at = blockers.get(scope or ""), txn.now + txn.settings.claim_ttl
    if timed_out := _end_expired_wait(txn, schedule):
        schedule, blocker = require_schedule(txn, schedule_id), None if blocker == timed_out else blocker
    after = firing.claimed(without_ended(txn, schedule), txn.now, token, expires_at, blocker, most)
    after = settle_some(txn, after)  # After the schedule's own time, which these runs would cause to be skipped.
    skipped = after.skipped - schedule.skipped
    if not save_run or not (run := _only_run(txn, after, token)):
        return Claimed(save_schedule(txn, schedule, after), skipped)
    stored = save_schedule(txn, schedule, firing.advanced(after, {run.scheduled_at or 0: firing.STARTED}, txn.now))
    save_run(txn, run, stored)
    return Claimed(stored, skipped, run.id)


def _end_expired_wait(txn: Txn, schedule: Schedule) -> str | None:
    """Time out a wait for dependencies that no runner has ended yet, or the due time would be skipped for it."""
    if not schedule.spec.depends_on or not (own := lane(schedule.live)):
        return None
    run = txn.get_unless_damaged(Execution, own[0].execution_id)
    if not (run and run.waits_for_dependencies):
        return None
    if (checked := wait_for_dependencies(txn, run, schedule, run.waiting)) is None or checked.is_live:
        return None
    return save_execution(txn, checked).value.id


def _only_run(txn: Txn, schedule: Schedule, token: str) -> Execution | None:
    """A backlog may not fit one write, and a start that is repeated or refused needs `advance` to judge it."""
    if not schedule.claim or schedule.claim.token != token or len(schedule.claim.starts) > 1:
        return None
    [start] = starts_of(schedule)
    try:
        can_start = not txn.has(Execution, start.execution_id) and txn.get(Workflow, start.workflow)
    except Unreadable:
        return None
    return new_execution(txn, start, "schedule") if can_start else None


def starts_of(schedule: Schedule) -> list[Start]:
    assert schedule.claim is not None
    buffered = {each.execution_id for each in schedule.live if each.turn == "wait"}
    ids = {at: schedule.execution_id(at) for at in schedule.claim.starts}
    common = (schedule.spec.workflow, schedule.input, schedule.id, schedule.incarnation)
    return [Start(each, *common, at, each in buffered) for at, each in ids.items()]


def advance(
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
        return firing.STARTED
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
