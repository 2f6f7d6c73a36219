"""Where a calendar puts each day's times: rolled off closed days, or counted in business days.

A payroll due on Saturday 31 January and rolled to Friday 30 January has the *origin* 31 January and *lands* on the
30th. An origin is the unrolled day, or a month and business-day number, so no calendar edit changes it. When the
payroll starts, a *pin* ties that origin to the 30th, so that a later edit cannot make it run on another day.
"""

from bisect import bisect_left, bisect_right
from calendar import monthrange
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from tickwork.timing.calendars.days import OpenDays, day_of
from tickwork.timing.durations import DAY
from tickwork.timing.instants import date_of
from tickwork.timing.walls import Wall

Roll = Literal["skip", "previous", "next", "next_in_month"]

LONGEST_ROLL = 366
"""In days. A time with no open day within this distance is dropped."""
_FIRST_COUNTED = 10**7
"""Origins from this value up encode a month and a business-day number. Day numbers are always lower."""


class Pin(NamedTuple):
    origin: int
    day: int
    through: int
    """The last pinned time of day. The pin covers the origin's times up to here that no earlier pin covers."""

    @property
    def is_rolled(self) -> bool:
        return self.day != self.origin < _FIRST_COUNTED


class Landing(NamedTuple):
    origin: int
    day: int


class Overdue(NamedTuple):
    """A time that had not run when an edit moved it to `at`, which had passed."""

    at: int
    origin: int
    time: int
    """Its time of day."""


def month_of(day: int) -> int:
    when = date_of(day * DAY)
    return when.year * 12 + when.month - 1


def month_of_origin(origin: int) -> int:
    return (origin - _FIRST_COUNTED) // 100 if origin >= _FIRST_COUNTED else month_of(origin)


def days_of(month: int) -> range:
    first = date(month // 12, month % 12 + 1, 1)
    return range(day_of(first), day_of(first) + monthrange(first.year, first.month)[1])


@dataclass(frozen=True, slots=True)
class Moves:
    base: Wall
    calendar: OpenDays
    roll: Roll
    business_days: tuple[int, ...] | None

    @property
    def can_move(self) -> bool:
        return bool(self.business_days) or self.roll != "skip"

    def times_of(self, origin: int, day: int) -> tuple[int, ...]:
        return self.base.times_on(day if origin >= _FIRST_COUNTED else origin)

    @lru_cache(maxsize=4096)  # noqa: B019 - schedules with one timing share it
    def origins_in(self, month: int) -> Mapping[int, list[int]]:
        """For each day of the month that times land on, their origins."""
        found = defaultdict(list)
        if opened := list(filter(self.calendar.is_open, days_of(month))):
            for origin, day in (self._counted if self.business_days else self._rolled)(month, opened):
                if self.times_of(origin, day):
                    found[day].append(origin)
        return dict(found)

    def origins_of(self, month: int) -> dict[int, int]:
        """The month's own origins, each with its day before any roll."""
        if self.business_days:
            return {origin: day for day, origins in self.origins_in(month).items() for origin in origins}
        return {day: day for day in days_of(month) if self.base.times_on(day)}

    def landing_of(self, origin: int) -> int | None:
        own, reach = month_of_origin(origin), 0 if self.roll == "skip" else LONGEST_ROLL // 28
        months = sorted(range(max(own - reach, month_of(0)), own + reach + 1), key=lambda month: abs(month - own))
        return next((day for each in months for day, found in self.origins_in(each).items() if origin in found), None)

    def _counted(self, month: int, opened: list[int]) -> Iterator[Landing]:
        for number in self.business_days or ():
            if abs(number) <= len(opened):
                yield Landing(_FIRST_COUNTED + month * 100 + 50 + number, opened[number - (number > 0)])

    def _rolled(self, month: int, opened: list[int]) -> Iterator[Landing]:
        if self.roll == "skip":
            yield from map(Landing, opened, opened)
            return
        before, after = (self._next_open(day, step) for day, step in ((opened[0], -1), (opened[-1], 1)))
        for origin in range(max(before + 1, 0), after):
            previous, following = bisect_right(opened, origin) - 1, bisect_left(opened, origin)
            goes_forward = self.roll == "next"
            if self.roll == "next_in_month":
                goes_forward = month_of(origin) == month_of(opened[following] if following < len(opened) else after)
            if 0 <= (place := following if goes_forward else previous) < len(opened):
                yield Landing(origin, opened[place])

    def _next_open(self, day: int, step: int) -> int:
        near = range(day + step, day + step * (LONGEST_ROLL + 1), step)
        return next(filter(self.calendar.is_open, near), near.stop)


class MovedWall(Wall):
    def __init__(self, moves: Moves, pins: tuple[Pin, ...]) -> None:
        self.moves = moves
        self._through: dict[int, int] = {}
        self._pinned: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for origin, day, through in sorted(pins, key=lambda pin: pin.through):
            self._pinned[day].append((origin, self._through.get(origin, -1), through))
            self._through[origin] = through
        self._pinned_days = sorted(self._pinned)

    @property
    def key(self) -> Hashable:
        return self.moves.base.key, self.moves.calendar, self.moves.roll, self.moves.business_days

    def origins_on(self, day: int) -> dict[int, tuple[int, ...]]:
        """The times of day that land on this day, by origin."""
        found = self.pinned_on(day)
        for origin, times in self.unpinned_on(day).items():
            found[origin] = found.get(origin, ()) + times
        return found

    def pinned_on(self, day: int) -> dict[int, tuple[int, ...]]:
        found: dict[int, tuple[int, ...]] = {}
        for origin, after, through in self._pinned.get(day, ()):
            times = self.moves.times_of(origin, day)
            found[origin] = found.get(origin, ()) + times[bisect_right(times, after) : bisect_right(times, through)]
        return found

    def unpinned_on(self, day: int) -> dict[int, tuple[int, ...]]:
        found = {}
        for origin in self.moves.origins_in(month_of(day)).get(day, ()):
            times = self.moves.times_of(origin, day)
            if times := times[bisect_right(times, self._through.get(origin, -1)) :]:
                found[origin] = times
        return found

    def times_on(self, day: int) -> tuple[int, ...]:
        distinct = set(self.origins_on(day).values())
        return distinct.pop() if len(distinct) == 1 else tuple(sorted({time for times in distinct for time in times}))

    def days(self, first: int, last: int, *, backwards: bool = False) -> Iterator[int]:
        months = range(month_of(first), month_of(last) + 1)
        for month in reversed(months) if backwards else months:
            span, pinned = days_of(month), self._pinned_days
            days = {
                *self.moves.origins_in(month),
                *pinned[bisect_left(pinned, span[0]) : bisect_right(pinned, span[-1])],
            }
            yield from (day for day in sorted(days, reverse=backwards) if first <= day <= last)
