"""The all-day events of a file, as one calendar."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

import icalendar
from icalendar import Component

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.ics.events import Days, first_days, listed, local_day, moment, repeats, zone_of_event
from tickwork.cli.importing.names import calendar_name
from tickwork.cli.importing.result import Found, LeftOut, Options
from tickwork.model import limits
from tickwork.model.text.jsontext import shown
from tickwork.timing import TimingError
from tickwork.timing.calendars.days import USUAL_WEEKEND
from tickwork.timing.zones import find_zone

YEARS_AHEAD = 10
MOST_REPEATS = 100_000
_GOOGLE_HOLIDAY = re.compile(r"[0-9]{8}_\w+@google\.com")
_LISTED_DATES = re.compile(r"(?i)\n(?:R|EX)DATE[;:].*(?:\n[ \t].*)*")
_POSSIBLE = Days(date(1970, 1, 1), date(9998, 12, 31))


def read_ics(text: str, options: Options) -> Found:
    # Counted in the text, since parsing them takes far longer.
    _check_events(text.upper().count("\nBEGIN:VEVENT"))
    _check_events(sum(line.count(",") + 1 for line in _LISTED_DATES.findall(text)))
    calendars = _parsed(text)
    found, today = Found(), datetime.now(UTC).date()
    within = Days(date(today.year - 1, 1, 1), date(today.year + YEARS_AHEAD, 12, 31))
    series = defaultdict(list)
    for number, event in enumerate((each for calendar in calendars for each in calendar.walk("VEVENT")), 1):
        place = f"event {number}" + (f" {shown(str(event['SUMMARY']))}" if event.get("SUMMARY") else "")
        series[str(event.get("UID", "")) or place].append((place, event))
    closed: list[Days] = []
    zone = _zone_of_calendar(calendars[0])
    for events in series.values():
        closed += _days_of_series(_latest(events), zone, within, found)
        _check_events(len(closed))
    if closed := _within_the_limit(_merged(closed), today, found):
        name = options.name or calendar_name(str(calendars[0].get("X-WR-CALNAME", "")), options.file_stem)
        written = [str(first) if first == last else f"{first}/{last}" for first, last in closed]
        found.calendars[name] = {"weekend": list(USUAL_WEEKEND), "closed": written}
        found.note("", 'Saturday and Sunday are closed too, since iCalendar names no weekend; edit "weekend" if not')
        found.note("", f"its last closed day is {closed[-1].last}; import it again before then")
    elif series:
        found.leave_out("", "no event closes a day, so there is no calendar")
    return found


def _check_events(count: int) -> None:
    if count > MOST_REPEATS:
        raise UserError(f"its events are over the limit of {MOST_REPEATS:,}, with their repeats; export fewer")


def _parsed(text: str) -> list[Component]:
    lines = [line for line in text.strip().split("\n") if line.strip() or line[1:]]
    if not lines or lines[0].strip().upper() != "BEGIN:VCALENDAR":
        raise UserError("this is not iCalendar, which starts with BEGIN:VCALENDAR; export the calendar as .ics")
    if lines[-1].strip().upper() != "END:VCALENDAR":
        raise UserError("it does not end with END:VCALENDAR, so it may be cut short; export it again")
    # A space at the end of a line matters only where the line is folded.
    ends = [not following.startswith((" ", "\t")) for following in [*lines[1:], ""]]
    clean = "\r\n".join(line.rstrip() if end else line for line, end in zip(lines, ends, strict=True))
    try:
        # As bytes, since icalendar takes some text for the path of a file.
        calendars: list[Component] = list(icalendar.Calendar.from_ical(clean.encode(), multiple=True))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"it cannot be read as iCalendar: {shown(str(error))}") from None
    if not calendars:
        raise UserError("one of its BEGIN lines has no END; export it again")
    return calendars


def _latest(events: list[tuple[str, Component]]) -> list[tuple[str, Component]]:
    """Drops events that a higher SEQUENCE replaces. Some feeds give one UID to unrelated events, which all stay."""

    def version(event: Component) -> tuple[str, int]:
        number = event.get("SEQUENCE")
        repeat = str([each.to_ical() for each in listed(event, "RECURRENCE-ID")])
        return repeat, number if isinstance(number, int) else 0

    newest = dict(sorted(version(event) for _, event in events))
    return [(place, event) for place, event in events if version(event) in newest.items()]


def _days_of_series(events: list[tuple[str, Component]], zone: tzinfo | None, within: Days, found: Found) -> list[Days]:
    """An event with a RECURRENCE-ID takes the place of that repeat."""
    overrides = [event for _, event in events if "RECURRENCE-ID" in event]
    if any(each.params.get("RANGE") for event in overrides for each in listed(event, "RECURRENCE-ID")):
        found.leave_out(events[0][0], "a change to all later repeats (RANGE) is not read; split the series in two")
        return []
    originals = [event for _, event in events if "RECURRENCE-ID" not in event]
    if originals and all(map(_is_cancelled, originals)):
        found.note(events[0][0], "it is cancelled, so it closes no day")
        return []
    days = []
    replaced: dict[tzinfo | None, set[date]] = {}
    for place, event in events:
        try:
            if _is_cancelled(event):
                found.note(place, "it is cancelled, so it closes no day")
            else:
                own = _days_of_event(place, event, zone, within, found)
                if "RECURRENCE-ID" not in event:
                    if (own_zone := zone_of_event(event)) not in replaced:
                        replaced[own_zone] = {local_day(moment(each, "RECURRENCE-ID"), own_zone) for each in overrides}
                    own = [each for each in own if each.first not in replaced[own_zone]]
                days += own
        except LeftOut as reason:
            found.leave_out(place, str(reason))
        except (ValueError, TypeError, OverflowError):
            found.leave_out(place, "one of its dates cannot be read")
    return days


def _days_of_event(place: str, event: Component, zone: tzinfo | None, within: Days, found: Found) -> list[Days]:
    first, last = first_days(event, zone)
    if _is_observance(event):
        kind = str(event.get("DESCRIPTION", "")).partition("\n")[0].strip() or "Observance"
        raise LeftOut(f"{first} is marked as an observance ({shown(kind)}); add the date if you close on it")
    if "RECURRENCE-ID" in event:
        return [Days(first, last)]
    starts, goes_on = repeats(event, first, within)
    if goes_on:
        found.change(place, f"its repeats are listed from {within.first} to {within.last}, and go on after that")
    elif "RRULE" in event and first < within.first:
        found.change(place, f"its repeats before {within.first} are not listed")
    return [Days(start, start + (last - first)) for start in starts]


def _zone_of_calendar(calendar: Component) -> tzinfo | None:
    with suppress(TimingError):
        return find_zone(str(calendar.get("X-WR-TIMEZONE", ""))).info
    return None


def _is_observance(event: Component) -> bool:
    """In every language, Google's feeds follow an observance's kind with a line on how to hide it in the settings."""
    kind, _, hint = str(event.get("DESCRIPTION", "")).partition("\n")
    labels = [kind, *(str(each) for line in listed(event, "CATEGORIES") for each in line.cats)]
    if any(re.fullmatch(r"(?i)observances?( in .*)?", each.strip()) for each in labels):
        return True
    return bool(_GOOGLE_HOLIDAY.fullmatch(str(event.get("UID", "")))) and "Google" in hint


def _is_cancelled(event: Component) -> bool:
    return str(event.get("STATUS", "")).strip().upper() == "CANCELLED"


def _merged(closed: list[Days]) -> list[Days]:
    merged: list[Days] = []
    for first, last in sorted(Days(max(a, _POSSIBLE.first), min(b, _POSSIBLE.last)) for a, b in closed):
        if merged and first - merged[-1].last <= timedelta(days=1):
            merged[-1] = Days(merged[-1].first, max(last, merged[-1].last))
        elif first <= last:
            merged.append(Days(first, last))
    return merged


def _within_the_limit(closed: list[Days], today: date, found: Found) -> list[Days]:
    """The oldest days go first, and then the farthest."""
    limit = f"a calendar holds {limits.CALENDAR_DATES:,} dates and ranges"
    past = sum(each.last < today for each in closed)
    if (dropped := min(past, len(closed) - limits.CALENDAR_DATES)) > 0:
        found.leave_out("", f"the days up to {closed[dropped - 1].last}, since {limit}")
        closed = closed[dropped:]
    if len(closed) > limits.CALENDAR_DATES:
        found.leave_out("", f"the days from {closed[limits.CALENDAR_DATES].first} on, since {limit}")
    return closed[: limits.CALENDAR_DATES]
