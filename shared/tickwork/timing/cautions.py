"""Warnings about a timing that is valid, but may not do what its author expects."""

from functools import lru_cache

from tickwork.timing.cron.expression import Cron, nth_weekdays
from tickwork.timing.cron.fields import DAYS, HOURS, MONTHS, Item
from tickwork.timing.durations import DAY, MINUTE, format_duration
from tickwork.timing.english import plural
from tickwork.timing.errors import quoted
from tickwork.timing.instants import date_of, format_clock
from tickwork.timing.occurrences import Timing
from tickwork.timing.rrule.series import ZonedRule
from tickwork.timing.series import Interval, Zoned, ZonedCron
from tickwork.timing.zones import Change

_YEAR = 366 * DAY


def timing_warnings(timing: Timing, now: int) -> list[str]:
    return list(_warnings(timing, now))


@lru_cache(maxsize=256)  # The schedules of one batch are saved at one instant, and often share a timing.
def _warnings(timing: Timing, now: int) -> list[str]:
    series = (timing.plain or timing).series
    changes = timing.zone.changes(now + 1, now + _YEAR)
    if isinstance(series, Zoned):
        touching = [change for change in changes if timing.is_open(change.at) and _touches(series, change)]
        clock_changes = (_clock_change(series, change) for change in touching)
        if not isinstance(series, ZonedCron):
            return [*_idle_exdate(series, now), *clock_changes]
        return [*_either_day(series.cron), *map(_uneven_step, series.cron.uneven), *clock_changes]
    if isinstance(series, Interval) and series.step % DAY == 0:
        felt = [c for c in changes if timing.latest(c.at - 1) is not None and timing.after(c.at - 1) is not None]
        return [_drift(timing, change) for change in felt[:1]]
    return []


def _touches(series: Zoned, change: Change) -> bool:
    return series.wall.first(*_walls(change)) is not None and not _keeps_its_rhythm(series, change)


def _keeps_its_rhythm(series: Zoned, change: Change) -> bool:
    """A job such as `*/5 * * * *` runs straight through a change, and there is nothing to tell."""
    if not isinstance(series, ZonedCron):
        return False
    cron, shift = series.cron, (change.new - change.old) // MINUTE
    always = cron.days.all and len(cron.hours) == HOURS.size and len(cron.months) == MONTHS.size
    return always and not cron.fixed and all((minute + shift) % 60 in cron.minutes for minute in cron.minutes)


def _walls(change: Change) -> tuple[int, int]:
    """The wall times that the change skips or repeats."""
    return change.at + min(change.old, change.new), change.at + max(change.old, change.new)


def _clock_change(series: Zoned, change: Change) -> str:
    start, end = _walls(change)
    several = series.wall.count(start, end) > 1
    times = "the times in between" if several else format_clock(series.wall.first(start, end) or start)
    if change.new > change.old:
        happens = f"skips from {format_clock(start)} to {format_clock(end)}"
        result = f"will fire once, at {format_clock(end)}" if series.fixed else "will not fire"
    else:
        happens = f"goes back from {format_clock(end)} to {format_clock(start)}"
        result = "will fire once, on the first pass" if series.fixed else "will fire twice"
    return f"On {date_of(start)} the clock in {series.zone.name} {happens}, so {times} {result}."


def _drift(timing: Timing, change: Change) -> str:
    shift = f"{format_duration(abs(change.new - change.old))} {'later' if change.new > change.old else 'earlier'}"
    return (
        f"On {timing.local_date(change.at)} the clock in {timing.zone_name} changes. An interval counts elapsed time, "
        f'so it will then fire {shift} by that clock. To keep a time of day, use "cron".'
    )


def _idle_exdate(series: Zoned, now: int) -> list[str]:
    wall = series.wall.first_idle_exdate(now + series.zone.offset(now)) if isinstance(series, ZonedRule) else None
    if wall is None:
        return []
    shown = f"{date_of(wall)} {format_clock(wall)} in {series.zone.name}"
    return [f"An EXDATE is {shown}, which is not a time of the rule, so it removes nothing."]


def _either_day(cron: Cron) -> list[str]:
    if cron.either_day is None:
        return []
    day, weekday = map(quoted, cron.either_day)
    if cron.days.all:
        remedy = 'That is every day. To keep to one of the two, write "*" for the other.'
    elif nth := nth_weekdays(cron.days):
        remedy = f'For days that match both, write "*" and "{nth}".'
    else:
        remedy = 'For days that match both, write "*" for one of the two and have the job check it.'
    return [f"This fires on each day that matches either the day of month {day} or the weekday {weekday}. {remedy}"]


def _uneven_step(item: Item) -> str:
    field, step = item.field, item.values.step
    if field is DAYS:
        gap = "the gap at its end varies"
    else:
        length = field.size - item.values[-1] + item.values[0]
        gap = f"one gap is {length} {plural(field.unit, length)}"
    instead = "" if field is MONTHS else f' For even gaps write "@every {step}{field.unit[0]}".'
    return (
        f'The {field.name} "{item.text}" is not every {step} {field.unit}s: '
        f"it starts again each {field.cycle}, so {gap}.{instead}"
    )
