"""Refusing cycles of `depends_on`, and showing what a waiting run still lacks."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.model.runs.execution import Missing
from tickwork.model.schedules.schedule import Schedule
from tickwork.records.changes.dependencies import missing_for
from tickwork.records.transact import transact_each
from tickwork.records.txn import Txn
from tickwork.resources.views import view_of
from tickwork.timing import parse_time


def cycle_refusal(caller: Caller, cycle: Sequence[str]) -> Refusal:
    """Each name in `cycle` depends on the next, and the last is the first again."""
    path = " -> ".join(name if caller.reaches(name) else "(another team's)" for name in cycle)
    message = f"the schedules would wait for each other in a cycle: {path}; remove one of these dependencies"
    return Refusal("INVALID_SCHEDULE", message, "depends_on", "dependency_cycle", cycle=path)


def check_no_cycle(txn: Txn, schedule_id: str, depends_on: Collection[str]) -> list[Schedule]:
    """Returns the schedules that it would depend on, directly or not, nearest first."""
    found: list[Schedule] = []
    paths = {name: [schedule_id, name] for name in depends_on}
    level = list(paths)
    while level:
        if schedule_id in paths:
            raise cycle_refusal(txn.caller, paths[schedule_id])
        txn.load((Schedule, name) for name in level)
        schedules = [each for name in level if (each := txn.get_unless_damaged(Schedule, name))]
        further = {
            name: [*paths[each.id], name] for each in schedules for name in each.spec.depends_on if name not in paths
        }
        found, paths, level = found + schedules, paths | further, list(further)
    return found


def guard_against_cycles(txn: Txn, old: Schedule | None, schedule_id: str, depends_on: Collection[str]) -> None:
    added = [name for name in depends_on if not (old and name in old.spec.depends_on)]
    for dependency in check_no_cycle(txn, schedule_id, added):
        if old and txn.has_room:  # Nothing depends on a new schedule yet.
            txn.put(dependency)  # Conflicts with a concurrent save that would add the other half of a cycle.


class _Need(NamedTuple):
    """The inputs of `missing_for`. Runs with the same inputs share one computation."""

    depends_on: tuple[str, ...]
    scheduled_at: str
    earlier: tuple[tuple[str, str, wire.MissingReason], ...]


async def refresh_missing(engine: Engine, views: Iterable[wire.ExecutionSummary]) -> None:
    """A run is woken only by a completion, so the reasons that it stores may be out of date."""
    waits = [(view, wait) for view in views if (wait := view["waiting"]) and wait["kind"] == "dependency"]
    needs = await transact_each(engine, [partial(_need_of, view=view, wait=wait) for view, wait in waits])
    distinct = list(dict.fromkeys(need for need in needs if isinstance(need, _Need)))
    answers = await transact_each(engine, [partial(_missing_now, need=need) for need in distinct])
    missing_of = dict(zip(distinct, answers, strict=True))
    for (_, wait), need in zip(waits, needs, strict=True):
        if isinstance(need, _Need) and isinstance(missing := missing_of[need], list):
            wait["missing"] = missing


def _need_of(txn: Txn, view: wire.ExecutionSummary, wait: wire.Waiting) -> _Need | None:
    if (schedule := txn.get_unless_damaged(Schedule, view["schedule_id"] or "")) is None:
        return None
    earlier = tuple((each["schedule_id"], each["scheduled_at"], each["reason"]) for each in wait["missing"])
    return _Need(schedule.spec.depends_on, view["scheduled_at"] or "", earlier)


def _missing_now(txn: Txn, need: _Need) -> list[wire.MissingDependency]:
    earlier = [Missing(name, parse_time(time), reason) for name, time, reason in need.earlier]
    missing = missing_for(txn, need.depends_on, parse_time(need.scheduled_at), earlier)
    return [view_of(wire.MissingDependency, each) for each in missing]
