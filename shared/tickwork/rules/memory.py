"""What runs remember, and whose memory each run uses.

SINCE is when a schedule's last successful run began, and always belongs to the schedule. The Cursor and the items have
one of these owners:

    workflow:NAME                         a workflow's main memory; NAME@2 after two deletions of that name
    workflow:NAME:input:DIGEST            one input's, under `memory: input`
    schedule:ID:INCARNATION               a schedule's own
    schedule:ID:INCARNATION:input:DIGEST  the items of its triggers that gave another input
"""

import hashlib
from typing import NamedTuple

from msgspec.structs import replace

from tickwork.model.execution import Execution
from tickwork.model.jsontext import EMPTY, JsonText
from tickwork.model.memory import Cursor, Writer
from tickwork.model.schedule import KeptMemory, Schedule
from tickwork.model.spec import Scope
from tickwork.model.workflow import CURSOR, WorkflowMemory


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


NO_INPUT = digest_of_text(EMPTY.encoded_json)


def digest_of(given: JsonText) -> str:
    """The same for inputs that differ only in spacing or the order of keys."""
    return NO_INPUT if given == EMPTY else digest_of_text(given.canonical())


def workflow_owner(name: str, generation: int) -> str:
    return f"workflow:{name}@{generation}" if generation else f"workflow:{name}"


def workflow_of(owner: str) -> tuple[str, int] | None:
    """The name and generation of the workflow that this memory is deleted with. None for a schedule's memory."""
    kind, versioned_name, *_ = owner.split(":")
    name, _, generation = versioned_name.partition("@")
    return (name, int(generation or 0)) if kind == "workflow" else None


def schedule_owner(schedule_id: str, incarnation: str) -> str:
    return f"schedule:{schedule_id}:{incarnation}"


def private_memory_marker_id(schedule_id: str, incarnation: str) -> str:
    """The id of an empty Cursor, which says that this schedule's runs must never fall back on a workflow's memory."""
    return f"apart:{schedule_id}:{incarnation}"


def memory_scope(schedule: Schedule) -> Scope:
    if schedule.kept_memory:
        return schedule.kept_memory.scope
    return schedule.spec.memory or ("workflow" if schedule.input == EMPTY else "schedule")


def changes_memory(old: Schedule, new: Schedule) -> bool:
    scope = memory_scope(old)
    return scope != memory_scope(new) or (scope == "workflow" and old.spec.workflow != new.spec.workflow)


def with_memory_kept(old: Schedule, new: Schedule) -> Schedule:
    """An edit keeps the memory in use, unless it names `memory` or leaves the workflow that owns the memory."""
    new, scope = replace(new, kept_memory=None), memory_scope(old)
    if new.spec.memory or (scope == "workflow" and new.spec.workflow != old.spec.workflow):
        return new
    kept = old.kept_memory or KeptMemory(scope, digest_of(old.input))
    is_default = scope == memory_scope(new) and (scope == "schedule" or kept.input_digest == NO_INPUT)
    return new if is_default else replace(new, kept_memory=kept)


class WorkflowChoice(NamedTuple):
    """What a workflow says about the memory of its runs."""

    main_owner: str
    sharing: WorkflowMemory | None
    """The workflow's `memory` field."""
    main_input: str = NO_INPUT
    """Under `memory: input`, the digest of the input that has the main memory, from before that was set."""


class ScheduleChoice(NamedTuple):
    """What a schedule says about the memory of its runs."""

    own_owner: str
    scope: Scope
    kept_input: str | None = None

    @classmethod
    def of(cls, schedule: Schedule) -> "ScheduleChoice":
        kept_input = schedule.kept_memory.input_digest if schedule.kept_memory else None
        return cls(schedule_owner(schedule.id, schedule.incarnation), memory_scope(schedule), kept_input)


class Memory(NamedTuple):
    owner: str
    writer: Writer | None = None
    has_cursor: bool = True


