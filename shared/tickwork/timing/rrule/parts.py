"""The parts of an RRULE line, checked, with what it leaves out taken from DTSTART."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tickwork.timing.durations import DAY, HOUR, MINUTE, SECOND
from tickwork.timing.errors import TimingError, quoted
from tickwork.timing.instants import date_of
from tickwork.timing.rrule.lines import EXAMPLE, Stamp, read_stamp

_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
# Each is about 40 years, which keeps the next period within the search of `series.py`.
_LONGEST_INTERVAL = {"DAILY": 14_600, "WEEKLY": 2080, "MONTHLY": 480, "YEARLY": 40}
_MAX_COUNTED = 100_000
_MAX_TIMES_A_DAY = 1440
_RANGES = {
    "BYSECOND": (0, 59),
    "BYMINUTE": (0, 59),
    "BYHOUR": (0, 23),
    "BYMONTHDAY": (-31, 31),
    "BYYEARDAY": (-366, 366),
    "BYWEEKNO": (-53, 53),
    "BYMONTH": (1, 12),
    "BYSETPOS": (-366, 366),
}
_NAMES = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST", "BYDAY", *_RANGES)
_ONLY_WITH = {"BYWEEKNO": ("YEARLY",), "BYYEARDAY": ("YEARLY",), "BYMONTHDAY": ("DAILY", "MONTHLY", "YEARLY")}
_NUMBER = re.compile(r"[+-]?[0-9]{1,9}")
_WEEKDAY = re.compile(rf"([+-]?[0-9]{{1,2}})?({'|'.join(_WEEKDAYS)})")


class Weekday(NamedTuple):
    number: int
    """0 is Monday."""
    nth: int = 0
    """0 means every such weekday."""


class Days(NamedTuple):
    """The BY* parts that select days. A day must match every part that is not empty."""

    months: tuple[int, ...]
    weeks: tuple[int, ...]
    of_year: tuple[int, ...]
    of_month: tuple[int, ...]
    of_week: tuple[Weekday, ...]
    nth_of_month: bool
    """Whether a weekday's `nth` counts in its month, rather than its year."""
    week_start: int


@dataclass(frozen=True, slots=True)
class Rule:
    start: int
    frequency: str
    interval: int
    days: Days
    times: tuple[int, ...]
    positions: tuple[int, ...]
    count: int | None
    until: Stamp | None


def parse_rule(line: str, start: int) -> Rule:
    parts = _split(line)
    frequency = _frequency(parts)
    interval = _number("INTERVAL", parts.get("INTERVAL", "1"), 1, _LONGEST_INTERVAL[frequency])
    days, times, positions = _days(parts, frequency, start), _times(parts, start), _numbers(parts, "BYSETPOS")
    if "COUNT" in parts and "UNTIL" in parts:
        raise TimingError("COUNT and UNTIL came together; expected at most one of the two.")
    count = _number("COUNT", parts["COUNT"], 1, _MAX_COUNTED) if "COUNT" in parts else None
    until = read_stamp("UNTIL", parts["UNTIL"]) if "UNTIL" in parts else None
    return Rule(start, frequency, interval, days, times, positions, count, until)


