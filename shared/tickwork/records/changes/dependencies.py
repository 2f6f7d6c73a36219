"""Waiting for other schedules, and waking the runs that wait.

The write that begins a wait also lists the run on the schedule that it waits for. A completion writes that schedule
too, so if the two race, one of them conflicts and runs again. A completion is therefore never missed.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from tickwork.model.runs.execution import Execution, Missing, Waiting
from tickwork.model.schedules.schedule import Dependent, Schedule
from tickwork.records.encoding import Unreadable
from tickwork.records.txn import Txn
from tickwork.rules.runs import stepping
from tickwork.rules.runs.calling import RETRY_SUFFIX
from tickwork.rules.schedules.dependencies import waiting
from tickwork.rules.schedules.dependencies.periods import has_completed
from tickwork.timing import MINUTE, TimingError

WAKES_PER_WRITE = 50
"""Each run is read whole. The schedule stays due until ticks have woken the rest."""
RECHECK_UNLISTED = MINUTE
"""For a run that its dependency cannot wake, because that record is missing, damaged or full."""


def missing_for(txn: Txn, names: Sequence[str], scheduled_at: int, earlier: Iterable[Missing]) -> tuple[Missing, ...]:
    """What a run lacks of the schedules that it depends on. `earlier` is what it lacked when it last checked."""
    awaited = {each.schedule_id: each.scheduled_at for each in earlier}
    txn.load((Schedule, name) for name in names)
    return tuple(each for name in names if (each := _missing_of(txn, name, scheduled_at, awaited.get(name))))


def _missing_of(txn: Txn, name: str, scheduled_at: int, awaited: int | None) -> Missing | None:
    with suppress(Unreadable, TimingError):
        if dependency := txn.get(Schedule, name):
            time = waiting.time_needed(dependency, scheduled_at)
            # An edit may have removed the awaited time, but that time's run must still complete.
            if awaited is not None and run_and_retries(txn, dependency, awaited):
                time = None if has_completed(dependency, awaited) else awaited
            if time is None:
                return None
            reason = waiting.reason_missing(dependency, time, run_and_retries(txn, dependency, time))
            return Missing(name, time, reason) if reason else None
    return Missing(name, scheduled_at, "unavailable")


def run_and_retries(txn: Txn, schedule: Schedule, time: int) -> list[Execution]:
    run = txn.get(Execution, schedule.execution_id(time))
    # A deleted schedule with the same id, or any caller of the API, may have used this execution id.
    runs = [run] if run and run.incarnation == schedule.incarnation else []
    while runs and runs[-1].was_stopped and (retry := txn.get(Execution, runs[-1].id + RETRY_SUFFIX)):
        runs.append(retry)
    return runs


def wait_for_dependencies(txn: Txn, run: Execution, schedule: Schedule, earlier: Waiting | None) -> Execution | None:
    """The run as waiting or timed out, or None if it may begin. `earlier` is its wait so far, if it has one."""
    if not (names := schedule.spec.depends_on) or run.scheduled_at is None or _was_triggered(txn, run):
        return None
    if not (missing := missing_for(txn, names, run.scheduled_at, earlier.missing if earlier else ())):
        return None
    since = min((earlier.since if earlier else None) or txn.now, txn.now)
    if (until := waiting.deadline(schedule, run, since)) <= txn.now:
        return stepping.ended(run, "TIMED_OUT", f"It timed out waiting for {waiting.in_words(missing)}", txn.now)
    # One dependency is enough: the run checks them all again when that one wakes it.
    is_listed = _add_dependent(txn, missing[0], Dependent(run.id, run.scheduled_at, until))
    due_at = until if is_listed else min(until, txn.now + RECHECK_UNLISTED)
    wait = Waiting("dependency", until, since, missing)
    return replace(run, status="WAITING", waiting=wait, due_at=due_at, buffered=True)


def _was_triggered(txn: Txn, run: Execution) -> bool:
    first_try = txn.get_unless_damaged(Execution, run.original_id) if run.original_id else run
    return first_try is not None and first_try.trigger == "manual"


def _add_dependent(txn: Txn, missing: Missing, dependent: Dependent) -> bool:
    dependency = None if missing.reason == "unavailable" else txn.get(Schedule, missing.schedule_id)
    if listed := dependency and waiting.with_dependent(dependency, dependent, txn.now):
        txn.put(listed)
    return listed is not None


def wake_runs(txn: Txn, before: Schedule, after: Schedule) -> Schedule:
    """Make due the runs whose wait this change of the schedule may end. Returns the schedule to save."""
    after = waiting.with_runs_to_wake(before, after, txn.now)
    if not after.to_wake:
        return after
    txn.load((Execution, each) for each in after.to_wake[:WAKES_PER_WRITE])
    done = 0
    for execution_id in after.to_wake[:WAKES_PER_WRITE]:
        if done and not txn.has_room:
            break
        with suppress(Unreadable):
            run = txn.get(Execution, execution_id, as_new_as=after)
            if run and run.waits_for_dependencies:
                txn.put(replace(run, due_at=txn.now))
            elif run and run.status == "QUEUED":
                txn.put(run)  # A runner that is about to begin its wait then conflicts, and sees this change.
        done += 1
    return replace(after, to_wake=after.to_wake[done:])
