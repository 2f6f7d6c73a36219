"""App Engine's schedules in words, such as `1st monday of month 09:00`. Importers and cron's errors both use this."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tickwork.timing.cron.fields import MONTH_NAMES, WEEKDAY_NAMES
from tickwork.timing.durations import MINUTE, guess_duration
from tickwork.timing.errors import TimingError, quoted

MINUTES_A_DAY = 24 * 60
_CLOCK = r"[0-9]{1,2}:[0-9]{2}"
_INTERVAL = re.compile(
    r"every (?!day$)(?P<count>[0-9.]+ ?)?(?P<unit>[a-z]+)"
    rf"(?: (?P<synchronized>synchronized)| from (?P<first>{_CLOCK}) to (?P<last>{_CLOCK}))?"
)
_DAYS = re.compile(
    r"(?:(?P<dates>[0-9,]+)|(?P<weeks>[a-z0-9,]+) (?P<weekdays>[a-z,]+))"
    rf"(?: of (?P<months>[a-z,]+))?(?: (?:at )?(?P<clock>{_CLOCK}))?"
)
_ORDINALS = ("1st first", "2nd second", "3rd third", "4th fourth", "5th fifth")
_WEEKS = {word: f"#{number}" for number, words in enumerate(_ORDINALS, 1) for word in words.split()} | {"every": ""}
_WEEKDAYS = {word.lower(): name[:3].upper() for name in WEEKDAY_NAMES for word in (name, name[:3])}
_MONTHS = {word.lower(): name[:3].upper() for name in MONTH_NAMES for word in (name, name[:3])}


def parse_app_engine(text: str) -> int | range | str | None:
    """None if the text is not in this grammar. Raises TimingError if it is, but has no certain meaning.

    - `every 10 minutes` gives the interval, in milliseconds.
    - `every 2 hours from 22:00 to 02:00` gives the minutes after midnight, which may run into the next day.
    - `every monday 09:00` gives a cron expression.
    """
    text = re.sub(r" ?, ?", ",", " ".join(text.lower().split()))
    if (words := _INTERVAL.fullmatch(text)) and (step := fixed_duration(f"{words['count'] or 1}{words['unit']}")):
        return _minutes(words, step) if words["synchronized"] or words["first"] else step
    return _days_cron(words) if (words := _DAYS.fullmatch(text)) else None


def fixed_duration(text: str) -> int:
    """0 for months and years, whose length varies, and for "M", which may be months or minutes."""
    return 0 if re.search(r"[0-9]M\b|(?i:mo|[0-9 ]y)", text) else guess_duration(text)


def daily_crons(minutes: Iterable[int], *, star_steps: bool = False) -> list[str]:
    """One expression for each group of hours that have the same minutes. `star_steps` writes `0-55/5` as `*/5`."""
    by_hour, by_minutes = defaultdict(list), defaultdict(list)
    for each in sorted(minute % MINUTES_A_DAY for minute in minutes):
        by_hour[each // 60].append(each % 60)
    for hour, in_hour in by_hour.items():
        by_minutes[_field(in_hour, 60, star_steps)].append(hour)
    return [f"{field} {_field(hours, 24, star_steps)} * * *" for field, hours in by_minutes.items()]


def _field(values: list[int], size: int, star_steps: bool) -> str:
    first, last = values[0], values[-1]
    if len(values) < 3 or values != list(range(first, last + 1, step := values[1] - first)):
        return ",".join(map(str, values))
    span = "*" if first == 0 and last + step == size and (star_steps or step == 1) else f"{first}-{last}"
    return span if step == 1 else f"{span}/{step}"


def _minutes(words: re.Match[str], interval: int) -> range:
    step, seconds = divmod(interval, MINUTE)
    if seconds:
        raise TimingError("its interval is not a whole number of minutes")
    if words["synchronized"] and MINUTES_A_DAY % step:
        raise TimingError('"synchronized" needs an interval that divides 24 hours')
    first = _minute_of(words["first"] or "00:00")
    if not (span := (_minute_of(words["last"] or "23:59") - first) % MINUTES_A_DAY):
        raise TimingError('its range ends where it starts, which may mean once or all day; for all day, end at "23:59"')
    return range(first, first + span + 1, step)


def _minute_of(clock: str) -> int:
    hour, minute = map(int, clock.split(":"))
    if hour > 23 or minute > 59:
        raise TimingError(f"{clock} is not a time of day")
    return hour * 60 + minute


def _days_cron(words: re.Match[str]) -> str:
    hour, minute = divmod(_minute_of(words["clock"] or "00:00"), 60)
    months = "*" if words["months"] in (None, "month") else ",".join(_look_up(words["months"], _MONTHS, "a month"))
    if words["dates"]:
        if not words["months"]:
            raise TimingError('its days need "of month", or the names of months')
        return f"{minute} {hour} {words['dates']} {months} *"
    weeks = _look_up(words["weeks"], _WEEKS, '"every", or one of 1st to 5th')
    if weeks == [""] and words["weekdays"] in ("day", "weekday"):
        return f"{minute} {hour} * {months} {'*' if words['weekdays'] == 'day' else 'MON-FRI'}"
    if words["weekdays"] == "day":
        raise TimingError('"1st day" may mean a date or a whole week; for a date, write "1 of month"')
    weekdays = _look_up(words["weekdays"], _WEEKDAYS, "the name of a day")
    return f"{minute} {hour} * {months} {','.join(day + week for day in weekdays for week in weeks)}"


def _look_up(words: str, meanings: Mapping[str, str], expected: str) -> list[str]:
    if unknown := [word for word in words.split(",") if word not in meanings]:
        raise TimingError(f"its schedule has {quoted(unknown[0])} in place of {expected}")
    return list(dict.fromkeys(meanings[word] for word in words.split(",")))
