"""Describes a timing in plain English. Uses the matching values, so equivalent expressions read the same."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from tickwork.timing.calendars.applying import moved_wall
from tickwork.timing.calendars.origins import calendar_of
from tickwork.timing.cron.expression import LAST, Days
from tickwork.timing.cron.fields import HOURS, MINUTES, MONTH_NAMES, MONTHS, WEEKDAY_NAMES
from tickwork.timing.durations import DAY, HOUR, MINUTE, format_duration, split_duration
from tickwork.timing.english import listed, plural, position
from tickwork.timing.instants import format_clock, format_time
from tickwork.timing.occurrences import Timing
from tickwork.timing.rrule.series import ZonedRule
from tickwork.timing.rrule.wording import describe_rule
from tickwork.timing.series import Interval, Listed, ZonedCron
from tickwork.timing.windows import DateRange

_UNIT_WORDS = {"d": "day", "h": "hour", "m": "minute", "s": "second", "ms": "millisecond"}
_ROLLS = {
    "previous": "or the open day before",
    "next": "or the next open day",
    "next_in_month": "or the next open day in that month, or else the one before",
}
_MAX_TIMES_LISTED = 4
_MAX_EXCLUSIONS_LISTED = 2


@lru_cache(maxsize=16384)
def describe(timing: Timing) -> str:
    series = (timing.plain or timing).series
    if isinstance(series, ZonedCron):
        parts = [_cron(series)]
    elif isinstance(series, ZonedRule):
        parts = [describe_rule(series)]
    elif isinstance(series, Interval):
        parts = [_every(series.step)]
    elif isinstance(series, Listed) and series.instants:
        parts = [f"Once at {format_time(series.instants[0])}"]
    else:
        return "Only when triggered"
    if calendar := calendar_of(timing):
        parts[0] = f"{_on_calendar(parts[0], timing)} (calendar {calendar.name})"
    if timing.start_at is not None:
        parts.append(f"from {format_time(timing.start_at)}")
    if timing.end_at is not None:
        parts.append(f"until {format_time(timing.end_at)}")
    if timing.excluded:
        zone = "" if timing.zone_name in parts[0] else f" ({timing.zone_name})"
        parts.append(f"except {_exclusions(timing.excluded)}{zone}")
    if timing.jitter:
        parts.append(f"with up to {format_duration(timing.jitter)} of jitter")
    return ", ".join(parts)


def _on_calendar(plain: str, timing: Timing) -> str:
    if (wall := moved_wall(timing)) is None or not wall.moves.can_move:
        return f"{plain}, except on closed days"
    if not wall.moves.business_days:
        return f"{plain}, {_ROLLS[str(wall.moves.roll)]}"
    numbers = sorted(wall.moves.business_days, key=lambda number: (number < 0, number))
    days = f"on the {listed(map(position, numbers))} business {plural('day', len(numbers))} of the month"
    if plain.startswith("At") and " every day (" in plain:
        return plain.replace("every day", days, 1)
    return f"{plain}, only {days}"


def _cron(series: ZonedCron) -> str:
    cron = series.cron
    clock = _clock(series)
    dates = _days(cron.days)
    if len(cron.months) < MONTHS.size:
        months = _runs(cron.months, lambda month: MONTH_NAMES[month - 1])
        dates = f"{dates}, in {months}" if " or " in dates else f"{dates.removesuffix(' of the month')} in {months}"
    if dates != "every day":
        return f"{clock} {dates} ({series.zone.name})"
    if len(cron.hours) == HOURS.size:
        # Offsets are whole quarters of an hour, so such a pattern is the same in every zone.
        anywhere = all((minute + 15) % 60 in cron.minutes for minute in cron.minutes)
        return clock if anywhere or series.zone.is_utc else f"{clock} ({series.zone.name})"
    return f"{clock}{' every day' if clock.startswith('At') else ''} ({series.zone.name})"


def _clock(series: ZonedCron) -> str:
    cron, times = series.cron, series.wall.times
    gaps = {later - earlier for earlier, later in pairwise(times)}
    step = gaps.pop() if len(gaps) == 1 else 0
    all_day = step * len(times) == DAY
    if len(times) <= _MAX_TIMES_LISTED:
        return f"At {listed(map(format_clock, times))}"
    if all_day and times[0] == 0:
        return _every(step)
    if all_day and step == HOUR:
        return f"Every hour at minute {times[0] // MINUTE}"
    if step:
        return f"{_every(step)} from {format_clock(times[0])} to {format_clock(times[-1])}"
    hours = "every hour" if len(cron.hours) == HOURS.size else _numbered("hour", cron.hours)
    if len(cron.minutes) == MINUTES.size:
        return f"Every minute of {hours}"
    return f"At {_numbered('minute', cron.minutes)} of {hours}"


def _days(days: Days) -> str:
    of_month = [_numbered("day", sorted(days.of_month - {LAST}))] if days.of_month - {LAST} else []
    of_month += ["the last day"] if LAST in days.of_month else []
    of_month += [f"the {position(nth)} {WEEKDAY_NAMES[weekday]}" for weekday, nth in sorted(days.nth)]
    phrases = [f"on {listed(of_month)} of the month"] if of_month else []
    if days.of_week:
        phrases.append(f"on {_weekdays(days.of_week)}")
    return " or ".join(phrases) or "every day"


def _weekdays(weekdays: frozenset[int]) -> str:
    if weekdays == {1, 2, 3, 4, 5}:
        return "weekdays"
    if weekdays == {0, 6}:
        return "weekends"
    return _runs(sorted(weekday or 7 for weekday in weekdays), lambda weekday: WEEKDAY_NAMES[weekday % 7])


def _every(step: int) -> str:
    parts = split_duration(step)
    if len(parts) == 1 and parts[0][0] == 1:
        return f"Every {_UNIT_WORDS[parts[0][1]]}"
    return "Every " + " ".join(f"{number} {plural(_UNIT_WORDS[unit], number)}" for number, unit in parts)


def _exclusions(excluded: tuple[DateRange, ...]) -> str:
    named = [str(first) if first == last else f"{first} to {last}" for first, last in excluded]
    if len(named) > _MAX_EXCLUSIONS_LISTED:
        named[_MAX_EXCLUSIONS_LISTED:] = [f"{len(named) - _MAX_EXCLUSIONS_LISTED} more"]
    return listed(named)


def _numbered(noun: str, values: Sequence[int]) -> str:
    return f"{plural(noun, len(values))} {_runs(values, str)}"


def _runs(values: Iterable[int], name: Callable[[int], str]) -> str:
    """Ascending values, with three or more neighbours given as a range."""
    words = []
    for _, neighbours in groupby(enumerate(values), lambda pair: pair[1] - pair[0]):
        run = [name(value) for _, value in neighbours]
        words += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return listed(words)
