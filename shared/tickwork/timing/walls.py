"""Local dates and times, before daylight saving is applied in `series.py`."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Hashable, Iterator

from tickwork.timing.durations import DAY


class Wall(ABC):
    """A set of wall-clock times. A day is its number since 1970, and ranges are half-open: [start, end)."""

    __slots__ = ()

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """Equal for two sets that have the same times."""

    @abstractmethod
    def times_on(self, day: int) -> tuple[int, ...]:
        """The day's times in order, as milliseconds from midnight."""

    @abstractmethod
    def days(self, first: int, last: int, *, backwards: bool = False) -> Iterator[int]:
        """The days from `first` to `last`, inclusive, that may have times."""

    def first(self, start: int, end: int) -> int | None:
        for day in self.days(start // DAY, (end - 1) // DAY):
            times = self.times_on(day)
            if (index := bisect_left(times, start - day * DAY)) < len(times):
                return found if (found := day * DAY + times[index]) < end else None
        return None

    def last(self, start: int, end: int) -> int | None:
        for day in self.days(start // DAY, (end - 1) // DAY, backwards=True):
            times = self.times_on(day)
            if index := bisect_left(times, end - day * DAY):
                return found if (found := day * DAY + times[index - 1]) >= start else None
        return None

    def count(self, start: int, end: int) -> int:
        if start >= end:
            return 0
        return sum(
            bisect_left(times := self.times_on(day), end - day * DAY) - bisect_left(times, start - day * DAY)
            for day in self.days(start // DAY, (end - 1) // DAY)
        )
