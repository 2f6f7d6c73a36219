"""Saying what became of one of a schedule's times."""

from msgspec.structs import replace

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.runs.execution import Execution
from tickwork.model.schedules.schedule import Schedule
from tickwork.records.changes.dependencies import missing_for, run_and_retries
from tickwork.records.changes.lookups import require_schedule
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.rules.schedules.editing import as_of, checked_timing
from tickwork.rules.schedules.ledger import skip_around
from tickwork.rules.schedules.why.notes import calendar_note, lateness_note
from tickwork.rules.schedules.why.verdicts import Evidence, Verdict, default_time, occurrence_near
from tickwork.rules.security.access import as_seen_by
from tickwork.timing import TimingError, format_time
from tickwork.timing.calendars.origins import rolled_to
from tickwork.timing.occurrences import Timing


async def why(engine: Engine, schedule_id: str, at: str | None) -> wire.Why:
    def read(txn: Txn) -> wire.Why:
        # The schedule is read before the run, so a time that starts in between still shows as due or as started.
        schedule = as_seen_by(txn.caller, as_of(require_schedule(txn, schedule_id), now))
        timing = checked_timing(schedule)
        try:
            time = default_time(schedule, now) if at is None else timing.zone.parse_local(at, now)
        except TimingError as error:
            raise Refusal("INVALID_REQUEST", str(error), "at", error.reason) from None
        remarks, moved_to = "", None
        if time is None:
            subject, verdict = schedule_id, Verdict("unknown", "has no scheduled time on record, and none to come")
        else:
            subject, meant = timing.zone.format_local(time), _time_meant(txn, schedule, timing, time)
            times = (meant, occurrence_near(timing, meant))
            runs = {t: _runs_at(txn, schedule, t) for t in times if t is not None}
            verdict = Evidence(schedule, timing, runs, now).verdict(meant)
            notes = [
                lateness_note(schedule, meant, verdict.outcome),
                calendar_note(schedule, timing, meant, verdict.outcome, now),
            ]
            remarks = " ".join(filter(None, notes))
            if meant != time:
                moved_to = format_time(meant)
                subject += f" rolls to {timing.zone.format_local(meant)}, and that"
        params = {**verdict.params, "rolled_to": moved_to, "remarks": remarks}
        return {
            "schedule_id": schedule_id,
            "time": None if time is None else format_time(time),
            "outcome": verdict.outcome,
            "execution_id": verdict.execution_id,
            "sentence": f"{subject} {verdict.predicate}. {remarks}".rstrip(),
            "reason": verdict.reason or verdict.outcome,
            "params": {name: value for name, value in params.items() if value},
        }

    now = engine.now()  # Taken once: `read` runs again after each fetch, and must ask about the same time.
    return await transact(engine, read)


def _runs_at(txn: Txn, schedule: Schedule, time: int) -> list[Execution]:
    """The time's run and its retries. One that waits for dependencies has what is missing at this moment."""
    runs = run_and_retries(txn, schedule, time)
    if runs and (wait := runs[-1].waiting) and wait.missing:
        missing = missing_for(txn, schedule.spec.depends_on, time, wait.missing)
        runs[-1] = replace(runs[-1], waiting=replace(wait, missing=missing))
    return runs


def _time_meant(txn: Txn, schedule: Schedule, timing: Timing, time: int) -> int:
    """Where the calendar moved `time`, unless `time` is itself an occurrence, or has a run or a skip."""
    if (moved := rolled_to(timing, time)) is None or timing.latest(time) == time:
        return time
    skip = skip_around(schedule, time)
    return time if run_and_retries(txn, schedule, time) or (skip and time in (skip.at, skip.until)) else moved
