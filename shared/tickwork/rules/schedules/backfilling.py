"""Predicts how a backfill's runs will interact with the schedule's own runs."""

from collections.abc import Iterable

from tickwork import wire
from tickwork.model.schedule import Schedule
from tickwork.model.spec import OverlapPolicy
from tickwork.rules.schedules import overlap
from tickwork.rules.schedules.pending import pending_at
from tickwork.timing import format_time


def with_runs_admitted(schedule: Schedule, ids: Iterable[str], policy: OverlapPolicy, blocker: str | None) -> Schedule:
    """A dry run: the schedule with each of `ids` that the overlap policy admits added to `live`."""
    for execution_id in ids:
        schedule, _ = overlap.admit(schedule, execution_id, policy, blocker, backfill=True)
    return schedule


def clash(backfilling: Schedule, policy: OverlapPolicy) -> wire.Clash | None:
    """Describes the clash if the schedule's next time would have to wait for the backfill's runs."""
    waits = backfilling.spec.overlap == "buffer_all"
    if not waits or pending_at(backfilling) is None or backfilling.next_fire_at is None:
        return None
    return {
        "overlap": policy,
        "schedule_overlap": backfilling.spec.overlap,
        "effect": "waits",
        "next_fire_at": format_time(backfilling.next_fire_at),
    }
