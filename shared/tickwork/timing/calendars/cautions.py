"""Warnings about a calendar that is valid, but may close other days than its author expects."""

import json
from collections.abc import Iterator
from datetime import date

from tickwork.timing.calendars.days import OpenDays, day_of
from tickwork.timing.calendars.holiday_lists import Code, facts_of, holidays_in, last_full_year
from tickwork.timing.calendars.origins import calendar_of
from tickwork.timing.instants import date_of
from tickwork.timing.occurrences import Timing

_WORKING_CATEGORIES = ("de_facto", "bank")
_YEARS_AHEAD = 20
"""How long a schedule with no end is taken to last. Every list ends some day, most in 2100."""


def calendar_warnings(calendar: OpenDays, now: int) -> list[str]:
    found, year = list[str](), date_of(now).year
    for code in calendar.holidays:
        found += _closing_more(calendar, Code.of(code), year)
        coming = (each for ahead in (0, 1) for each in sorted(holidays_in(code, year + ahead).items()))
        if guess := next(((day, name) for day, name in coming if day >= date_of(now) and "estimated" in name), None):
            found.append(
                f"Some dates of {code} are estimates, such as {guess[0]}, {guess[1]}. "
                'Once they are announced, correct them with "closed" and "open".'
            )
    return found


def data_warnings(timing: Timing, now: int, listed_until: int = 0) -> list[str]:
    if (calendar := calendar_of(timing)) is None or not calendar.holidays or timing.after(now) is None:
        return []
    if timing.end_at is None and not timing.once:
        until = max(date_of(now).year + _YEARS_AHEAD, date_of(listed_until).year)
    else:
        until = timing.local_date(timing.latest(timing.end_at or timing.after(now) or now) or now).year
    return [
        f"The holidays of {code} are known in full only to the end of {last}, and this schedule goes on after that. "
        f'List later ones under "closed" in the calendar {calendar.name}, or upgrade the holidays package by then.'
        for code in calendar.holidays
        if (last := last_full_year(code)) < until
    ]


def _closing_more(calendar: OpenDays, code: Code, year: int) -> Iterator[str]:
    """Whoever has named one of a place's subdivisions or categories knows that it has them."""
    named = [each for each in map(Code.of, calendar.holidays) if each.place == code.place]
    facts = facts_of(str(code))
    if not any(each.subdivision for each in named):
        # A subdivision may also lack a nationwide day, as Texas lacks Columbus Day. The example is one that lacks none.
        wider = (Code(code.place, each) for each in facts.subdivisions)
        whole = (each for each in wider if _days_of(Code(code.place), year) <= _days_of(each, year))
        if advice := next(filter(None, (_advice(calendar, each, year) for each in whole)), None):
            yield f"{code} has only nationwide holidays: {advice}"
    if not any(each.category for each in named):
        for category in _WORKING_CATEGORIES:
            if category in facts.categories and (advice := _advice(calendar, code._replace(category=category), year)):
                yield f"{code} has only public holidays: {advice}"


def _days_of(code: Code, year: int) -> set[date]:
    return {*holidays_in(str(code), year), *holidays_in(str(code), year + 1)}


def _advice(calendar: OpenDays, wider: Code, year: int) -> str | None:
    """Always to add a code, since replacing one could open a day."""
    for each in (year, year + 1):
        for day, name in sorted(holidays_in(str(wider), each).items()):
            if calendar.is_open(day_of(day)) and not any(first <= day <= last for first, last in calendar.open):
                return (
                    f'"{wider}" also closes days such as {day}, {name}. If such days apply to you, add their code and '
                    f"keep the others, as in {json.dumps([*calendar.holidays, str(wider)])}."
                )
    return None
