"""Saving, finding and deleting workflows."""

from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.queue import Queue, queue_id
from tickwork.model.requests.checks import is_id, require_id
from tickwork.model.workflow import Workflow
from tickwork.records.changes.history import record, record_save
from tickwork.records.changes.lookups import require_precondition, require_queue, require_workflow
from tickwork.records.changes.memory import end_generation, new_workflow
from tickwork.records.encoding import Unreadable
from tickwork.records.paging import Scan, first, values
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.resources.memory.operations import forget_owner
from tickwork.resources.memory.sharing import SharingEnds, record_sharing, scheduled_inputs
from tickwork.resources.workflows.request import parse_workflow
from tickwork.rules.deployable import check_deployable
from tickwork.rules.preconditions import UNCONDITIONAL, Precondition
from tickwork.rules.security.access import check_workflow, in_use
from tickwork.store.port import StoreUnavailable
from tickwork.store.queries import QUEUES, SCHEDULES_BY, WORKFLOWS


async def get_workflow(engine: Engine, name: str) -> Workflow:
    return await transact(engine, lambda txn: require_workflow(txn, name))


async def put_workflow(
    engine: Engine,
    name: str,
    data: Any,
    *,
    dry_run: bool = False,
    precondition: Precondition = UNCONDITIONAL,
    note: str | None = None,
) -> tuple[Workflow, bool]:
    """The workflow, and whether it is new."""
    require_id(name, "INVALID_WORKFLOW", "name")
    request = parse_workflow(data)
    check_workflow(engine.caller, request.definition, at_top="steps" not in data)
    check_deployable(request.definition, engine.settings, at_top="steps" not in data)
    stored = request.stored()

    def change(txn: Txn, scheduled: tuple[str, ...] | None = None) -> tuple[Workflow, bool]:
        old = txn.get_unless_damaged(Workflow, name)
        if old and old.stored == stored:  # Ahead of the precondition: this may repeat a save whose reply was lost.
            return txn.put(replace(old, old_defaults=())).value if old.old_defaults else old, False
        require_precondition(txn, precondition, Workflow, name)
        txn.load((Queue, queue_id(each)) for each in request.definition.queues)
        txn.load((Workflow, each) for each in request.definition.notifies)
        for place, step in enumerate(request.definition.steps):
            at = f"steps[{place}]." if "steps" in data else ""
            if queue := getattr(step, "queue", None):
                require_queue(txn, queue, f"{at}queue")
            if notify := getattr(step, "notify", None):
                require_workflow(txn, notify, f"{at}notify")
        new = (
            replace(old, stored=stored, updated_at=txn.now, old_defaults=()) if old else new_workflow(txn, name, stored)
        )
        new = record_sharing(txn, old, new, scheduled)
        record_save(txn, "workflow", name, old.stored if old else None, stored, note)
        return txn.put(replace(new, saved_with_prefixes=txn.caller.prefixes)).value, old is None

    try:
        return await transact(engine, change, dry_run=dry_run)
    except SharingEnds as ending:
        scheduled = await scheduled_inputs(engine, name, ending.main)
        return await transact(engine, partial(change, scheduled=scheduled), dry_run=dry_run)


async def delete_workflow(
    engine: Engine, name: str, precondition: Precondition = UNCONDITIONAL, *, keep_memory: bool = False
) -> None:
    """With `keep_memory`, the next workflow of this name has the Cursors and items of this one."""
    # A schedule saved just after this check finds no workflow, and its times are skipped as `start_failed`.
    if is_id(name) and (user := await _user_of(engine, name)):
        raise in_use("WORKFLOW_IN_USE", engine.caller, user, f'workflow "{name}"')

    def change(txn: Txn) -> str | None:
        before = None
        with suppress(Unreadable):
            before = require_workflow(txn, name).stored
        require_precondition(txn, precondition, Workflow, name)
        record(txn, "deleted", "workflow", name, before=before)
        txn.delete(Workflow, name)
        return None if keep_memory else end_generation(txn, name)

    if owner := await transact(engine, change):
        with suppress(StoreUnavailable, Unreadable):  # The deletion has landed, and the memory is out of reach.
            await forget_owner(engine, owner)


async def _user_of(engine: Engine, name: str) -> tuple[str, str] | None:
    for field in ("workflow", "notify"):
        if found := await first(engine, Scan(SCHEDULES_BY[field], name)):
            return "schedule", found.key.id
    async for queue in values(engine, Scan(QUEUES), Queue):
        if queue.spec.notify == name:
            return "queue", queue.name
    async for other in values(engine, Scan(WORKFLOWS), Workflow):
        if other.id != name and name in (*other.definition.calls, *other.definition.notifies):
            return "workflow", other.id
    return None
