"""From a rule's text to its series of instants."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from tickwork.timing.durations import DAY
from tickwork.timing.errors import TimingError
from tickwork.timing.instants import END_OF_TIME, date_of
from tickwork.timing.rrule.expanding import expand, year_of
from tickwork.timing.rrule.lines import Stamp, read_lines
from tickwork.timing.rrule.parts import Rule, parse_rule
from tickwork.timing.rrule.wall import RuleWall
from tickwork.timing.series import Zoned
from tickwork.timing.zones import Zone

_YEARS_COUNTED = 300
"""A rule whose COUNT would last more years than this ends after this many."""
_YEARS_SEARCHED = 50


@dataclass(frozen=True, slots=True, eq=False)
class ZonedRule(Zoned):
    wall: RuleWall
    exdates: int
    has_own_start: bool

    # Searches have a limited horizon, so clamp them to the rule's own range. Zone offsets are under a day.
    def first(self, start: int, end: int) -> int | None:
        return Zoned.first(self, max(start, self.wall.rule.start - DAY), min(end, self.wall.end + 2 * DAY))

    def last(self, start: int, end: int) -> int | None:
        return Zoned.last(self, max(start, self.wall.rule.start - DAY), min(end, self.wall.end + 2 * DAY))


def rule_zone(text: str, zone: Zone | None) -> Zone | None:
    """The schedule's zone, or else the one that DTSTART names."""
    start = read_lines(text).start
    named = start.zone if start else None
    if zone and named and zone.rules != named.rules:
        raise TimingError(
            f'DTSTART is in {named.name}, but "timezone" is {zone.name}; expected one zone. '
            f'Remove "timezone", or give DTSTART in the local time of {zone.name}, with no TZID or Z.'
        )
    return zone or named


def rule_series(text: str, zone: Zone, start_at: int | None) -> ZonedRule:
    line, start, excluded = read_lines(text)
    if start:
        rule = parse_rule(line, start.wall)
    else:
        rule = parse_rule(line, (start_at or 0) + zone.offset(start_at or 0))
        if start_at is None:
            raise TimingError(
                'The rule has no start to count from; set "start_at", or add a line such as "DTSTART:20270106T090000".'
            )
    days_off = frozenset(stamp.wall // DAY for stamp in excluded if stamp.is_date)
    times_off = frozenset(wall for stamp in excluded if not stamp.is_date for wall in _walls(stamp, zone))
    wall = RuleWall(rule, min(_end(rule, zone), END_OF_TIME), days_off, times_off)
    if wall.first(rule.start, rule.start + _YEARS_SEARCHED * 366 * DAY) is None:
        cause = "before its UNTIL" if rule.until else f"within {_YEARS_SEARCHED} years"
        raise TimingError(
            f"From its start on {date_of(rule.start)}, no time matches the rule {cause}"
            f"{' outside its EXDATEs' if excluded else ''}, so it would never fire."
        )
    return ZonedRule(zone, wall, fixed=True, exdates=len(set(excluded)), has_own_start=start is not None)


def _end(rule: Rule, zone: Zone) -> int:
    """The last wall time that may fire."""
    if rule.count:
        return _last_counted(rule, rule.count)
    if rule.until is None:
        return END_OF_TIME
    wall, in_utc, is_date = rule.until
    if not in_utc or not 0 <= wall < END_OF_TIME:
        return wall + DAY - 1 if is_date else wall
    # If UNTIL is in the second pass of a repeated hour, all of the first pass is included.
    change = zone.stretch_at(wall).change
    return max(wall + change.new, change.at + change.old - 1)


def _last_counted(rule: Rule, left: int) -> int:
    """The wall time of the last counted occurrence. Times removed by EXDATE still count, as RFC 5545 requires."""
    last, first_year = rule.start, year_of(rule.start // DAY)
    for year in range(first_year, min(first_year + _YEARS_COUNTED, year_of(END_OF_TIME // DAY))):
        for day, times in expand(rule, year):
            if counted := times[bisect_left(times, rule.start - day * DAY) :][:left]:
                last, left = day * DAY + counted[-1], left - len(counted)
                if not left:
                    return last
    return last


def _walls(stamp: Stamp, zone: Zone) -> Iterator[int]:
    """The wall times in `zone` that an EXDATE stands for."""
    if stamp.zone is None or stamp.zone.rules == zone.rules:
        yield stamp.wall
        return
    t = stamp.wall - stamp.zone.offset(stamp.wall - stamp.zone.offset(stamp.wall))
    yield t + zone.offset(t)
    # The RFC reads a time that the clock skips by the offset before the gap.
    before = zone.offset(t - DAY)
    if before < zone.offset(t) and zone.offset(t + before - zone.offset(t)) == before:
        yield t + before
