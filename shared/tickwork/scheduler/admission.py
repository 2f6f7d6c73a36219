"""Starts an execution of a schedule on request: for a trigger, a webhook, a backfill or a retry.

The tick applies the same overlap rule, `overlap.admit`, but creates its executions in a later write, under a claim.
Here one write both creates the execution and adds it to `Schedule.live`, so no claim is needed.
"""

from collections.abc import Callable
from typing import Any, cast

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.execution import Execution, Trigger
from tickwork.model.schedule import Schedule
from tickwork.model.spec import OverlapPolicy
from tickwork.records.encoding import later_starts_of, sortable
from tickwork.records.paging import Scan, first, values
from tickwork.records.saving import save_execution, save_schedule, without_ended
from tickwork.records.txn import Txn
from tickwork.rules.schedules import ledger, overlap
from tickwork.rules.schedules.calendars import with_origins_spent
from tickwork.rules.schedules.overlap import NoTurn, place_of
from tickwork.scheduler.start import Start, new_execution
from tickwork.store.queries import LINE, LIVE_OF_WORKFLOW


async def blocker_for(engine: Engine, schedule: Schedule) -> str | None:
    """Under `overlap_scope: workflow`, the id of the workflow's oldest live execution, whoever started it.

    This is a query and guards no write, so two processes that start the workflow at one moment can both miss the other.
    """
    if schedule.spec.overlap_scope != "workflow":
        return None
    workflow = schedule.spec.workflow
    # A later start moves from the first index to the second as it begins, so this order of queries cannot miss it.
    come_due = await _later_start_come_due(engine, workflow)
    record = await first(engine, Scan(LIVE_OF_WORKFLOW, workflow))
    return record.key.id if record else come_due


async def _later_start_come_due(engine: Engine, workflow: str) -> str | None:
    scan = Scan(LINE, later_starts_of(workflow), stop=sortable(engine.now() + 1))
    async for execution in values(engine, scan, Execution):
        # On SQLite, a release that does not know this index leaves in it the starts that it has run.
        if execution.is_live:
            return execution.id
    return None


def exists(txn: Txn, schedule: Schedule, execution_id: str) -> bool:
    """An execution that a tick has claimed counts as existing, though its record may not be written yet."""
    return place_of(schedule, execution_id) is not None or txn.get(Execution, execution_id) is not None


def admit(
    txn: Txn,
    schedule: Schedule,
    execution_id: str,
    make: Callable[[], Execution],
    policy: OverlapPolicy | None,
    blocker: str | None = None,
) -> NoTurn | None:
    """Save the execution that `make` builds and return None, or return why the overlap policy refuses it."""
    before = without_ended(txn, schedule)
    listed, turn = overlap.admit(before, execution_id, policy or schedule.spec.overlap, blocker)
    if not overlap.is_turn(turn):
        return cast(NoTurn, turn)
    made = replace(make(), buffered=turn == "wait")
    execution = save_execution(txn, made).value
    # A trigger may stand in for a time still to come, which the clock must then not start again.
    listed = replace(listed, handled_until=max(listed.handled_until, execution.scheduled_at or 0))
    if execution.scheduled_at is not None and execution.trigger != "retry":
        listed = with_origins_spent(listed, execution.scheduled_at, txn.now)
    save_schedule(txn, before, ledger.with_start(listed, execution_id, txn.now))
    return None


def start_for(txn: Txn, schedule: Schedule, execution_id: str, trigger: Trigger, **changes: Any) -> Execution:
    """A new execution of the schedule's workflow, with its input unless `changes` has another."""
    start = Start(execution_id, schedule.spec.workflow, schedule.input, schedule.id, schedule.incarnation)
    return replace(new_execution(txn, start, trigger), **changes)