def _split(line: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for part in filter(None, line.upper().split(";")):
        name, _, value = part.partition("=")
        if name not in _NAMES:
            raise TimingError(f"{quoted(name)} is not supported in an RRULE; expected {', '.join(_NAMES)}.")
        if name in parts:
            raise TimingError(f"{name} comes twice; expected it once. Separate several values with commas.")
        parts[name] = value
    return parts


def _frequency(parts: dict[str, str]) -> str:
    if (frequency := parts.get("FREQ")) is None:
        raise TimingError(f"The rule has no FREQ; expected one, as in {EXAMPLE}.")
    expected = "expected DAILY, WEEKLY, MONTHLY or YEARLY."
    if frequency in ("HOURLY", "MINUTELY", "SECONDLY"):
        raise TimingError(f'FREQ={frequency} is not supported; {expected} Use BYHOUR, "cron" or "interval".')
    if frequency not in _LONGEST_INTERVAL:
        raise TimingError(f"FREQ {quoted(frequency)} is not a frequency; {expected}")
    for name, allowed in _ONLY_WITH.items():
        if name in parts and frequency not in allowed:
            raise TimingError(f"{name} does not go with FREQ={frequency}; expected {' or '.join(allowed)}.")
    return frequency


def _days(parts: dict[str, str], frequency: str, start: int) -> Days:
    months, weeks, of_year, of_month = (
        _numbers(parts, name) for name in ("BYMONTH", "BYWEEKNO", "BYYEARDAY", "BYMONTHDAY")
    )
    nth_of_month = frequency == "MONTHLY" or bool(months)
    highest = 0 if weeks or frequency in ("DAILY", "WEEKLY") else 5 if nth_of_month else 53
    of_week = {_weekday(text, highest) for text in parts["BYDAY"].split(",")} if "BYDAY" in parts else set()
    if not (of_year or of_month or of_week):
        first = date_of(start)
        if weeks:  # Libraries disagree on whether this means one day of the week or all seven.
            raise TimingError('BYWEEKNO does not say which days of the week; add them, as in "BYDAY=MO".')
        if frequency == "WEEKLY":
            of_week = {Weekday(first.weekday())}
        elif frequency != "DAILY":
            of_month = (first.day,)
            months = months or ((first.month,) if frequency == "YEARLY" else ())
    if (week_start := parts.get("WKST", "MO")) not in _WEEKDAYS:
        raise TimingError(f"WKST {quoted(week_start)} is not a weekday; expected one of {', '.join(_WEEKDAYS)}.")
    return Days(months, weeks, of_year, of_month, tuple(sorted(of_week)), nth_of_month, _WEEKDAYS.index(week_start))


def _weekday(text: str, highest: int) -> Weekday:
    if (match := _WEEKDAY.fullmatch(text)) is None:
        raise TimingError(f"BYDAY {quoted(text)} is not a weekday; expected {', '.join(_WEEKDAYS)}, or such as -1FR.")
    if match[1] and not highest:
        raise TimingError(
            f"BYDAY {quoted(text)} has a number; expected one only with MONTHLY, or YEARLY without BYWEEKNO."
        )
    return Weekday(_WEEKDAYS.index(match[2]), _number("BYDAY", match[1], -highest, highest) if match[1] else 0)


def _times(parts: dict[str, str], start: int) -> tuple[int, ...]:
    hours = [hour * HOUR for hour in _numbers(parts, "BYHOUR")] or [start % DAY - start % HOUR]
    minutes = [minute * MINUTE for minute in _numbers(parts, "BYMINUTE")] or [start % HOUR - start % MINUTE]
    seconds = [second * SECOND for second in _numbers(parts, "BYSECOND")] or [start % MINUTE]
    if (total := len(hours) * len(minutes) * len(seconds)) > _MAX_TIMES_A_DAY:
        raise TimingError(
            f"BYHOUR, BYMINUTE and BYSECOND name {total} times a day; expected at most {_MAX_TIMES_A_DAY}. "
            'Use "interval".'
        )
    return tuple(hour + minute + second for hour in hours for minute in minutes for second in seconds)


def _numbers(parts: dict[str, str], name: str) -> tuple[int, ...]:
    texts = parts[name].split(",") if name in parts else []
    return tuple(sorted({_number(name, text, *_RANGES[name]) for text in texts}))


def _number(name: str, text: str, lowest: int, highest: int) -> int:
    if _NUMBER.fullmatch(text) and lowest <= int(text) <= highest and (int(text) or not lowest):
        return int(text)
    expected = f"1 to {highest}, or -1 to {lowest} from the end" if lowest < 0 else f"{lowest} to {highest}"
    raise TimingError(f"{name} cannot be {quoted(text)}; expected a whole number from {expected}.")
