"""What an edit of a workflow's `memory` field does to its main memory."""

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.memory import Cursor
from tickwork.model.schedule import Schedule
from tickwork.model.workflow import Workflow
from tickwork.records.paging import Scan, values
from tickwork.records.txn import Txn
from tickwork.resources.memory.operations import holds_items
from tickwork.rules.memory import ScheduleChoice, WorkflowChoice, memory_for, workflow_owner
from tickwork.store.queries import SCHEDULES_BY


class SharingEnds(Exception):
    """The save needs `scheduled_inputs`, which a transaction cannot query."""

    def __init__(self, main: Cursor) -> None:
        self.main = main


async def scheduled_inputs(engine: Engine, name: str, main: Cursor) -> tuple[str, ...]:
    """The inputs of a schedule that uses this memory. Empty if there is no such schedule, or nothing to remember."""
    if main.value is not None or await holds_items(engine, main.id):
        async for schedule in values(engine, Scan(SCHEDULES_BY["workflow"], name), Schedule):
            if writer := memory_for(WorkflowChoice(main.id, None), schedule.input, ScheduleChoice.of(schedule)).writer:
                return writer.inputs
    return ()


def record_sharing(txn: Txn, old: Workflow | None, new: Workflow, scheduled: tuple[str, ...] | None) -> Workflow:
    """Store the setting in the Cursor, for live runs. Raises `SharingEnds` if it needs `scheduled` and has None."""
    sharing, owner = new.definition.memory, workflow_owner(new.id, new.generation)
    if old.definition.memory == sharing if old else not new.has_memory:
        return new
    main = txn.get_unless_damaged(Cursor, owner)
    if main is None and txn.has(Cursor, owner):
        return new  # A damaged Cursor must not pass for an empty one.
    main = replace(main or Cursor(owner), sharing=sharing or "unset")
    was_shared = old is None or old.definition.memory == "workflow"
    # A schedule that uses the memory counts as its writer, so that a start with another input cannot lock it out.
    if was_shared and (sharing is None or not main.inputs):
        if scheduled is None:
            raise SharingEnds(main)
        if scheduled and set(scheduled).isdisjoint(main.inputs):
            main = replace(main, inputs=scheduled)
    txn.put(main)
    return replace(new, has_memory=new.has_memory or bool(main.inputs))
