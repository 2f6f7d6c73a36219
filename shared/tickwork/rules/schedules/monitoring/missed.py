"""The times that a schedule has lost, which `attention` lists until they have a run or are a week old."""

from msgspec.structs import replace

from tickwork.model.schedule import Missed, Schedule, Skip
from tickwork.rules.schedules.lateness import gap_at
from tickwork.timing import DAY, HOUR

LISTED_FOR = 7 * DAY
KEPT = 20
"""Entries of one schedule. The timeline has the older ones."""
_RARE_GAP = DAY + 2 * HOUR
"""Longer than the day on which the clocks go back."""


def with_skip_listed(schedule: Schedule, skip: Skip, now: int) -> Schedule:
    if not _is_a_loss(schedule, skip):
        return schedule
    return _with_entry(schedule, Missed(skip.at, skip.until, skip.count, skip.reason, now))


def _is_a_loss(schedule: Schedule, skip: Skip) -> bool:
    """A skip for overlap is routine, unless the schedule is so rare that no later time makes up for it soon."""
    if skip.reason in ("overlap", "buffer_full"):
        return (gap := gap_at(schedule.timing, skip.until)) is None or gap > _RARE_GAP
    return skip.reason in ("missed", "start_failed")


def with_paused_one_off_listed(resumed: Schedule, paused_at: int, now: int) -> Schedule:
    """Otherwise a one-off whose time lay in the pause would end with no run and no trace."""
    time = resumed.timing.after(max(paused_at, resumed.handled_until))
    if time is None or resumed.next_at is not None or gap_at(resumed.timing, time) is not None:
        return resumed
    return _with_entry(resumed, Missed(time, time, 1, "paused", now))


def _with_entry(schedule: Schedule, entry: Missed) -> Schedule:
    return replace(schedule, missed=(*schedule.missed, entry)[-KEPT:])


def after_start(schedule: Schedule, time: int | None) -> Schedule:
    """For a new run, of that time if it has one. Any run makes up for a one-off, such as one at a new `at`."""
    if schedule.missed and schedule.spec.at:
        return replace(schedule, missed=())
    if not schedule.missed or time is None:
        return schedule
    entries = (
        replace(each, count=each.count - 1) if each.at <= time <= each.until else each for each in schedule.missed
    )
    return replace(schedule, missed=tuple(each for each in entries if each.count))


def next_expiry(schedule: Schedule) -> int | None:
    return min(each.listed_at for each in schedule.missed) + LISTED_FOR if schedule.missed else None


def without_expired(schedule: Schedule, now: int) -> Schedule:
    if not schedule.missed:
        return schedule
    return replace(schedule, missed=tuple(each for each in schedule.missed if now < each.listed_at + LISTED_FOR))