def memory_for(
    workflow: WorkflowChoice, given: JsonText, schedule: ScheduleChoice | None = None, *, overrides_input: bool = False
) -> Memory:
    """Whose memory a run with this input uses. `overrides_input` is for a trigger with another input."""
    if schedule and overrides_input:
        if workflow.sharing == "input" and schedule.scope == "workflow":
            return memory_for(workflow, given)._replace(has_cursor=digest_of(given) != schedule.kept_input)
        if workflow.sharing == "workflow":
            return Memory(memory_for(workflow, given, schedule).owner, has_cursor=False)
        return Memory(f"{schedule.own_owner}:input:{digest_of(given)}", has_cursor=False)
    if schedule and schedule.scope == "schedule":
        return Memory(schedule.own_owner)
    actual = digest_of(given)
    digest = (schedule and schedule.kept_input) or actual
    if workflow.sharing == "input":
        if digest == workflow.main_input:
            return Memory(workflow.main_owner, Writer((digest,)))
        return Memory(f"{workflow.main_owner}:input:{digest}")
    # All schedules that use their workflow's memory share it, so each also stands for a run with no input.
    inputs = tuple(dict.fromkeys((digest, actual, NO_INPUT))) if schedule else (digest,)
    return Memory(workflow.main_owner, Writer(inputs, shares=workflow.sharing == "workflow"))


def memory_of_run(
    execution: Execution, workflow: WorkflowChoice, schedule: Schedule | None, *, stays_private: bool = False
) -> Memory:
    of_schedule = ScheduleChoice.of(schedule) if schedule else None
    if execution.schedule_id and execution.incarnation and (stays_private or not schedule):
        # If its schedule is gone, a run with an input must still not fall back on a Cursor that others share.
        scope: Scope = "schedule" if stays_private or execution.input != EMPTY else "workflow"
        of_schedule = ScheduleChoice(schedule_owner(execution.schedule_id, execution.incarnation), scope)
    # No two alerts have the same input, and no user chose it.
    given = EMPTY if execution.trigger == "notify" else execution.input
    memory = memory_for(workflow, given, of_schedule, overrides_input=execution.overrides_input)
    return memory._replace(has_cursor=False) if execution.trigger == "backfill" else memory


def belongs_to_another_input(cursor: Cursor, writer: Writer | None) -> bool:
    if writer is None or writer.shares or not cursor.inputs:
        return False
    return set(cursor.inputs).isdisjoint(writer.inputs)


def another_input_message(workflow: str) -> str:
    return (
        f'the memory of "{workflow}" was written by a run with another input. On that workflow, set "memory: input" to '
        'give each input its own Cursor and handled items, or "memory: workflow" to share them'
    )


def written_by(cursor: Cursor, writer: Writer | None) -> Cursor:
    if writer is None or set(writer.inputs) <= set(cursor.inputs):
        return cursor
    return replace(cursor, inputs=writer.inputs)


def with_since(execution: Execution, schedule: Schedule | None) -> Execution:
    if schedule is None or execution.trigger != "schedule":
        return execution
    return replace(execution, since=schedule.since, since_resets=schedule.since_resets)


def with_cursor(execution: Execution, cursor: Cursor, now: int) -> Execution:
    resets, yielded_at = cursor.rank
    objects = EMPTY if cursor.value is None else JsonText.of({CURSOR: cursor.value})
    # A run that saw this Cursor began after the one that yielded it, whatever their two clocks say.
    return replace(execution, own_objects=objects, cursor_rank=(resets, max(now, yielded_at + 1)))


def carries_cursor(execution: Execution, schedule: Schedule | None) -> bool:
    own_memory = schedule_owner(execution.schedule_id or "", execution.incarnation or "")
    if schedule is None and execution.memory == own_memory:
        return False  # The schedule was deleted with its Cursor, and this write would recreate the Cursor.
    return execution.status == "COMPLETED" and execution.cursor_yielded and execution.cursor_rank is not None


def cursor_after(cursor: Cursor, execution: Execution) -> Cursor:
    """Of runs that carry a Cursor, the one that began last wins, unless it began before a reset."""
    if execution.cursor_rank is None or execution.cursor_rank <= cursor.rank:
        return cursor
    value = JsonText.of(execution.objects.value()[CURSOR])
    return written_by(replace(cursor, value=value, rank=execution.cursor_rank), execution.writer)


def since_after(schedule: Schedule, execution: Execution) -> int | None:
    moves = execution.status == "COMPLETED" and execution.trigger == "schedule"
    if not moves or execution.started_at is None or execution.since_resets != schedule.since_resets:
        return schedule.since
    return max(schedule.since or 0, execution.started_at)


def reset(cursor: Cursor, value: JsonText | None) -> Cursor:
    return replace(cursor, value=value, rank=(cursor.rank[0] + 1, 0))
