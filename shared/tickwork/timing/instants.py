"""Instants, to and from RFC 3339."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache

from tickwork.timing.durations import DAY, HOUR, MINUTE, SECOND
from tickwork.timing.errors import TimingError, quoted

_EPOCH = date(1970, 1, 1).toordinal()
_LAST_DAY = date.max.toordinal() - _EPOCH

# A year short of what `date` can hold, which leaves room for offsets and jitter.
END_OF_TIME = (date(9999, 1, 1).toordinal() - _EPOCH) * DAY

# RFC 3339, and the looser forms that Python, PostgreSQL, `date` and people write.
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ]([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d|60)(?:[.,](\d+))?)?"
    r" ?(?:(Z|UTC|GMT)|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?",
    re.ASCII | re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_EXAMPLE = "2026-11-15T09:00:00Z"


def parse_time(text: str, local_offset: Callable[[int], int | None] = lambda _: None) -> int:
    """If the text has no offset, `local_offset` gives the one for its wall time, or None if no zone is known."""
    match = _TIME.fullmatch(text.strip())
    if match is None:
        raise _not_a_time(text.strip())
    day, hour, minute, second, fraction, utc, sign, offset_hours, offset_minutes = match.groups("")
    try:
        wall = midnight_of(date.fromisoformat(day))
    except ValueError:
        raise TimingError(f'{quoted(text)} is not on the calendar; expected a time such as "{_EXAMPLE}".') from None
    wall += int(hour) * HOUR + int(minute) * MINUTE + int(second or 0) * SECOND + int(fraction[:3].ljust(3, "0"))
    if sign:
        offset: int | None = int(sign + offset_hours) * HOUR + int(sign + (offset_minutes or "0")) * MINUTE
    else:
        offset = 0 if utc else local_offset(wall)
    t = wall - (offset or 0)
    if second == "60" and t % DAY >= SECOND:
        raise TimingError(f'{quoted(text)} is not a leap second; expected seconds up to 59, as in "{_EXAMPLE}".')
    if not 0 <= t < END_OF_TIME:
        raise TimingError(f'{quoted(text)} is out of range; expected a year from 1970 to 9998, as in "{_EXAMPLE}".')
    if offset is None:
        raise TimingError(
            f'{quoted(text)} has no offset; expected one such as +01:00. Write "{format_time(t)}" if it is UTC. '
            'In "at", "start_at" and "end_at" you can leave it out if the schedule names its "timezone".'
        )
    return t


def has_offset_from_utc(text: str) -> bool:
    """Whether a time is written with an offset other than zero."""
    match = _TIME.fullmatch(text.strip())
    return match is not None and any(int(digits or 0) for digits in match.groups()[-2:])


def _not_a_time(text: str) -> TimingError:
    if _DATE.fullmatch(text):
        return TimingError(
            f'"{text}" has no time of day; expected one. For the start of that day write "{text}T00:00:00Z" in UTC, '
            f'or "{text} 00:00" in the zone that the schedule names.'
        )
    return TimingError(
        f"{quoted(text)} is not an RFC 3339 time; expected a date, a time and an offset. "
        f'Write it like "{_EXAMPLE}", where Z is UTC and +01:00 is an hour ahead of it.'
    )


@lru_cache(maxsize=4096)
def format_time(ms: int) -> str:
    seconds, millis = divmod(ms % DAY, SECOND)
    whole = f"{date_of(ms).isoformat()}T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{whole}.{millis:03}Z" if millis else f"{whole}Z"


def format_clock(wall: int) -> str:
    return f"{wall % DAY // HOUR:02}:{wall % HOUR // MINUTE:02}"


def date_of(wall: int) -> date:
    return date.fromordinal(_EPOCH + min(wall // DAY, _LAST_DAY))


def midnight_of(day: date) -> int:
    return (day.toordinal() - _EPOCH) * DAY
