"""Parses a cron expression into sets of values. Syntax that other crons read in conflicting ways is refused."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from tickwork.timing.cron.fields import (
    DAYS,
    HOURS,
    MINUTES,
    MONTHS,
    WEEKDAY_NAMES,
    WEEKDAYS,
    Field,
    Item,
    parse_item,
    parse_value,
)
from tickwork.timing.english import plural
from tickwork.timing.errors import TimingError, quoted

# Stands for "L": the last day of the month, or the last such weekday in it.
LAST = -1

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_NTH_WEEKDAY = re.compile(r"([0-9]+|[A-Za-z]+)(?:#([1-5])|[Ll])")
_ANY = ("*", "?")


@dataclass(frozen=True, slots=True)
class Days:
    """A day matches when it is in any of these. With all three empty, every day does."""

    of_month: frozenset[int] = frozenset()
    of_week: frozenset[int] = frozenset()
    # Pairs of a weekday and its number within the month.
    nth: frozenset[tuple[int, int]] = frozenset()

    @property
    def all(self) -> bool:
        return not (self.of_month or self.of_week or self.nth)


@dataclass(frozen=True, slots=True)
class Cron:
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days
    months: tuple[int, ...]
    # Neither minute nor hour starts with "*": each time fires once, even if daylight saving skips or repeats it.
    fixed: bool = field(compare=False)
    uneven: tuple[Item, ...] = field(compare=False)
    # The day of month and the weekday as written, if both are restricted.
    either_day: tuple[str, str] | None = field(compare=False)


@lru_cache(maxsize=4096)
def parse_cron(text: str) -> Cron:
    minute, hour, day, month, weekday = _five_fields(text)
    minutes, hours, months = _items(MINUTES, minute), _items(HOURS, hour), _items(MONTHS, month)
    of_month, last_day = _days_of_month(day)
    of_week, nth = _days_of_week(weekday)
    _check_day_fields_agree(day, weekday, bool(nth))
    days = Days(frozenset(_values(of_month) + last_day), frozenset(v % 7 for v in _values(of_week)), nth)
    if len(days.of_month - {LAST}) == DAYS.size or len(days.of_week) == WEEKDAYS.size:
        days = Days()
    lists = (minutes, hours, of_month, months, of_week)
    cron = Cron(
        minutes=_values(minutes),
        hours=_values(hours),
        days=days,
        months=_values(months),
        fixed=not minute.startswith("*") and not hour.startswith("*"),
        # "*/7" alone looks like "every 7 minutes" and earns a warning. In a list, nobody expects even gaps.
        uneven=tuple(items[0] for items in lists if len(items) == 1 and items[0].uneven),
        either_day=None if day in _ANY or weekday in _ANY else (day, weekday),
    )
    if days.of_month and not days.of_week and min(days.of_month) > max(_LONGEST_MONTHS[m - 1] for m in cron.months):
        raise TimingError(
            f"{quoted(text)} would never fire; expected a day that the month has. "
            f'For its last day write "{minute} {hour} L {month} *".'
        )
    return cron


def nth_weekdays(days: Days) -> str | None:
    """The weekday field for the days that are in both `of_month` and `of_week`, if there is one: 1-7 and 2 is TUE#1."""
    for week in range(1, 6):
        if days.of_month == {day for day in range(1, 32) if (day + 6) // 7 == week}:
            return ",".join(f"{WEEKDAY_NAMES[weekday][:3].upper()}#{week}" for weekday in sorted(days.of_week))
    return None


def _five_fields(text: str) -> list[str]:
    if text.startswith("@"):
        if text.lower() not in _MACROS:
            raise TimingError(
                f"{quoted(text)} is not a calendar schedule; expected {', '.join(_MACROS)}, @never or "
                '"@every 90m". To fire once, use "at".'
            )
        text = _MACROS[text.lower()]
    fields = text.split()
    if len(fields) != 5:
        raise TimingError(
            f"{quoted(text)} has {len(fields)} {plural('field', len(fields))}; "
            "expected 5 (minute hour day month weekday). "
            'For example, "0 9 * * *" is 09:00 every day.'
        )
    return fields


def _items(kind: Field, text: str) -> list[Item]:
    return [parse_item(kind, part) for part in text.split(",")]


def _values(items: list[Item]) -> tuple[int, ...]:
    return tuple(sorted({value for item in items for value in item.values}))


def _days_of_month(text: str) -> tuple[list[Item], tuple[int, ...]]:
    parts = [] if text in _ANY else text.split(",")
    items = [parse_item(DAYS, part) for part in parts if part not in ("L", "l")]
    return items, (LAST,) if len(items) < len(parts) else ()


def _days_of_week(text: str) -> tuple[list[Item], frozenset[tuple[int, int]]]:
    items, nth = [], set()
    for part in [] if text in _ANY else text.split(","):
        if match := _NTH_WEEKDAY.fullmatch(part):
            nth.add((parse_value(WEEKDAYS, match[1]) % 7, int(match[2] or LAST)))
        else:
            items.append(parse_item(WEEKDAYS, part))
    return items, frozenset(nth)


def _check_day_fields_agree(day: str, weekday: str, has_nth: bool) -> None:
    if day == "?" and (number := re.search(r"(?:^|[,-])([0-9]+)", weekday)):
        value = int(number[1])
        here, there = WEEKDAY_NAMES[value % 7], WEEKDAY_NAMES[value - 1]
        raise TimingError(
            f'"?" marks a dialect whose weekdays count from 1, so {quoted(weekday)} is ambiguous; expected names. '
            f'For {value} write "{there[:3].upper()}" as Quartz means it, or "{here[:3].upper()}" as cron does.'
        )
    if day in _ANY or weekday in _ANY:
        return
    both = f"The day of month {quoted(day)} with the weekday {quoted(weekday)}"
    if has_nth:
        raise TimingError(
            f'{both} is read differently by different crons; expected "*" as the day of month beside "#" or "L", '
            'as in "0 9 * * FRI#3". For both, make two schedules.'
        )
    if "*" in day + weekday:
        raise TimingError(
            f'{both} means "and" in some crons and "or" in others; expected no "*" when both are restricted. '
            f'For "or" write {quoted(day.replace("*", "1-31"))} and {quoted(weekday.replace("*", "0-6"))}; '
            'for the first Monday of a month write "*" and "MON#1".'
        )
