"""What a schedule's history of skips and changes tells about one time."""

from tickwork.model.schedule import Edit, Schedule, Skip
from tickwork.model.spec import TimingSpec
from tickwork.rules.schedules import ledger
from tickwork.timing import format_time

_MOVES_TIMES = set(TimingSpec.__struct_fields__) - {"jitter"}


def skip_around(schedule: Schedule, time: int) -> Skip | None:
    """The skipped range that holds `time`, which need not be one of the schedule's times."""
    return next((s for s in reversed(schedule.timeline) if isinstance(s, Skip) and s.at <= time <= s.until), None)


def pause_around(schedule: Schedule, time: int) -> Edit | None:
    for change in _changes_newest_first(schedule):
        # A time at the very instant of a resume fires if the pause was a timed one, so it is not called paused.
        if change.action == "resumed" and change.at <= time:
            return None
        if change.action == "paused" and change.at < time:
            return change
    return None


def doubt_about_timing(schedule: Schedule, time: int) -> str | None:
    """Why today's timing may not be the one that held at `time`."""
    since = [change for change in _changes_newest_first(schedule) if change.at >= time]
    for change in since:
        if _MOVES_TIMES.intersection(change.fields):
            return f"its timing was edited at {format_time(change.at)}"
    return f"only its last {len(since)} changes are kept" if len(since) >= ledger.KEPT_OF_EACH_KIND else None


def lateness_edited_since(schedule: Schedule, time: int) -> bool:
    changes = (change for change in _changes_newest_first(schedule) if change.at >= time)
    return any({"missed_after", "catchup_window"}.intersection(change.fields) for change in changes)


def calendar_edited_since(schedule: Schedule, time: int) -> str | None:
    if schedule.calendar is None or (edited := schedule.calendar.updated_at) < time:
        return None
    return f"its calendar was edited at {format_time(edited)}"


def _changes_newest_first(schedule: Schedule) -> list[Edit]:
    return [entry for entry in reversed(schedule.timeline) if isinstance(entry, Edit)]
