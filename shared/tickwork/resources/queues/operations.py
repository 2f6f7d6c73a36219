"""Saving, pausing, listing and deleting queues."""

from collections.abc import Callable

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution, Ticket
from tickwork.model.queue import Queue, queue_id
from tickwork.model.references import references
from tickwork.model.requests.actions import PauseRequest
from tickwork.model.requests.checks import is_id, parse
from tickwork.records.changes.history import definition_of, record_pause
from tickwork.records.changes.lookups import require_queue
from tickwork.records.changes.owners import within_reach
from tickwork.records.changes.saving import save_queue
from tickwork.records.clock import check_clock
from tickwork.records.encoding import holders_of
from tickwork.records.group_commit import transact_grouped
from tickwork.records.paging import Scan, first, list_page, values
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.resources.definitions import PreparedSave, Resource, Saved, SaveRequest, record_edit, require_references
from tickwork.resources.kinds import QUEUE
from tickwork.resources.queues.request import QueueRequest
from tickwork.resources.queues.view import queue_views
from tickwork.rules import pauses
from tickwork.rules.preconditions import Precondition
from tickwork.rules.queues import line, states
from tickwork.rules.security.access import check_grants
from tickwork.store.queries import LINE, QUEUES


async def list_runs(
    engine: Engine, name: str, limit: int, token: str | None, *, running: bool
) -> tuple[list[Execution], str | None]:
    """The runs that wait for a slot, or with `running` the runs that hold one, in order of arrival."""
    await transact(engine, lambda txn: require_queue(txn, name))
    scan = Scan(LINE, holders_of(name) if running else name)
    runs, token = await list_page(
        engine, scan, limit, token, lambda _, run: run if isinstance(run, Execution) else None
    )
    return await within_reach(engine, runs), token


async def _prepare_save(engine: Engine, request: SaveRequest) -> PreparedSave[Queue]:
    name, spec, incarnation = request.name, parse(QueueRequest, request.data).spec, engine.new_token()
    check_grants(engine.caller, references(spec))
    left_in_line = await _left_in_line(engine, name)

    def change(txn: Txn) -> Saved[Queue]:
        require_references(txn, references(spec))
        old = txn.get_unless_damaged(Queue, queue_id(name))
        if old and old.spec == spec:
            return Saved(old, old.incarnation == incarnation)  # It may be our own write, whose reply was lost.
        record_edit(txn, QUEUE, request, definition_of(old.spec) if old else None, definition_of(spec))
        if old:
            return Saved(save_queue(txn, states.edited(old, spec, txn.now)), False)
        new = Queue(name=name, incarnation=incarnation, spec=spec, created_at=txn.now, updated_at=txn.now)
        for ticket in left_in_line:
            new = line.after_joining(replace(new, arrivals=ticket.number), ticket)
        return Saved(save_queue(txn, new), True)

    return PreparedSave(change)


async def _left_in_line(engine: Engine, name: str) -> list[Ticket]:
    """The tickets of runs that wait for a queue whose record was damaged or removed. A new queue takes them over."""
    if await transact(engine, lambda txn: txn.get_unless_damaged(Queue, queue_id(name))):
        return []
    return [run.ticket async for run in values(engine, Scan(LINE, name), Execution) if run.ticket]


async def pause_queue(engine: Engine, name: str, request: PauseRequest) -> Queue:
    def paused(queue: Queue, now: int) -> Queue:
        wanted = request.at(now, engine.caller.name)
        return replace(queue, pause=pauses.chosen(states.pause_of(queue, now), wanted, replaces=request.replace))

    return await _change(engine, name, paused)


async def resume_queue(engine: Engine, name: str) -> Queue:
    """Whoever resumes a tripped queue expects its target to be back, so it is probed at once."""
    return await _change(engine, name, lambda queue, now: states.probing_now(replace(queue, pause=None), now))


async def _change(engine: Engine, name: str, rule: Callable[[Queue, int], Queue]) -> Queue:
    def change(txn: Txn) -> Queue:
        if (new := rule(old := require_queue(txn, name), txn.now)) == old:
            return old
        record_pause(txn, "queue", name, new.pause)
        return save_queue(txn, new)

    await check_clock(engine)  # The change may decide by the time to write nothing.
    return await transact_grouped(engine, change)


async def _delete(engine: Engine, name: str, precondition: Precondition) -> None:
    has_line = is_id(name) and await first(engine, Scan(LINE, name))

    def refuse_if_runs_wait(_: Txn, queue: Queue | None) -> None:
        if (queue and queue.waiting) or has_line:
            raise Refusal("CONFLICT", f'runs wait in the queue "{name}"; let them through, or cancel them first')

    await RESOURCE.remove(engine, name, precondition, refuse_if_runs_wait)


RESOURCE = Resource[Queue](
    kind=QUEUE,
    query=QUEUES,
    spec_of=lambda queue: queue.spec,
    text_of=lambda queue: definition_of(queue.spec),
    views=queue_views,
    prepare_save=_prepare_save,
    delete=_delete,
)
put_queue = RESOURCE.save
