"""How late a time may be, for a time that is waiting for a tick or was missed."""

from tickwork import wire
from tickwork.model.schedule import Schedule
from tickwork.rules.schedules.lateness import allowed_lateness
from tickwork.rules.schedules.why.history import (
    calendar_edited_since,
    doubt_about_timing,
    lateness_edited_since,
    skip_around,
)
from tickwork.timing import format_duration


def lateness_note(schedule: Schedule, time: int, outcome: wire.Outcome) -> str | None:
    """A sentence. Today's limit is given as the cause only if nothing that it depends on has changed since."""
    limit = format_duration(allowed_lateness(schedule, time))
    if outcome == "due":
        is_claimed = schedule.claim and time in schedule.claim.starts
        return None if is_claimed else f"It is missed if it is over {limit} late."
    skip = skip_around(schedule, time)
    if outcome != "skipped" or skip is None or skip.reason != "missed" or skip.note:
        return None
    changed = (edited(schedule, time) for edited in (lateness_edited_since, doubt_about_timing, calendar_edited_since))
    return None if any(changed) else f"It was over {limit} late."
