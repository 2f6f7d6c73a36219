"""Saving, pausing, listing and deleting queues."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution, Ticket
from tickwork.model.queue import Queue, queue_id
from tickwork.model.requests.actions import PauseRequest
from tickwork.model.requests.checks import is_id, parse, require_id
from tickwork.model.workflow import Workflow
from tickwork.records.changes.history import definition_of, record, record_pause, record_save
from tickwork.records.changes.lookups import require_precondition, require_queue, require_workflow
from tickwork.records.changes.owners import within_reach
from tickwork.records.changes.saving import save_queue
from tickwork.records.encoding import Unreadable, decode, holders_of
from tickwork.records.paging import Scan, first, list_page, values, within_prefixes
from tickwork.records.transact import transact, transact_by_the_clock
from tickwork.records.txn import Txn
from tickwork.resources.queues.request import QueueRequest
from tickwork.rules.preconditions import UNCONDITIONAL, Precondition
from tickwork.rules.queues import line, states
from tickwork.rules.security.access import check_may_use, in_use
from tickwork.store.queries import LINE, QUEUES, WORKFLOWS


class Seen(NamedTuple):
    queue: Queue
    oldest_waiting_at: int | None


async def seen(engine: Engine, queue: Queue) -> Seen:
    found = await first(engine, Scan(LINE, queue.name)) if queue.waiting else None
    front = decode(found) if found else None
    return Seen(queue, front.ticket.at if isinstance(front, Execution) and front.ticket else None)


async def get_queue(engine: Engine, name: str) -> Seen:
    return await seen(engine, await transact(engine, lambda txn: require_queue(txn, name)))


async def list_queues(engine: Engine, limit: int, token: str | None) -> tuple[list[Seen | Unreadable], str | None]:
    found, token = await list_page(
        engine, within_prefixes(engine, [Scan(QUEUES)]), limit, token, lambda _, queue: queue
    )
    return [await seen(engine, each) if isinstance(each, Queue) else each for each in found], token


async def list_runs(
    engine: Engine, name: str, limit: int, token: str | None, *, running: bool
) -> tuple[list[Execution], str | None]:
    """Those that wait for a slot, or that hold one, in the order in which they came."""
    await transact(engine, lambda txn: require_queue(txn, name))
    scan = Scan(LINE, holders_of(name) if running else name)
    runs, token = await list_page(
        engine, scan, limit, token, lambda _, run: run if isinstance(run, Execution) else None
    )
    return await within_reach(engine, runs), token


async def put_queue(
    engine: Engine,
    name: str,
    data: Any,
    *,
    dry_run: bool = False,
    precondition: Precondition = UNCONDITIONAL,
    note: str | None = None,
) -> tuple[Seen, bool]:
    """The queue, and whether it is new."""
    require_id(name, "INVALID_QUEUE", "name")
    spec, incarnation = parse(QueueRequest, data).spec, engine.new_token()
    if spec.notify:
        check_may_use(engine.caller, f"workflow:{spec.notify}", "notify")
    left_in_line = await _left_in_line(engine, name)

    def change(txn: Txn) -> Queue:
        if spec.notify:
            require_workflow(txn, spec.notify, "notify")
        old = txn.get_unless_damaged(Queue, queue_id(name))
        if old and old.spec == spec:  # Ahead of the precondition: this may repeat a save whose reply was lost.
            return old
        require_precondition(txn, precondition, Queue, name)
        record_save(txn, "queue", name, definition_of(old.spec) if old else None, definition_of(spec), note)
        if old:
            return save_queue(txn, states.edited(old, spec, txn.now))
        new = Queue(name=name, incarnation=incarnation, spec=spec, created_at=txn.now, updated_at=txn.now)
        for ticket in left_in_line:
            new = line.after_joining(replace(new, arrivals=ticket.number), ticket)
        return save_queue(txn, new)

    queue = await transact(engine, change, dry_run=dry_run)
    return await seen(engine, queue), queue.incarnation == incarnation


async def _left_in_line(engine: Engine, name: str) -> list[Ticket]:
    """Runs still wait for a queue whose record was damaged or removed, and a new one takes them over."""
    if await transact(engine, lambda txn: txn.get_unless_damaged(Queue, queue_id(name))):
        return []
    return [run.ticket async for run in values(engine, Scan(LINE, name), Execution) if run.ticket]


async def pause_queue(engine: Engine, name: str, request: PauseRequest) -> Seen:
    def paused(queue: Queue, now: int) -> Queue:
        old, new = queue.pause, request.at(now)
        return queue if old and (old.note, old.until) == (new.note, new.until) else replace(queue, pause=new)

    return await _change(engine, name, paused)


async def resume_queue(engine: Engine, name: str) -> Seen:
    """Whoever resumes a tripped queue expects its target to be back, so it is probed at once."""
    return await _change(engine, name, lambda queue, now: states.probing_now(replace(queue, pause=None), now))


async def _change(engine: Engine, name: str, rule: Callable[[Queue, int], Queue]) -> Seen:
    def change(txn: Txn) -> Queue:
        if (new := rule(old := require_queue(txn, name), txn.now)) == old:
            return old
        record_pause(txn, "queue", name, new.pause)
        return save_queue(txn, new)

    return await seen(engine, await transact_by_the_clock(engine, change))


async def delete_queue(engine: Engine, name: str, precondition: Precondition = UNCONDITIONAL) -> None:
    # A workflow saved just after this check names a queue that is gone, and its step fails with that reason.
    async for workflow in values(engine, Scan(WORKFLOWS), Workflow):
        if name in workflow.definition.queues:
            raise in_use("CONFLICT", engine.caller, ("workflow", workflow.id), f'queue "{name}"')
    has_line = is_id(name) and await first(engine, Scan(LINE, name))

    def change(txn: Txn) -> None:
        queue = None
        with suppress(Unreadable):
            queue = require_queue(txn, name)
        require_precondition(txn, precondition, Queue, name)
        if (queue and queue.waiting) or has_line:
            raise Refusal("CONFLICT", f'runs wait in the queue "{name}"; let them through, or cancel them first')
        record(txn, "deleted", "queue", name, before=definition_of(queue.spec) if queue else None)
        txn.delete(Queue, queue_id(name))

    await transact(engine, change)
