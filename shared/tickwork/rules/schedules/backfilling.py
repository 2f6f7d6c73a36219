"""How a backfill's runs and its schedule's own take turns."""

from collections.abc import Iterable

from tickwork import wire
from tickwork.model.schedule import Schedule
from tickwork.model.spec import OverlapPolicy
from tickwork.rules.schedules import overlap
from tickwork.rules.schedules.pending import pending_at
from tickwork.timing import format_time


def rehearsed(schedule: Schedule, ids: Iterable[str], policy: OverlapPolicy, blocker: str | None) -> Schedule:
    """The schedule with those of `ids` live that the policy would admit now."""
    for execution_id in ids:
        schedule, _ = overlap.admit(schedule, execution_id, policy, blocker, backfill=True)
    return schedule


def clash(backfilling: Schedule, policy: OverlapPolicy) -> wire.Clash | None:
    """Whether the schedule's next time waits for a run of the backfill, if those are still live then."""
    waits = backfilling.spec.overlap == "buffer_all"
    if not waits or pending_at(backfilling) is None or backfilling.next_fire_at is None:
        return None
    return {
        "overlap": policy,
        "schedule_overlap": backfilling.spec.overlap,
        "effect": "waits",
        "next_fire_at": format_time(backfilling.next_fire_at),
    }
