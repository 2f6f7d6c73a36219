"""An entry's five fields, as timing that fires when cron does."""

import re
from functools import lru_cache

from tickwork.cli.importing.result import Form, LeftOut
from tickwork.timing import DAY, MINUTE
from tickwork.timing.cron.expression import parse_cron
from tickwork.timing.cron.fields import DAYS, HOURS, MINUTES, MONTHS, WEEKDAY_NAMES, WEEKDAYS, Field, parse_item
from tickwork.timing.zones import Change, Zone

_FIELDS = (MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS)
_NICKNAMES = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_BEYOND_VIXIE = re.compile(r"(?i)[?#]|\b\d?L\b")
_STEP = re.compile(r"(.+)/([0-9]{1,9})")


def timing_of(when: str, zone: Zone, now: int, changes: list[str]) -> Form:
    """Adds a note to `changes` for each way that Tickwork may differ from cron. Raises LeftOut or TimingError."""
    if when.lower() == "@reboot":
        raise LeftOut("@reboot is not a time; start it from a service, such as a systemd unit")
    if when.startswith("@"):
        if when.lower() not in _NICKNAMES:
            raise LeftOut(f"expected five time fields, or one of {', '.join(_NICKNAMES)}")
        return {"cron": when.lower()}
    if _BEYOND_VIXIE.search(when):
        changes.append('Vixie cron has no "L", "#" or "?"; check the times with tickwork preview')
        return {"cron": when}
    if len(when) > 1000:
        raise LeftOut("its time fields are over the limit of 1,000 characters")
    fields = [_without_long_steps(*each, changes) for each in zip(_FIELDS, when.split(), strict=True)]
    minute, hour, day, month, weekday = fields
    minutes, hours, days, months, weekdays = (_values(*each) for each in zip(_FIELDS, fields, strict=True))
    if re.search(r"(^|[ ,])\w+/", when):
        changes.append('a step after one value, as in "5/15", runs on to the end of the field; some crons refuse it')
    if re.search(r"(?i)(mon|tue|wed|thu|fri|sat|[1-6])\w*-sun", weekday):
        changes.append("its range of weekdays runs to Sunday; some crons read such a range as empty")

    written = when.split()
    is_fixed = not written[0].startswith("*") and not written[1].startswith("*")
    clock_changes = zone.changes(now, now + 366 * DAY)
    if is_fixed and any(_merges(change, minutes, hours) for change in clock_changes):
        changes.append("times that meet when the clocks go forward run once, where cron runs each")

    if not written[2].startswith("*") and not written[4].startswith("*"):
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-6")
    elif len(days) == DAYS.size:
        day = "*"
    elif len(weekdays) == WEEKDAYS.size:
        weekday = "*"
    else:
        if clock_changes and not is_fixed:
            changes.append("as an rrule, it runs once for an hour that the clocks skip, and not twice in one repeated")
        return {"rrule": _rule(minutes, hours, days, months, weekdays)}
    parse_cron(cron := f"{minute} {hour} {day} {month} {weekday}")
    return {"cron": cron}


def _without_long_steps(field: Field, text: str, changes: list[str]) -> str:
    """Cron takes "*/90" for minute 0. Tickwork refuses it, since its author meant something else."""
    parts = []
    for part in text.split(","):
        if (step := _STEP.fullmatch(part)) and int(step[2]) > field.size:
            changes.append(
                f'cron fires "{part}" once each {field.cycle}, not every {step[2]} {field.unit}s; so does this'
            )
            part = f"{step[1]}/{field.size}"
        parts.append(part)
    return ",".join(parts)


@lru_cache(maxsize=256)
def _values(field: Field, text: str) -> list[int]:
    values = {value for part in text.split(",") for value in parse_item(field, part).values}
    return sorted({value % 7 for value in values} if field is WEEKDAYS else values)


def _merges(change: Change, minutes: list[int], hours: list[int]) -> bool:
    """Whether a clock change merges two of the entry's times, by skipping them or jumping to one."""
    walls = range(change.at + change.old, change.at + change.new + 1, MINUTE)
    return sum(wall // MINUTE % 60 in minutes and wall % DAY // MINUTE // 60 in hours for wall in walls) > 1


def _rule(minutes: list[int], hours: list[int], days: list[int], months: list[int], weekdays: list[int]) -> str:
    """With "*" at the start of a day field, cron needs both day fields to match. An RRULE does the same."""
    parts: dict[str, list[int] | list[str]] = {
        "BYMONTH": months if len(months) < MONTHS.size else [],
        "BYMONTHDAY": days,
        "BYDAY": [WEEKDAY_NAMES[each][:2].upper() for each in weekdays],
        "BYHOUR": hours,
        "BYMINUTE": minutes,
    }
    limits = ";".join(f"{name}={','.join(map(str, values))}" for name, values in parts.items() if values)
    return f"DTSTART:20000101T000000\nRRULE:FREQ=DAILY;{limits}"
