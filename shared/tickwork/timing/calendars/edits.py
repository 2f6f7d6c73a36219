"""Following each origin through a change of a calendar, or of a schedule's `roll` or `business_days`."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import product

from tickwork.timing.calendars.moves import Landing, MovedWall, Moves, Overdue, Pin, month_of_origin
from tickwork.timing.calendars.origins import local_day, occurrence_at
from tickwork.timing.durations import DAY
from tickwork.timing.occurrences import Timing

OriginTime = tuple[int, int]
"""An origin, and one of its times of day."""


def pins_between(wall: MovedWall, timing: Timing, first: int, last: int) -> Iterator[Pin]:
    """Pins for the unpinned times from `first` to `last`."""
    start, end = timing.zone.clock_around(first)[0], timing.zone.clock_around(last)[1]
    for day in wall.days(max(start // DAY, 0), end // DAY):
        for origin, times in wall.unpinned_on(day).items():
            if (passed := bisect_right(times, end - day * DAY)) and day * DAY + times[passed - 1] >= start:
                yield Pin(origin, day, times[passed - 1])


def successors(before: Moves, after: Moves, origins: Iterable[int]) -> dict[int, int]:
    """Map each origin that a `business_days` edit removes to the nearest one that it adds, within these months."""
    found: dict[int, int] = {}
    if before.business_days == after.business_days:
        return found
    for month in set(map(month_of_origin, origins)):
        old, new = before.origins_of(month), after.origins_of(month)
        # If the cron changed too, treat it as the same job only if it has as many dates in the month.
        if before.base.key != after.base.key and len(old) != len(new):
            continue
        removed, added = old.keys() - new.keys(), new.keys() - old.keys()
        for _, one, other in sorted((abs(old[one] - new[other]), one, other) for one, other in product(removed, added)):
            if one in removed and other in added:
                removed.remove(one)
                added.remove(other)
                found[one] = other
    return found


def inherited_pins(pins: tuple[Pin, ...], successor_of: dict[int, int]) -> Iterator[Pin]:
    for pin in pins:
        if (origin := successor_of.get(pin.origin)) is None:
            continue
        if all(each.through < pin.through for each in pins if each.origin == origin):
            yield pin._replace(origin=origin)


def pins_still_valid(before: Moves, after: Moves, pins: Iterable[Pin]) -> Iterator[Pin]:
    """The pins of months whose origins the edit leaves unchanged. In other months a pin would block another time."""
    for pin in pins:
        month = month_of_origin(pin.origin)
        if before.origins_of(month).keys() == after.origins_of(month).keys():
            yield pin


def times_from(moves: Moves, timing: Timing, landings: Iterable[Landing], first: int) -> Iterator[OriginTime]:
    """The times of these landings that lie at or after the instant `first`."""
    start = timing.zone.clock_around(first)[0]
    for origin, day in landings:
        yield from ((origin, time) for time in moves.times_of(origin, day) if day * DAY + time >= start)


def overdue_among(wall: MovedWall, timing: Timing, times: Iterable[OriginTime], until: int) -> Iterator[Overdue]:
    """The times that now fall at or before `until`, except those that have run or that coincide with one that has."""
    wanted: dict[int, set[int]] = {}
    for origin, time in times:
        wanted.setdefault(origin, set()).add(time)
    for origin, times_of_day in wanted.items():
        if (day := wall.moves.landing_of(origin)) is None or day > local_day(timing, until):
            continue
        started = {time for each in wall.pinned_on(day).values() for time in each}
        for time in times_of_day.intersection(wall.unpinned_on(day).get(origin, ())) - started:
            if (at := occurrence_at(timing, day * DAY + time)) is not None and at <= until:
                yield Overdue(at, origin, time)
