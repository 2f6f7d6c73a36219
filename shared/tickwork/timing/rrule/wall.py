"""The local dates and times of a rule. Daylight saving is applied later, in `series.py`."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from tickwork.timing.durations import DAY
from tickwork.timing.rrule.expanding import expand, year_of
from tickwork.timing.rrule.parts import Rule
from tickwork.timing.walls import Wall

_YEARS_CHECKED = 10


@dataclass(frozen=True, slots=True, eq=False)
class RuleWall(Wall):
    """From the rule's start to `end`, both included, less the excluded days and wall times."""

    rule: Rule
    end: int
    days_off: frozenset[int]
    times_off: frozenset[int]

    @property
    def key(self) -> Hashable:
        return replace(self.rule, count=None, until=None), self.end, self.days_off, self.times_off

    def times_on(self, day: int) -> tuple[int, ...]:
        return self._year(year_of(day))[1].get(day, ()) if self.rule.start // DAY <= day <= self.end // DAY else ()

    def days(self, first: int, last: int, *, backwards: bool = False) -> Iterator[int]:
        first, last = max(first, self.rule.start // DAY), min(last, self.end // DAY)
        years = range(year_of(first), year_of(last) + 1) if first <= last else range(0)
        for year in reversed(years) if backwards else years:
            days = self._year(year)[0]
            within = days[bisect_left(days, first) : bisect_left(days, last + 1)]
            yield from reversed(within) if backwards else within

    def first_idle_exdate(self, start: int) -> int | None:
        """The first EXDATE from `start` on that excludes nothing, on a day on which the rule still fires."""
        whole = RuleWall(self.rule, self.end, frozenset(), frozenset())
        for wall in sorted(each for each in self.times_off if start <= each < start + _YEARS_CHECKED * 366 * DAY):
            if self.times_on(wall // DAY) and wall % DAY not in whole.times_on(wall // DAY):
                return wall
        return None

    @lru_cache(maxsize=2048)  # noqa: B019 - `build_timing` keeps the walls anyway
    def _year(self, year: int) -> tuple[tuple[int, ...], dict[int, tuple[int, ...]]]:
        """The year's days in order, and the times of each."""
        start, end, found = self.rule.start, self.end, {}
        cut = {start // DAY, end // DAY, *(wall // DAY for wall in self.times_off)}
        for day, times in expand(self.rule, year):
            if day in cut:
                walls = (day * DAY + time for time in times)
                times = tuple(wall % DAY for wall in walls if start <= wall <= end and wall not in self.times_off)
            if times and start // DAY <= day <= end // DAY and day not in self.days_off:
                found[day] = times
        return tuple(found), found
