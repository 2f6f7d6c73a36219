"""Which closed days a rolled time came from, and where a closed day's time went."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from tickwork.timing.calendars.applying import moved_wall
from tickwork.timing.calendars.days import EVERY_DAY, OpenDays, day_of
from tickwork.timing.calendars.moves import LONGEST_ROLL, MovedWall
from tickwork.timing.durations import DAY
from tickwork.timing.occurrences import Timing
from tickwork.timing.series import OnOpenDays


def calendar_of(timing: Timing) -> OpenDays | None:
    if wall := moved_wall(timing):
        return None if wall.moves.calendar is EVERY_DAY else wall.moves.calendar
    return timing.series.calendar if isinstance(timing.series, OnOpenDays) else None


def local_day(timing: Timing, t: int) -> int:
    return day_of(timing.local_date(t))


def unrolled_days(timing: Timing, occurrence: int) -> list[int]:
    """The days whose times land on this occurrence, its own among them. Empty unless the timing rolls."""
    if (wall := _rolled_wall(timing)) is None:
        return []
    first, last = timing.zone.clock_around(occurrence)
    return sorted(
        origin
        for day in range(first // DAY, last // DAY + 1)
        for origin, times in wall.origins_on(day).items()
        if bisect_left(times, first - day * DAY) < bisect_right(times, last - day * DAY)
    )


def rolled_to(timing: Timing, unrolled: int) -> int | None:
    """The occurrence on another day that this time of the plain timing became."""
    if (wall := _rolled_wall(timing)) is None:
        return None
    first, last = timing.zone.clock_around(unrolled)
    if (shown := wall.moves.base.first(first, last + 1)) is None:
        return None
    origin, time = divmod(shown, DAY)
    for day in wall.days(max(origin - LONGEST_ROLL, 0), origin + LONGEST_ROLL):
        if day != origin and time in wall.origins_on(day).get(origin, ()):
            found = occurrence_at(timing, day * DAY + time)
            return found if found is not None and origin in unrolled_days(timing, found) else None
    return None


def times_rolled_onto(timing: Timing, days: range, most_a_day: int) -> Iterator[int]:
    if (wall := _rolled_wall(timing)) is None:
        return
    for day in wall.days(days[0], days[-1]):
        moved = {times for origin, times in wall.origins_on(day).items() if origin != day}
        for time in sorted({time for times in moved for time in times})[:most_a_day]:
            if (found := occurrence_at(timing, day * DAY + time)) is not None:
                yield found


def _rolled_wall(timing: Timing) -> MovedWall | None:
    wall = moved_wall(timing)
    return wall if wall and not wall.moves.business_days else None


def occurrence_at(timing: Timing, shown: int) -> int | None:
    """The occurrence for this wall time, unless it is out of bounds or excluded."""
    offsets = (timing.zone.offset(shown - DAY), timing.zone.offset(shown + DAY))
    found = timing.after(shown - max(offsets) - 1)
    while found is not None and timing.zone.clock_around(found)[1] < shown:
        found = timing.after(found)
    return found if found is not None and timing.zone.clock_around(found)[0] <= shown else None
