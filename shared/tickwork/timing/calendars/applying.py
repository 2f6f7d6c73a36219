"""Applies a calendar to a timing, and computes the pins and planned days that make calendar edits safe."""

from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

from tickwork.timing.calendars.days import EVERY_DAY, OpenDays
from tickwork.timing.calendars.moves import LONGEST_ROLL, Landing, MovedWall, Moves, Pin, Roll
from tickwork.timing.durations import DAY
from tickwork.timing.occurrences import Timing
from tickwork.timing.series import OnOpenDays, Zoned

PLANNING_DAYS = 45
OLD_PINS = 500
"""The most pins to keep that are older than `LONGEST_ROLL` days plus a month. All newer pins are kept."""


@lru_cache(maxsize=4096)
def on_calendar(
    timing: Timing,
    calendar: OpenDays,
    roll: Roll | None,
    business_days: tuple[int, ...] | None,
    pins: tuple[Pin, ...] = (),
) -> Timing:
    if isinstance(series := timing.series, Zoned):
        moves = Moves(series.wall, calendar, roll or "skip", business_days)
        # A time that ran on another day stays there, even after `roll` has been removed.
        if moves.can_move or any(pin.is_rolled for pin in pins):
            return replace(timing, series=Zoned(timing.zone, MovedWall(moves, pins), series.fixed), plain=timing)
    if calendar is EVERY_DAY:
        return timing
    return replace(timing, series=OnOpenDays(series, timing.zone, calendar), plain=timing)


def moved_wall(timing: Timing) -> MovedWall | None:
    series = timing.series
    return series.wall if isinstance(series, Zoned) and isinstance(series.wall, MovedWall) else None


def with_pinned(timing: Timing, pins: tuple[Pin, ...], occurrence: int, now: int) -> tuple[Pin, ...]:
    """The pins after this occurrence has started, newest last."""
    oldest = now // DAY - LONGEST_ROLL - 31
    if (wall := moved_wall(timing)) is None or not wall.moves.can_move:
        return pins if any(pin.day >= oldest for pin in pins) else ()
    first, shown = timing.zone.clock_around(occurrence)
    # A time that daylight saving skips fires when the clock jumps, which may be on the next day.
    for day in range(first // DAY, shown // DAY + 1):
        for origin, times in wall.unpinned_on(day).items():
            if passed := bisect_right(times, shown - day * DAY):
                # Extend only the origin's last pin. Each pin covers the times after the origin's earlier pins.
                last = next((pin for pin in reversed(pins) if pin.origin == origin), None)
                kept = (pin for pin in pins if pin is not last or pin.day != day)
                pins = (*kept, Pin(origin, day, times[passed - 1]))
    dropped = {*[pin for pin in pins if pin.day < oldest][:-OLD_PINS]}
    return tuple(pin for pin in pins if pin not in dropped)


def planned_days_from(timing: Timing, occurrence: int | None) -> tuple[Landing, ...]:
    wall = moved_wall(timing)
    return landings_from(wall, timing, occurrence) if wall and wall.moves.can_move and occurrence is not None else ()


def landings_from(wall: MovedWall, timing: Timing, occurrence: int) -> tuple[Landing, ...]:
    """Where the next origins land, from this occurrence's day on."""
    first = (occurrence + timing.zone.offset(occurrence)) // DAY
    days = wall.days(first, first + PLANNING_DAYS)
    return tuple(Landing(origin, day) for day in days for origin in wall.unpinned_on(day))
