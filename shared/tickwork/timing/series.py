"""The instants of each kind of timing, before bounds, exclusions and jitter.

`first`, `last` and `count` take the half-open range [start, end). Series with equal `key`s have the same instants.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from tickwork.timing.calendars.days import OpenDays
from tickwork.timing.cron.expression import Cron
from tickwork.timing.cron.wall import WallTimes
from tickwork.timing.durations import DAY
from tickwork.timing.walls import Wall
from tickwork.timing.zones import Change, Zone

# The rarest day, a fifth Monday in February, comes within 40 years. An expression can also name nothing but
# the hour that its zone skips each spring, and the search for that has to stop.
_HORIZON = 50 * 366 * DAY


@dataclass(frozen=True, slots=True)
class Listed:
    """The one instant of `at`, or none for `@never`."""

    instants: tuple[int, ...]

    @property
    def key(self) -> Hashable:
        return self

    def first(self, start: int, end: int) -> int | None:
        return min((t for t in self.instants if start <= t < end), default=None)

    def last(self, start: int, end: int) -> int | None:
        return max((t for t in self.instants if start <= t < end), default=None)

    def count(self, start: int, end: int) -> int:
        return sum(start <= t < end for t in self.instants)


@dataclass(frozen=True, slots=True)
class Interval:
    step: int
    phase: int

    @property
    def key(self) -> Hashable:
        return self

    def first(self, start: int, end: int) -> int | None:
        found = start + (self.phase - start) % self.step
        return found if found < end else None

    def last(self, start: int, end: int) -> int | None:
        found = end - 1 - (end - 1 - self.phase) % self.step
        return found if found >= start else None

    def count(self, start: int, end: int) -> int:
        return len(range(start + (self.phase - start) % self.step, end, self.step))


@dataclass(frozen=True, slots=True, eq=False)
class Zoned:
    zone: Zone
    wall: Wall
    fixed: bool
    """True for fixed times of day, such as 02:30. False for a repeating pattern, such as every 5 minutes."""

    @property
    def key(self) -> Hashable:
        return self.wall.key, self.zone.rules, self.fixed and not self.zone.is_utc

    def first(self, start: int, end: int) -> int | None:
        end = min(end, start + _HORIZON)
        while start < end:
            _, closes, change = self.zone.stretch_at(start)
            found = self.wall.first(self._wall_start(start, change), min(closes, end) + change.new)
            if found is not None:
                return max(found - change.new, change.at)
            start = closes
        return None

    def last(self, start: int, end: int) -> int | None:
        start = max(start, end - _HORIZON)
        while start < end:
            opens, _, change = self.zone.stretch_at(end - 1)
            found = self.wall.last(self._wall_start(max(opens, start), change), end + change.new)
            if found is not None:
                return max(found - change.new, change.at)
            end = opens
        return None

    def count(self, start: int, end: int) -> int:
        total = 0
        for opens, closes, change in self.zone.stretches(start, end):
            wall_start, split = self._wall_start(opens, change), opens + change.new + 1
            # All the times that the clock skips fire together when it jumps, and count as one occurrence.
            total += min(1, self.wall.count(wall_start, split))
            total += self.wall.count(max(wall_start, split), closes + change.new)
        return total

    def _wall_start(self, start: int, change: Change) -> int:
        """The earliest wall time that fires at `start` or later. This is the whole daylight saving rule."""
        if not self.fixed:
            return start + change.new
        # For a fixed time of day, search from the wall time just before the clock changed. So a skipped time still
        # fires, and a repeated time does not fire twice.
        stopped_at = change.at + change.old
        return stopped_at if start == change.at else max(stopped_at, start + change.new)


@dataclass(frozen=True, slots=True, eq=False)
class ZonedCron(Zoned):
    wall: WallTimes
    cron: Cron


@dataclass(frozen=True, slots=True, eq=False)
class OnOpenDays:
    """Another series, without its instants on a calendar's closed days."""

    series: "Series"
    zone: Zone
    calendar: OpenDays

    @property
    def key(self) -> Hashable:
        return self.series.key, self.zone.rules, self.calendar

    def first(self, start: int, end: int) -> int | None:
        end = min(end, start + _HORIZON)
        while (found := self.series.first(start, end)) is not None:
            is_open, _, start = self._day_around(found)
            if is_open:
                return found
        return None

    def last(self, start: int, end: int) -> int | None:
        start = max(start, end - _HORIZON)
        while (found := self.series.last(start, end)) is not None:
            is_open, end, _ = self._day_around(found)
            if is_open:
                return found
        return None

    def count(self, start: int, end: int) -> int:
        total = 0
        while (found := self.series.first(start, end)) is not None:
            is_open, _, start = self._day_around(found)
            total += self.series.count(found, min(start, end)) if is_open else 0
        return total

    def _day_around(self, t: int) -> tuple[bool, int, int]:
        """Whether the local day is open, and its bounds. A change of offset splits the day in two."""
        opens, closes, change = self.zone.stretch_at(t)
        day, time = divmod(t + change.new, DAY)
        return self.calendar.is_open(day), max(t - time, opens), min(t - time + DAY, closes)


Series = Listed | Interval | Zoned | OnOpenDays
