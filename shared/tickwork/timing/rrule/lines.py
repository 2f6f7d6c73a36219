"""The DTSTART, RRULE and EXDATE lines of a pasted rule."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from tickwork.timing.durations import SECOND
from tickwork.timing.errors import TimingError, quoted
from tickwork.timing.zones import Zone, find_zone

LONGEST_RULE = 20_000
EXAMPLE = '"FREQ=WEEKLY;INTERVAL=2;BYDAY=WE"'

# A fold and an indented line both begin with a space, and YAML or a one-line box turns a line break into one.
_NEW_LINE = re.compile(r"\s(?=(?:DTSTART|RRULE|EXDATE|RDATE|EXRULE) ?[:;])|(?<=[^\s:;])\s+(?=FREQ ?=)", re.IGNORECASE)
_STAMP = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)(?:T(\d\d):?(\d\d):?(\d\d)?(Z)?)?", re.ASCII | re.IGNORECASE)
# Spaces are gone by then: "W. Europe Standard Time", "(UTC+01:00) Amsterdam, Berlin", "Customized Time Zone".
_WINDOWS_ZONE = re.compile(r'StandardTime|CustomizedTimeZone|^"?\((?:UTC|GMT)', re.IGNORECASE)
_INSTEAD = {
    "RDATE": 'Give each further time a schedule with "at".',
    "EXRULE": 'List the days in EXDATE or "exclude", or use a calendar.',
}


class Stamp(NamedTuple):
    wall: int
    zone: Zone | None
    is_date: bool


class Lines(NamedTuple):
    rule: str
    start: Stamp | None
    excluded: tuple[Stamp, ...]


@lru_cache(maxsize=64)
def read_lines(text: str) -> Lines:
    if len(text) > LONGEST_RULE:
        raise TimingError(f"{quoted(text)} is too long; expected at most {LONGEST_RULE} characters.")
    rules: list[str] = []
    starts: list[Stamp] = []
    excluded: list[Stamp] = []
    for line in _unfolded(text):
        head, _, value = line.partition(":")
        name, *parameters = head.split(";")
        name = name.upper()
        if "=" in name or name == "RRULE":
            rules.append(value if name == "RRULE" else line)
        elif name in ("DTSTART", "EXDATE"):
            zone = _zone_in(name, parameters)
            stamps = [read_stamp(name, each, zone) for each in value.rstrip(",;").split(",")]
            (starts if name == "DTSTART" else excluded).extend(stamps)
        elif name in _INSTEAD:
            raise TimingError(f"{name} is not supported; expected DTSTART, RRULE and EXDATE. {_INSTEAD[name]}")
        else:
            raise TimingError(
                f"{quoted(name)} is not part of a rule; expected only DTSTART, RRULE and EXDATE lines, or {EXAMPLE}."
            )
    if len(rules) != 1:
        raise TimingError(f"It has {len(rules) or 'no'} RRULE lines; expected one to a schedule, such as {EXAMPLE}.")
    if len(starts) > 1:
        raise TimingError(f"It has {len(starts)} DTSTART times; expected one.")
    return Lines(rules[0], starts[0] if starts else None, tuple(excluded))


def read_stamp(name: str, text: str, zone: Zone | None = None) -> Stamp:
    error = TimingError(
        f"{name} {quoted(text)} is not a date or time; expected one from 1900 on, such as 20270106 or 20270106T090000."
    )
    if (match := _STAMP.fullmatch(text)) is None:
        raise error
    year, month, day, hour, minute, second = (int(number or 0) for number in match.groups()[:6])
    try:
        when = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        raise error from None
    if year < 1900:
        raise error
    if match[7] and zone and not zone.is_utc:
        raise TimingError(f"{name} has both TZID={zone.name} and a Z, which means UTC; expected one of the two.")
    return Stamp(int(when.timestamp()) * SECOND, find_zone("UTC") if match[7] else zone, match[4] is None)


def _unfolded(text: str) -> list[str]:
    text = "\n".join(text.replace("\ufeff", "").replace("\\r", "").replace("\\n", "\n").splitlines())
    lines = (line for piece in _NEW_LINE.split(text) for line in re.sub(r"\n[ \t]", "", piece).split("\n"))
    return [tight for line in lines if (tight := "".join(line.split()))]


def _zone_in(name: str, parameters: list[str]) -> Zone | None:
    zone = None
    for parameter in parameters:
        key, _, value = parameter.partition("=")
        if key.upper() == "TZID":
            if _WINDOWS_ZONE.search(value):
                raise TimingError(
                    f"{name} has a Windows zone name, as Outlook writes them; expected an IANA name. "
                    'Replace each TZID with your own zone, as in "TZID=Europe/Berlin".'
                )
            zone = find_zone(value.strip('"'))
        elif parameter.upper() not in ("VALUE=DATE", "VALUE=DATE-TIME"):
            raise TimingError(f"{name} cannot take {quoted(parameter)}; expected TZID, VALUE=DATE or VALUE=DATE-TIME.")
    return zone
