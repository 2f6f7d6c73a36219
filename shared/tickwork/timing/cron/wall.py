"""The local dates and times that match a cron expression. Daylight saving is applied later, in `series.py`."""

from bisect import bisect_left, bisect_right
from calendar import monthrange
from collections.abc import Hashable, Iterator
from datetime import date, datetime, time
from functools import lru_cache

from tickwork.timing.cron.expression import LAST, Cron, Days
from tickwork.timing.durations import DAY, HOUR, MINUTE
from tickwork.timing.instants import date_of, midnight_of
from tickwork.timing.walls import Wall


class WallTimes(Wall):
    __slots__ = ("_cron", "times")

    def __init__(self, cron: Cron) -> None:
        self.times = _times_of_day(cron.hours, cron.minutes)
        self._cron = cron

    @property
    def key(self) -> Hashable:
        return self._cron

    def times_on(self, day: int) -> tuple[int, ...]:
        opens, month, shape = _month_around(day)
        matches = month in self._cron.months and day - opens in _matching_days(self._cron.days, shape)
        return self.times if matches else ()

    def days(self, first: int, last: int, *, backwards: bool = False) -> Iterator[int]:
        while first <= last:
            opens, month, shape = _month_around(last if backwards else first)
            if month in self._cron.months:
                days = _matching_days(self._cron.days, shape)
                within = days[bisect_left(days, first - opens) : bisect_right(days, last - opens)]
                for day in reversed(within) if backwards else within:
                    yield opens + day
            first, last = (first, opens - 1) if backwards else (opens + shape[1], last)


# The weekday that a month starts on, and its length. Months of one shape have the same matching days.
_Shape = tuple[int, int]


@lru_cache(maxsize=4096)
def _month_around(day: int) -> tuple[int, int, _Shape]:
    """The first day of this day's month, the month's number and its shape."""
    first = date_of(day * DAY).replace(day=1)
    return midnight_of(first) // DAY, first.month, monthrange(first.year, first.month)


@lru_cache(maxsize=1024)
def _times_of_day(hours: tuple[int, ...], minutes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(hour * HOUR + minute * MINUTE for hour in hours for minute in minutes)


@lru_cache(maxsize=16384)
def _matching_days(days: Days, shape: _Shape) -> tuple[int, ...]:
    """The days that croniter picks in a month of this shape, as offsets from its first day."""
    if days.all:
        return tuple(range(shape[1]))
    from croniter import croniter_range  # Slow to import, so a cold start pays only if a cron restricts its days.

    # Any month of the shape will do, and 28 years hold every shape.
    first = next(date(y, m, 1) for y in range(2000, 2028) for m in (1, 2, 4) if monthrange(y, m) == shape)
    start, end = (datetime.combine(first.replace(day=day), time()) for day in (1, shape[1]))
    # croniter misreads some mixtures, such as "MON,FRI#3", so it is asked about each kind of day separately.
    parts = [f"{','.join('L' if day == LAST else str(day) for day in days.of_month)} * *"] if days.of_month else []
    parts += [f"* * {','.join(map(str, days.of_week))}"] if days.of_week else []
    parts += [f"* * L{weekday}" if nth == LAST else f"* * {weekday}#{nth}" for weekday, nth in days.nth]
    found = {each.day for part in parts for each in croniter_range(start, end, f"0 0 {part}")}
    return tuple(day - 1 for day in sorted(found))
