"""Expands a rule into days and times, one year at a time, ignoring its start, end and EXDATEs.

dateutil iterates from DTSTART, and never stops on a rule that matches nothing. So dateutil is asked only which days of
one year match. INTERVAL and BYSETPOS are then applied arithmetically, from the number of each day's period.
"""

from calendar import isleap
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from itertools import groupby

from tickwork.timing.durations import DAY
from tickwork.timing.instants import date_of, midnight_of
from tickwork.timing.rrule.parts import Days, Rule

_LAST_YEAR = 9998
_WEEKDAY_OF_DAY_0 = 3

# A year's first weekday, and which of the previous, this and the next year are leap years, since weeks span years.
_Shape = tuple[int, bool, bool, bool]


def year_of(day: int) -> int:
    return date_of(day * DAY).year


def expand(rule: Rule, year: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each day of the year that has times, in order, with those times."""
    days = _matching(rule.days, year)
    if rule.positions and rule.frequency == "WEEKLY":
        days = [*_matching(rule.days, year - 1)[-6:], *days, *_matching(rule.days, year + 1)[:6]]
    first, this_year = _period(rule, rule.start // DAY), range(_new_year(year), _new_year(year + 1))
    chosen: dict[int, dict[int, tuple[int, ...]]] = {}
    for period, grouped in groupby(days, lambda day: _period(rule, day)):
        if (period - first) % rule.interval == 0:
            members = list(grouped)
            if (size := len(members)) not in chosen:
                chosen[size] = _chosen(rule, size)
            yield from ((members[place], times) for place, times in chosen[size].items() if members[place] in this_year)


def _period(rule: Rule, day: int) -> int:
    if rule.frequency == "DAILY":
        return day
    if rule.frequency == "WEEKLY":
        return (day + _WEEKDAY_OF_DAY_0 - rule.days.week_start) // 7
    when = date_of(day * DAY)
    return when.year if rule.frequency == "YEARLY" else when.year * 12 + when.month


def _chosen(rule: Rule, size: int) -> dict[int, tuple[int, ...]]:
    """The times that BYSETPOS keeps in a period with this many matching days, by the day's place among them."""
    if not rule.positions:
        return dict.fromkeys(range(size), rule.times)
    total, found = size * len(rule.times), defaultdict(list)
    for index in sorted({(each - (each > 0)) % total for each in rule.positions if abs(each) <= total}):
        place, nth = divmod(index, len(rule.times))
        found[place].append(rule.times[nth])
    return {place: tuple(times) for place, times in found.items()}


def _matching(days: Days, year: int) -> list[int]:
    if year > _LAST_YEAR:
        return []
    new_year = _new_year(year)
    return [new_year + day for day in _matching_in(days, _year_like()[_shape(year)])]


@lru_cache(maxsize=4096)
def _matching_in(days: Days, year: int) -> tuple[int, ...]:
    """The matching days of the year, as offsets from 1 January."""
    from dateutil import rrule  # Slow to import, so a cold start pays only if a schedule has a rule.

    # Given "MO,1FR", dateutil wants days that are both. So it is asked about each kind separately.
    plain = [rrule.weekday(number) for number, nth in days.of_week if not nth]
    numbered = [rrule.weekday(number, nth) for number, nth in days.of_week if nth]
    new_year, found = datetime.combine(date(year, 1, 1), time()), set[int]()
    for weekdays in filter(None, (plain, numbered)) if days.of_week else [list(rrule.weekdays)]:
        one_year = rrule.rrule(
            rrule.YEARLY,
            new_year,
            interval=_LAST_YEAR,  # The next period is past the end of the calendar, so it stops.
            bymonth=days.months or (range(1, 13) if days.nth_of_month else None),
            byyearday=days.of_year or None,
            bymonthday=days.of_month or None,
            byweekday=weekdays,
        )
        found.update((each - new_year).days for each in one_year if _in_weeks(days, each.date()))
    return tuple(sorted(found))


def _in_weeks(days: Days, day: date) -> bool:
    """dateutil misnumbers weeks around New Year: it puts 1 January 2022 in week 53 of a year that had 52."""
    if not days.weeks:
        return True
    middle = day + timedelta(3 - (day.weekday() - days.week_start) % 7)
    before, after = (middle - date(middle.year, 1, 1)).days, (date(middle.year, 12, 31) - middle).days
    return before // 7 + 1 in days.weeks or -(after // 7) - 1 in days.weeks


def _new_year(year: int) -> int:
    return midnight_of(date(year, 1, 1)) // DAY if year <= date.max.year else _new_year(year - 1) + 365


def _shape(year: int) -> _Shape:
    return _new_year(year) % 7, isleap(year - 1), isleap(year), isleap(year + 1)


@cache
def _year_like() -> dict[_Shape, int]:
    """A sample year for each shape. The calendar repeats every 400 years, so those include every shape."""
    return {_shape(year): year for year in range(2000, 2400)}
