"""systemd's calendar events, such as `Mon..Fri *-*-* 09:00:00`."""

import re
from contextlib import suppress

from tickwork.timing.cron.expression import nth_weekdays, parse_cron
from tickwork.timing.dialects.reading import NO_SECONDS, Reading, left_out
from tickwork.timing.errors import TimingError

_SYSTEMD = "systemd's OnCalendar"
_SHORTHANDS = {
    "minutely": "* * * * *",
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * MON",
    "monthly": "0 0 1 * *",
    "quarterly": "0 0 1 1,4,7,10 *",
    "semiannually": "0 0 1 1,7 *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_VALUES = r"[0-9*][0-9.,/]*"
_ZONE = r"UTC|[a-z]+/\S+"
_EVENT = re.compile(
    r"(?:((?:mon|tue|wed|thu|fri|sat|sun)[a-z.,-]*) )?"
    rf"(?:(?:({_VALUES})-)?({_VALUES})-({_VALUES}|L) )?"
    rf"(?:({_VALUES}):({_VALUES})(?::({_VALUES}))? )?"
    rf"(?:({_ZONE}) )?",
    re.IGNORECASE | re.ASCII,
)


def read_on_calendar(text: str) -> Reading | None:
    event = re.sub(r"(?i)^OnCalendar ?= ?", "", text)
    word, _, zone = event.partition(" ")
    if word.lower() in _SHORTHANDS and (not zone or re.fullmatch(_ZONE, zone, re.IGNORECASE)):
        return Reading(_SYSTEMD, (zone and f"TZ={zone} ") + _SHORTHANDS[word.lower()])
    # "~01" is the month's last day.
    match = _EVENT.fullmatch(re.sub("~0?1 ", "-L ", f"{event} "))
    if match is None or not any(match.groups()[:-1]):
        return Reading(_SYSTEMD) if event != text else None
    weekday, year, month, day, hour, minute, second = (_as_cron(part) for part in match.groups("")[:-1])
    if second and not second.isdigit():
        return Reading(_SYSTEMD, note=NO_SECONDS)
    if weekday and day not in ("", "*"):
        # systemd needs both the day and the weekday to match, and cron either. Cron can say "both" only as in "TUE#1".
        nth = None
        with suppress(TimingError):
            nth = nth_weekdays(parse_cron(f"0 0 {day} * {weekday}").days)
        if nth is None:
            return Reading(_SYSTEMD, note="Cron cannot require both a date and a weekday; have the job check one.")
        day, weekday = "*", nth
    cron = f"{minute or 0} {hour or 0} {day or '*'} {month or '*'} {weekday or '*'}"
    prefix = f"TZ={match[8]} " if match[8] else ""
    return Reading(_SYSTEMD, prefix + cron, difference=left_out(second=second or "0", year=year or "*"))


def _as_cron(values: str) -> str:
    return re.sub(r"\b0(?=[0-9])", "", values.replace("..", "-").removesuffix(",").upper())
