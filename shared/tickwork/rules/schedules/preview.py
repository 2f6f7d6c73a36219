"""When a timing would fire, before it is saved."""

from itertools import islice

from tickwork import wire
from tickwork.model import limits
from tickwork.model.calendar import Calendar
from tickwork.model.requests.actions import PreviewRequest
from tickwork.rules.schedules.editing import check_can_fire, check_open_days
from tickwork.timing import DAY, Timing, describe, format_time, parse_time, timing_warnings
from tickwork.timing.calendars.cautions import data_warnings
from tickwork.timing.calendars.days import CLOSED, OpenDays
from tickwork.timing.calendars.moves import days_of, month_of
from tickwork.timing.calendars.origins import local_day, times_rolled_onto, unrolled_days
from tickwork.timing.instants import date_of

_MOVED_TIMES_A_DAY = 24
_MAX_MOVED = 2000


def preview(request: PreviewRequest, now: int, calendar: Calendar | None = None) -> wire.Preview:
    """The times have no jitter, since jitter depends on a schedule's id."""
    after = parse_time(request.after) if request.after else now
    check_can_fire(request, after)
    check_open_days(timing := request.timing_spec.timing_on(calendar), after)
    times = timing.upcoming(after, request.count)
    shown: wire.Preview = {
        "next_fire_times": [format_time(time) for time in times],
        "description": describe(timing),
        "warnings": timing_warnings(timing, after) + data_warnings(timing, after, max(times, default=0)),
        "timezone": timing.zone_name,
    }
    if calendar:
        first, last = (days_of(month_of(max(local_day(timing, t), 0))) for t in (after, max(times, default=after)))
        span = range(first.start, last.stop)[: limits.CALENDAR_SPAN]
        shown["moved"], shown["closed"] = _moved(timing, calendar.days, span, times), closed_days(calendar.days, span)
    return shown


def closed_days(days: OpenDays, span: range) -> list[wire.ClosedDay]:
    return [{"date": str(date_of(day * DAY)), "reason": reason} for day in span if (reason := days.why_closed(day))]


def _moved(timing: Timing, days: OpenDays, span: range, listed: list[int]) -> list[wire.MovedTime]:
    times = sorted({*listed, *islice(times_rolled_onto(timing, span, _MOVED_TIMES_A_DAY), _MAX_MOVED)})
    moves = ((time, day) for time in times for day in unrolled_days(timing, time) if day != local_day(timing, time))
    return [
        {"time": format_time(time), "from": str(date_of(day * DAY)), "reason": days.why_closed(day) or CLOSED}
        for time, day in islice(moves, _MAX_MOVED)
    ]
