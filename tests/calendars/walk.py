"""A day-by-day account of calendars, which shares no code with Tickwork."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple

NAMES = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
ONE_DAY = timedelta(1)


def dates(first, last):
    return [first + timedelta(number) for number in range((last - first).days + 1)]


def millis(moment):
    return int(moment.timestamp()) * 1000


def local(instant, zone):
    return datetime.fromtimestamp(instant // 1000, zone)


class Days(NamedTuple):
    weekend: tuple = ("SAT", "SUN")
    closed: frozenset = frozenset()
    open: frozenset = frozenset()

    def is_open(self, day):
        return day in self.open or not (day in self.closed or NAMES[day.weekday()] in self.weekend)

    def nearest(self, day, step):
        while not self.is_open(day):
            day += step
        return day

    def rolled(self, day, roll):
        following = self.nearest(day, ONE_DAY)
        stays = (following.year, following.month) == (day.year, day.month)
        return following if roll == "next" or (roll == "next_in_month" and stays) else self.nearest(day, -ONE_DAY)

    def landings(self, named, roll=None, business_days=None):
        """The day on which each origin lands, given the days that the cron names."""
        if roll == "skip":
            return {day: day for day in named if self.is_open(day)}
        if roll:
            return {day: self.rolled(day, roll) for day in named}
        found = {}
        for first in {day.replace(day=1) for day in named}:
            opened = [day for day in dates(first, first + 30 * ONE_DAY) if day.month == first.month]
            opened = list(filter(self.is_open, opened))
            for place, day in enumerate(opened):
                for number in {place + 1, place - len(opened)} & set(business_days):
                    if day in named:
                        found[first, number] = day
        return found

    def body(self):
        listed = {name: sorted(map(date.isoformat, getattr(self, name))) for name in ("closed", "open")}
        return {"weekend": list(self.weekend), **listed}


@cache
def instants(day, clock, zone, fixed=True):
    """A fixed time fires once, as the clock jumps if it is skipped. A rhythm fires whenever the clock shows it."""
    wall = datetime.combine(day, time(*clock))
    readings = sorted({wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)})
    shown = [each for each in readings if each.astimezone(zone).replace(tzinfo=None) == wall]
    if shown or not fixed:
        return tuple(map(millis, shown[:1] if fixed else shown))
    moment = readings[0]
    while moment.astimezone(zone).replace(tzinfo=None) < wall:
        moment += timedelta(minutes=1)
    return (millis(moment),)
