"""Reports the schedules whose next time changes when a calendar is saved."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from tickwork import wire
from tickwork.model.calendar import Calendar
from tickwork.model.schedule import Schedule
from tickwork.rules.schedules.editing import as_of
from tickwork.rules.schedules.pending import overdue_times, pending_at
from tickwork.timing import format_time


def moved_by(calendar: Calendar, schedules: Iterable[Schedule], now: int) -> Iterator[wire.MovedSchedule]:
    """`calendar` is the new version. Each of `schedules` still has the old version attached."""
    for schedule in schedules:
        before, after = (_next_time(as_of(each, now)) for each in (schedule, replace(schedule, calendar=calendar)))
        if before != after:
            yield {
                "schedule_id": schedule.id,
                "from": None if before is None else format_time(before),
                "to": None if after is None else format_time(after),
                "runs_at_once": after is not None and after <= now,
            }


def _next_time(schedule: Schedule) -> int | None:
    coming = [] if pending_at(schedule) is None or schedule.next_fire_at is None else [schedule.next_fire_at]
    return min([*overdue_times(schedule), *coming], default=None)


def moves_in_words(saved: Mapping[str, Any]) -> list[str]:
    """Sentences that describe the moves in the API's answer to a calendar's save."""
    more = ["Other schedules may move too."] if saved.get("more_may_move") else []
    return [*map(_sentence, saved.get("moved_schedules", ())), *more]


def _sentence(move: wire.MovedSchedule) -> str:
    if move["to"] is None:
        return f"{move['schedule_id']} loses its next time, {move['from']}, and has no other to come."
    change = f"moves from {move['from']} to" if move["from"] else "becomes"
    late = " That has passed, so it runs at once." if move["runs_at_once"] else ""
    return f"The next time of {move['schedule_id']} {change} {move['to']}.{late}"
