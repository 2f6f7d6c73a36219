"""When a schedule may fire at all: between its bounds, and not on excluded dates."""

import re
from collections.abc import Iterator
from datetime import date

from tickwork.timing.durations import DAY
from tickwork.timing.errors import TimingError, quoted
from tickwork.timing.instants import midnight_of
from tickwork.timing.zones import Zone

# A half-open range of instants: [start, end).
Window = tuple[int, int]
# Both ends included.
DateRange = tuple[date, date]

_MAX_EXCLUSIONS = 1000
_DATES = re.compile(r"(\d{4}-\d\d-\d\d)(?:/(\d{4}-\d\d-\d\d))?", re.ASCII)
_EXPECTED = 'expected a date such as "2026-12-25" or a range such as "2026-12-24/2027-01-01".'


def parse_exclusions(texts: tuple[str, ...]) -> tuple[DateRange, ...]:
    if len(texts) > _MAX_EXCLUSIONS:
        raise TimingError(
            f"{len(texts)} entries are too many; expected at most {_MAX_EXCLUSIONS}. "
            'Join neighbours into ranges such as "2026-12-24/2027-01-01".'
        )
    return parse_ranges(texts)


def parse_ranges(texts: tuple[str, ...]) -> tuple[DateRange, ...]:
    return tuple(sorted({_parse_range(text) for text in texts}))


def open_windows(start: int, end: int, excluded: tuple[DateRange, ...], zone: Zone) -> tuple[Window, ...]:
    windows = []
    for closes, reopens in sorted(span for dates in excluded for span in _instants_on(dates, zone)):
        windows.append((start, min(closes, end)))
        start = max(start, reopens)
    return tuple((opens, closes) for opens, closes in [*windows, (start, end)] if opens < closes)


def _parse_range(text: str) -> DateRange:
    match = _DATES.fullmatch(text.strip())
    if match is None:
        raise TimingError(f"{quoted(text)} is not a date; {_EXPECTED}")
    try:
        first, last = date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])
    except ValueError:
        raise TimingError(f"{quoted(text)} is not on the calendar; {_EXPECTED}") from None
    if last < first:
        raise TimingError(f'{quoted(text)} runs backwards; expected the earlier date first. Write "{last}/{first}".')
    return first, last


def _instants_on(dates: DateRange, zone: Zone) -> Iterator[Window]:
    wall_start, wall_end = midnight_of(dates[0]), midnight_of(dates[1]) + DAY
    # Offsets are under a day, so the middle of the range is excluded in any zone. Within a day of either end the
    # offset matters, and it may change there.
    if wall_start + DAY < wall_end - DAY:
        yield wall_start + DAY, wall_end - DAY
    for edge in (wall_start, wall_end):
        for opens, closes, change in zone.stretches(edge - DAY, edge + DAY):
            start, end = max(opens, wall_start - change.new), min(closes, wall_end - change.new)
            if start < end:
                yield start, end
