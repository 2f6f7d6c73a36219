"""Time zones, seen as stretches of constant offset.

A *wall* time is what the local clock shows, counted as if it were UTC: an instant plus the offset.
"""

import io
import pkgutil
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import groupby, repeat
from operator import itemgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tickwork.timing.durations import DAY, SECOND
from tickwork.timing.errors import TimingError, quoted
from tickwork.timing.instants import END_OF_TIME, date_of, format_clock, format_time, parse_time

# zoneinfo does not list a zone's offset changes, so we find them by sampling the offset, about a year at a time.
_BLOCK = 360 * DAY
# The interval between samples. Since 1970 no zone has changed its offset twice in this time, or by this much.
_PROBE = 2 * DAY


class Change(NamedTuple):
    """At the instant `at`, the offset goes from `old` to `new`."""

    at: int
    old: int
    new: int


class Stretch(NamedTuple):
    """From `start` up to `end`, the offset is `change.new`."""

    start: int
    end: int
    change: Change


@dataclass(frozen=True, slots=True, eq=False)
class Zone:
    name: str
    # Equal for two names of one zone, such as Asia/Calcutta and Asia/Kolkata.
    rules: bytes = field(repr=False)
    info: ZoneInfo = field(repr=False)

    @property
    def is_utc(self) -> bool:
        return self.rules == find_zone("UTC").rules

    def offset(self, t: int) -> int:
        local = datetime.fromtimestamp(min(max(t, 0), END_OF_TIME) // SECOND, self.info)
        return (local.utcoffset() or timedelta()) // timedelta(milliseconds=1)

    def offset_of_wall(self, wall: int) -> int:
        """The offset in force when the local clock shows `wall`. Refuses a time that it shows twice, or never."""
        before, after = self.offset(wall - DAY), self.offset(wall + DAY)
        fitting = {each for each in (before, after) if self.offset(wall - each) == each}
        if len(fitting) == 1:
            return fitting.pop()
        shown = f'"{date_of(wall)} {format_clock(wall)}"'
        if fitting:
            raise TimingError(
                f"{shown} comes twice in {self.name}, as the clocks go back; "
                f"write {format_time(wall - before)} for the first, or {format_time(wall - after)} for the second.",
                reason="time_repeated",
            )
        gap_ends = format_time(self.changes(wall - DAY, wall + DAY)[0].at)
        raise TimingError(
            f"{shown} does not exist in {self.name}, as the clocks go forward; the gap ends at {gap_ends}. "
            "Write that, or another time.",
            reason="time_skipped",
        )

    def clock_around(self, t: int) -> tuple[int, int]:
        """The first and last wall times that fire at `t`. They differ if daylight saving skips times at `t`."""
        shown = t + self.offset(t)
        return min(shown, t + self.offset(t - 1)), shown

    def format_local(self, t: int) -> str:
        moment = datetime.fromtimestamp(t // SECOND, self.info)
        fraction = f".{t % SECOND:03}" if t % SECOND else ""
        return f"{moment:%a %Y-%m-%d %H:%M}{f':{moment:%S}' if moment.second or fraction else ''}{fraction} {moment:%Z}"

    def parse_local(self, text: str, now: int) -> int:
        """A time with no offset is in this zone, and one with no date is today there."""
        today = f"{date_of(now + self.offset(now))} " if re.match(r"\s*\d\d?:", text) else ""
        return parse_time(today + text.strip(), self.offset_of_wall)

    def stretch_at(self, t: int) -> Stretch:
        for stretch in _stretches_of_block(self, t // _BLOCK):
            if t < stretch.end:
                break
        return stretch

    def stretches(self, start: int, end: int) -> Iterator[Stretch]:
        """The stretches that cover `start` up to `end`, cut to fit."""
        while start < end:
            stretch = self.stretch_at(start)
            yield Stretch(start, min(stretch.end, end), stretch.change)
            start = stretch.end

    def changes(self, start: int, end: int) -> list[Change]:
        return [change for begins, _, change in self.stretches(start, end) if change.at == begins]


@lru_cache(maxsize=8192)
def _stretches_of_block(zone: Zone, block: int) -> tuple[Stretch, ...]:
    start, end = block * _BLOCK, (block + 1) * _BLOCK
    # Begins early because an hour that repeats may straddle the edge of the block.
    offset = zone.offset(start - _PROBE)
    change = Change(start - _PROBE, offset, offset)
    stretches = []
    probes = range(start, end + 1, _PROBE)
    for _, alike in groupby(zip(_offsets(zone, probes), probes, strict=True), key=itemgetter(0)):
        _, probe = next(alike)
        if (offset := zone.offset(probe)) == change.new:
            continue
        at = _first_with_offset(zone, offset, range(probe - _PROBE, probe + 1, SECOND))
        if at > start:
            stretches.append(Stretch(start, at, change))
            start = at
        change = Change(at, change.new, offset)
    return (*stretches, Stretch(start, end, change))


def _offsets(zone: Zone, instants: range) -> Iterator[timedelta | None]:
    """Several times as fast as `Zone.offset` for each instant."""
    if instants[0] < 0 or instants[-1] > END_OF_TIME:
        return (timedelta(milliseconds=zone.offset(t)) for t in instants)
    seconds = range(instants.start // SECOND, instants[-1] // SECOND + 1, instants.step // SECOND)
    return map(zone.info.utcoffset, map(datetime.fromtimestamp, seconds, repeat(zone.info)))


def _first_with_offset(zone: Zone, offset: int, instants: range) -> int:
    return instants[bisect_left(instants, True, key=lambda t: zone.offset(t) == offset)]


def find_zone(text: str) -> Zone:
    name = _names().get(text.strip().lower())
    if name is None:
        raise TimingError(
            f'{quoted(text)} is not a time zone; expected an IANA name such as "Europe/Berlin" or "UTC".{_hint(text)}'
        )
    return _load(name)


@cache
def _names() -> dict[str, str]:
    # "Factory" is the database's placeholder for a zone that has not been set.
    return {name.lower(): name for name in _read("zones").decode().split() if name != "Factory"}


@cache
def _load(name: str) -> Zone:
    rules = _read(f"zoneinfo/{name}")
    return Zone(name, rules, ZoneInfo.from_file(io.BytesIO(rules), key=name))


def _read(path: str) -> bytes:
    # ZoneInfo(name) would prefer the system's copy, which is often stale and differs between machines.
    return pkgutil.get_data("tzdata", path) or b""


def _hint(text: str) -> str:
    from difflib import get_close_matches  # Only mistakes pay for this import.

    written = text.strip()[:60].lower().replace(" ", "_")
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-])0?([0-9]{1,2})(?::?00)?", written):
        fixed = _names().get(f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}")
        return f' For that offset all year, write "{fixed}": its sign is reversed.' if fixed else ""
    spellings = {lower.rpartition("/")[2]: name for lower, name in _names().items()} | _names()
    nearest = get_close_matches(written, spellings, n=1, cutoff=0.75)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""
