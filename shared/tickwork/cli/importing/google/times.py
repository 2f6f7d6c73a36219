"""The schedules of Cloud Scheduler and App Engine: cron, or words such as `1st monday of month 09:00`."""

import calendar
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from tickwork.cli.importing.five_fields import five_fields, has_both_days
from tickwork.cli.importing.result import Form, LeftOut
from tickwork.model.text.jsontext import shown
from tickwork.timing import DAY, MINUTE, build_timing, format_duration
from tickwork.timing.zones import Zone, find_zone

_MINUTES_A_DAY = 24 * 60
_CLOCK = r"[0-9]{1,2}:[0-9]{2}"
_INTERVAL = re.compile(
    r"every (?P<count>[0-9]{1,6}) ?(?P<unit>minute|min|hour)s?"
    rf"(?: (?P<synchronized>synchronized)| from (?P<first>{_CLOCK}) to (?P<last>{_CLOCK}))?"
)
_DAYS = re.compile(
    r"(?:(?P<dates>[0-9,]+)|(?P<weeks>[a-z0-9,]+) (?P<weekdays>[a-z,]+))"
    rf"(?: of (?P<months>[a-z,]+))?(?: (?P<clock>{_CLOCK}))?"
)
_ORDINALS = ("1st first", "2nd second", "3rd third", "4th fourth", "5th fifth")
_WEEKS = {word: f"#{number}" for number, words in enumerate(_ORDINALS, 1) for word in words.split()} | {"every": ""}


def _names(full: Iterable[str]) -> dict[str, str]:
    return {word.lower(): name[:3].upper() for name in full if name for word in (name, name[:3])}


_WEEKDAYS, _MONTHS = _names(calendar.day_name), _names(calendar.month_name)


class Times(NamedTuple):
    schedules: list[Form]
    changes: list[str]


def google_times(text: str, timezone: str, *, next_at: str | None = None) -> Times:
    """`next_at` is when the source would next fire, if it says so."""
    zone = find_zone(timezone.strip() or "UTC")
    words = re.sub(r" ?, ?", ",", " ".join(text.lower().split()))
    if not words:
        raise LeftOut("it has no schedule")
    if interval := _INTERVAL.fullmatch(words):
        return _interval(interval, zone, next_at)
    if days := _DAYS.fullmatch(words):
        return _on_the_clock([_days_cron(days)], zone)
    if not re.match(r"[0-9*][0-9*/,-]* [0-9*]", words):
        raise LeftOut(f'its schedule {shown(text)} is neither cron nor words such as "every monday 09:00"')
    times = _on_the_clock([" ".join(fields := five_fields(text))], zone)
    if has_both_days(fields):
        times.changes.append("it has days of the month and weekdays, and fires on either; check that the source did")
    return times


def _interval(words: re.Match[str], zone: Zone, next_at: str | None) -> Times:
    if not (step := int(words["count"]) * (60 if words["unit"] == "hour" else 1)):
        raise LeftOut("its interval is zero")
    if not words["synchronized"] and not words["first"]:
        length = format_duration(step * MINUTE)
        change = (
            f"it starts every {length}, counted from {next_at or '1970-01-01T00:00:00Z'}, where the source waited "
            f"{length} after each run's end; so it fires at other instants"
        )
        return Times([{"interval": length} | ({"start_at": next_at} if next_at else {})], [change])
    if words["synchronized"] and _MINUTES_A_DAY % step:
        raise LeftOut('"synchronized" needs an interval that divides 24 hours')
    first = _minute_of(words["first"] or "00:00")
    span = (_minute_of(words["last"] or "23:59") - first) % _MINUTES_A_DAY
    if not span:
        raise LeftOut('its range ends where it starts, which may mean once or all day; for all day, end at "23:59"')
    crons = _daily_crons([(first + offset) % _MINUTES_A_DAY for offset in range(0, span + 1, step)])
    # Google counts elapsed time from the range's start, so a change anywhere in the range moves the times after it.
    whole_range = _daily_crons([(first + offset) % _MINUTES_A_DAY for offset in range(span + 1)])
    keeps_step = 60 % step == 0 and span + step >= _MINUTES_A_DAY
    return _on_the_clock(crons, zone, exposed=[] if keeps_step else whole_range)


def _minute_of(clock: str) -> int:
    hour, minute = map(int, clock.split(":"))
    if hour > 23 or minute > 59:
        raise LeftOut(f"{clock} is not a time of day")
    return hour * 60 + minute


def _daily_crons(minutes_of_day: list[int]) -> list[str]:
    """Hours that have the same minutes share an expression."""
    by_hour, by_minutes = defaultdict(list), defaultdict(list)
    for each in sorted(minutes_of_day):
        by_hour[each // 60].append(each % 60)
    for hour, minutes in by_hour.items():
        by_minutes[_field(minutes, 60)].append(hour)
    return [f"{minutes} {_field(hours, 24)} * * *" for minutes, hours in by_minutes.items()]


def _field(values: list[int], size: int) -> str:
    first, last = values[0], values[-1]
    if len(values) == size:
        return "*"
    if len(values) > 2 and values == list(range(first, last + 1, step := values[1] - first)):
        return f"{first}-{last}" + (f"/{step}" if step > 1 else "")
    return ",".join(map(str, values))


def _days_cron(words: re.Match[str]) -> str:
    hour, minute = divmod(_minute_of(words["clock"] or "00:00"), 60)
    months = "*" if words["months"] in (None, "month") else ",".join(_looked_up(words["months"], _MONTHS, "a month"))
    if words["dates"]:
        if not words["months"]:
            raise LeftOut('its days need "of month", or the names of months')
        return f"{minute} {hour} {words['dates']} {months} *"
    weeks = _looked_up(words["weeks"], _WEEKS, '"every", or one of 1st to 5th')
    if words["weekdays"] == "day":
        if weeks != [""]:
            raise LeftOut('"1st day" may mean a date or a whole week; for a date, write "1 of month"')
        return f"{minute} {hour} * {months} *"
    weekdays = _looked_up(words["weekdays"], _WEEKDAYS, "a weekday")
    return f"{minute} {hour} * {months} {','.join(day + week for day in weekdays for week in weeks)}"


def _looked_up(words: str, meanings: Mapping[str, str], expected: str) -> list[str]:
    if unknown := [word for word in words.split(",") if word not in meanings]:
        raise LeftOut(f"its schedule has {shown(unknown[0])} in place of {expected}")
    return list(dict.fromkeys(meanings[word] for word in words.split(",")))


def _on_the_clock(crons: list[str], zone: Zone, exposed: list[str] | None = None) -> Times:
    shared: Form = {} if zone.is_utc else {"timezone": zone.name}
    if len(crons) > 1:
        shared["overlap_scope"] = "workflow"
    times = Times([{"cron": cron} | shared for cron in crons], [])
    if any(_meets_a_clock_change(cron, zone) for cron in (crons if exposed is None else exposed)):
        times.changes.append(
            f"on a day when the clocks change in {zone.name}, it may fire at other instants than the source; "
            "`tickwork preview` shows Tickwork's"
        )
    return times


@lru_cache(maxsize=1024)
def _meets_a_clock_change(cron: str, zone: Zone) -> bool:
    """Whether it names a local time that is skipped or repeated. Within twelve years, a date falls on each weekday."""
    on_the_wall, now = build_timing(cron=cron), time.time_ns() // 1_000_000
    for at, *offsets in zone.changes(now, now + 12 * 366 * DAY):
        if any(each < at + max(offsets) for each in on_the_wall.upcoming(at + min(offsets) - 1, 1)):
            return True
    return False
