"""One field of a cron expression: lists, ranges, steps and names."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tickwork.timing.errors import TimingError, quoted

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_ITEM = re.compile(r"(?:\*|([0-9]+|[A-Za-z]+)(?:-([0-9]+|[A-Za-z]+))?)(?:/([0-9]+))?")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    low: int
    high: int
    unit: str
    # The period after which the field's values repeat: an hour, for minutes.
    cycle: str
    expected: str
    names: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.high - self.low + 1


MINUTES = Field("minute", 0, 59, "minute", "hour", '0 to 59, as in "30", "0,30", "10-20" or "*/5"')
HOURS = Field("hour", 0, 23, "hour", "day", '0 to 23, as in "0" for midnight, "9,17", "9-17" or "*/2"')
DAYS = Field("day of month", 1, 31, "day", "month", '1 to 31 or L for the last, as in "1,15", "1-7" or "L"')
MONTHS = Field("month", 1, 12, "month", "year", '1 to 12 or names, as in "6", "JAN-MAR" or "*/3"', MONTH_NAMES)
WEEKDAYS = Field("weekday", 0, 6, "day", "week", '0 to 7 or names, as in "MON-FRI", "FRI#3" or "5L"', WEEKDAY_NAMES)


class Item(NamedTuple):
    """One entry of a list."""

    text: str
    field: Field
    values: range
    # A step over the whole field, such as "*/7", whose gaps are not as even as people expect.
    uneven: bool


def parse_item(field: Field, text: str) -> Item:
    match = _ITEM.fullmatch(text)
    if field is DAYS and (meaning := quartz_day(text)):
        raise TimingError(
            f"{quoted(text)} is Quartz's {meaning}, which has no spelling here; expected days such as "
            '"15", "1-7" or "L" alone. Fire on every day that it could be, and have the job check the date.'
        )
    if match is None:
        raise _not_valid(field, text)
    first, last, stride = match.groups()
    start = field.low if first is None else parse_value(field, first)
    implied_end = start if first and not stride else field.high
    end = implied_end if last is None else _range_end(field, text, start, last)
    step = _step(field, text, int(stride or 1))
    if field is WEEKDAYS and stride and last is None and start and (7 - start) % step == 0:
        raise TimingError(
            f"The weekday {quoted(text)} reaches Sunday in some crons and not in others; expected a range with an end. "
            f'Write "{start % 7}-6/{step}" or "{start}-7/{step}".'
        )
    whole = last is None or (start == field.low and end >= field.high)
    values = range(start, end + 1, step)
    return Item(text, field, values, whole and step > 1 and (field is DAYS or len(values) * step != field.size))


def parse_value(field: Field, text: str) -> int:
    if text.isdigit() and field.low <= int(text) <= (7 if field is WEEKDAYS else field.high):
        return int(text)
    for value, name in enumerate(field.names, field.low):
        if text.title() in (name, name[:3]):
            return value
    raise _not_valid(field, text)


def quartz_day(text: str) -> str | None:
    """The meaning of a day of month that Quartz has and we do not."""
    text = text.upper()
    if text == "LW":
        return "last weekday of the month"
    if match := re.fullmatch(r"L-([0-9]{1,2})", text):
        return f"{match[1]} day{'' if match[1] == '1' else 's'} before the last of the month"
    return f"weekday nearest to day {text[:-1]}" if re.fullmatch(r"[0-9]{1,2}W", text) else None


def _range_end(field: Field, text: str, start: int, last: str) -> int:
    end = parse_value(field, last)
    if field is WEEKDAYS and start > 0 and last.upper().startswith("SUN"):
        return 7
    if end < start:
        halves = (f"{a}-{b}" if a < b else str(a) for a, b in ((start, field.high), (field.low, end)))
        raise TimingError(
            f"The {field.name} range {quoted(text)} runs backwards; expected the lower end first. "
            f'To wrap around, list both parts, as in "{",".join(halves)}".'
        )
    return end


def _step(field: Field, text: str, step: int) -> int:
    if step == 0:
        raise TimingError(f'The {field.name} {quoted(text)} has a step of 0; expected at least 1. For all, write "*".')
    if step > field.size:
        length = f"{step * 30}d" if field is MONTHS else f"{step}{field.unit[0]}"
        lead = "Months vary in length, so the nearest is" if field is MONTHS else "For that, write"
        instead = f'{lead} "@every {length}".' if step < 1000 else 'For longer, use "interval".'
        raise TimingError(
            f"The {field.name} {quoted(text)} would fire once each {field.cycle}, not once in that many {field.unit}s; "
            f"expected a step of at most {field.size}. {instead}"
        )
    return step


def _not_valid(field: Field, text: str) -> TimingError:
    if re.fullmatch(r"[HR](\(.*\))?(/[0-9]+)?|[0-9]*~[0-9]*", text.upper()):
        return TimingError(
            f"The {field.name} {quoted(text)} is random or hashed; expected {field.expected}. "
            'To spread schedules out, add "jitter".'
        )
    if not text:
        return TimingError(f"The {field.name} list has a stray comma; expected {field.expected}.")
    return TimingError(f"{quoted(text)} is not a valid {field.name}; expected {field.expected}.")
