"""Which days a calendar closes, and why. A day is its number, counted from 1970-01-01."""

from calendar import isleap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from tickwork.timing.calendars.holiday_lists import holidays_in, weekend_in
from tickwork.timing.durations import DAY
from tickwork.timing.instants import END_OF_TIME, date_of, midnight_of
from tickwork.timing.windows import DateRange

WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
USUAL_WEEKEND = ("SAT", "SUN")
WEEKEND, CLOSED = "Weekend", "Closed"


@dataclass(frozen=True, slots=True, eq=False)
class OpenDays:
    name: str
    weekend: tuple[str, ...] | None
    """None means the usual weekend of the countries in `holidays`."""
    holidays: tuple[str, ...]
    closed: tuple[DateRange, ...]
    open: tuple[DateRange, ...]

    def why_closed(self, day: int) -> str | None:
        """A holiday's name, `WEEKEND` or `CLOSED`. None for an open day."""
        return _closed_in(self, date_of(day * DAY).year).get(day) if day <= END_OF_TIME // DAY else CLOSED

    def is_open(self, day: int) -> bool:
        return self.why_closed(day) is None

    def weekend_from(self, today: date) -> tuple[str, ...]:
        """The days of the week that are its weekend, in the week that begins today."""
        if self.weekend is not None or not self.holidays:
            return USUAL_WEEKEND if self.weekend is None else self.weekend
        week = [today + timedelta(each) for each in range(7)]
        found = {day.weekday() for day in week for code in self.holidays if day in weekend_in(code, day.year).days}
        return tuple(WEEKDAYS[each] for each in sorted(found))


EVERY_DAY = OpenDays("", (), (), (), ())
"""The days of a schedule that has no calendar."""


def day_of(when: date) -> int:
    return midnight_of(when) // DAY


@lru_cache(maxsize=1024)
def _closed_in(calendar: OpenDays, year: int) -> Mapping[int, str]:
    first = date(year, 1, 1)
    days = range(day_of(first), day_of(first) + 365 + isleap(year))

    def listed(ranges: tuple[DateRange, ...]) -> set[int]:
        found, done = set[int](), days.start
        for start, end in ranges:  # In order, so ranges that overlap cost nothing more.
            if start.year <= year <= end.year:
                found.update(span := range(max(day_of(start), done), min(day_of(end) + 1, days.stop)))
                done = max(done, span.stop)
        return found

    closed = dict.fromkeys(listed(calendar.closed), CLOSED)
    if calendar.weekend is None and calendar.holidays:
        for resting, worked in (weekend_in(code, year) for code in calendar.holidays):
            closed |= dict.fromkeys(map(day_of, resting - worked), WEEKEND)
    else:
        weekend = calendar.weekend_from(first)
        closed |= {day: WEEKEND for day in days if WEEKDAYS[(first.weekday() + day - days.start) % 7] in weekend}
    for code in reversed(calendar.holidays):
        closed |= {day_of(when): name for when, name in holidays_in(code, year).items()}
    for day in listed(calendar.open):
        closed.pop(day, None)
    return closed
