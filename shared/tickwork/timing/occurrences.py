"""A schedule's occurrences: its series, within its windows, and the jitter that delays each."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter

from tickwork.timing.instants import date_of
from tickwork.timing.series import Listed, Series
from tickwork.timing.windows import DateRange, Window
from tickwork.timing.zones import Zone

_OPENS, _CLOSES = itemgetter(0), itemgetter(1)


@dataclass(frozen=True, slots=True, eq=False)
class Timing:
    """Made by `build_timing`."""

    series: Series
    zone: Zone
    start_at: int | None
    end_at: int | None
    excluded: tuple[DateRange, ...]
    # The periods in which the schedule may fire, in order: from `start_at` to `end_at`, minus the excluded dates.
    windows: tuple[Window, ...]
    jitter: int
    plain: "Timing | None" = None
    """The same timing before its calendar was applied, if it has one."""

    @property
    def zone_name(self) -> str:
        return self.zone.name

    @property
    def never(self) -> bool:
        return isinstance(series := (self.plain or self).series, Listed) and not series.instants

    @property
    def once(self) -> bool:
        return isinstance(series := (self.plain or self).series, Listed) and bool(series.instants)

    def is_open(self, t: int) -> bool:
        """Whether `t` is within its bounds, and not excluded."""
        return any(opens <= t < closes for opens, closes in self.windows)

    # Cached, since schedules that are due together often share a timing and make identical calls.
    @lru_cache(maxsize=256)  # noqa: B019 - `build_timing` keeps the timings anyway
    def after(self, t: int) -> int | None:
        """The first occurrence strictly after `t`."""
        for opens, closes in self.windows[bisect_right(self.windows, t, key=_CLOSES) :]:
            found = self.series.first(max(opens, t + 1), closes)
            if found is not None:
                return found
        return None

    @lru_cache(maxsize=256)  # noqa: B019
    def latest(self, t: int) -> int | None:
        """The last occurrence at or before `t`."""
        for opens, closes in reversed(self.windows[: bisect_right(self.windows, t, key=_OPENS)]):
            found = self.series.last(opens, min(closes, t + 1))
            if found is not None:
                return found
        return None

    def count(self, first: int, last: int) -> int:
        """How many occurrences there are from `first` to `last`, both included."""
        return sum(
            self.series.count(max(opens, first), min(closes, last + 1))
            for opens, closes in self.windows
            if opens <= last and first < closes
        )

    def upcoming(self, after: int, count: int) -> list[int]:
        found: list[int] = []
        while len(found) < count and (following := self.after(after)) is not None:
            found.append(following)
            after = following
        return found

    def fire_time(self, schedule_id: str, occurrence: int) -> int:
        """The occurrence plus its jitter, capped before the next occurrence so that fire times keep their order."""
        if not self.jitter:
            return occurrence
        following = self.after(occurrence)
        longest = self.jitter if following is None else min(self.jitter, following - occurrence - 1)
        # Every process and every release must agree on this, which rules out hash() and random.
        digest = blake2b(f"{schedule_id}:{occurrence}".encode(errors="replace"), digest_size=8).digest()
        return occurrence + int.from_bytes(digest) % (longest + 1)

    def latest_fired(self, schedule_id: str, t: int) -> int | None:
        """The last occurrence whose fire time is at or before `t`."""
        occurrence = self.latest(t)
        if occurrence is None or self.fire_time(schedule_id, occurrence) <= t:
            return occurrence
        return self.latest(occurrence - 1)

    def same_occurrences(self, other: "Timing") -> bool:
        """Whether the two differ only in spelling or jitter."""
        return self.series.key == other.series.key and self.windows == other.windows

    def local_date(self, t: int) -> date:
        return date_of(t + self.zone.offset(t))
