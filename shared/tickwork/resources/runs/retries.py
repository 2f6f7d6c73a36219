"""Retrying an unsuccessful execution, from the step where it stopped."""

from collections.abc import Iterable

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution
from tickwork.model.memory import Item
from tickwork.records.changes.lookups import require_execution
from tickwork.records.changes.memory import was_deleted, with_memory
from tickwork.records.changes.owners import record_for_run
from tickwork.records.changes.saving import save_execution, schedule_of
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.resources.filtering import read_by_id
from tickwork.rules.runs.calling import RETRY_SUFFIX, retry_of
from tickwork.rules.runs.items import holding
from tickwork.rules.runs.retrying import check_retryable, overlap_for_retry, through_queue
from tickwork.scheduler.admission import admit


async def retries_of(engine: Engine, executions: Iterable[Execution]) -> dict[str, str]:
    """Maps the id of each retried execution to the id of its retry."""
    found = await read_by_id(engine, Execution, (each.id + RETRY_SUFFIX for each in executions if each.was_stopped))
    return {each.removesuffix(RETRY_SUFFIX): each for each in found}


async def retry(engine: Engine, execution_id: str) -> tuple[str, bool]:
    return await transact(engine, lambda txn: start_retry(txn, execution_id))


def start_retry(txn: Txn, execution_id: str, queue: str | None = None, created_from: int = 0) -> tuple[str, bool]:
    """The retry's id, and whether this call created it. Its `created_at` is no earlier than `created_from`."""
    stopped = require_execution(txn, execution_id)
    if existing := txn.get(Execution, stopped.id + RETRY_SUFFIX):
        return existing.id, False
    check_retryable(stopped, txn.now - txn.settings.retention)
    schedule = schedule_of(txn, stopped)
    # An execution that never began was given no SINCE or Cursor, so its retry gets them now.
    again = retry_of(with_memory(txn, stopped, schedule), txn.now)
    again = replace(through_queue(again, queue) if queue else again, created_at=max(txn.now, created_from))
    if again.item:
        again = _with_item_taken(txn, again, again.item)
    if schedule is None:
        save_execution(txn, again)
    elif admit(txn, schedule, again.id, lambda: again, overlap_for_retry(schedule.spec.overlap)):
        message = f"its schedule has {limits.LIVE_PER_SCHEDULE} live runs; retry when some have ended"
        raise Refusal("CONFLICT", message)
    record_for_run(txn, "retried", stopped, queue and f'Through the queue "{queue}"')
    return again.id, True


def _with_item_taken(txn: Txn, again: Execution, item: Item) -> Execution:
    stored = txn.get_unless_damaged(Item, item.id)
    if stored and stored.is_held:
        raise Refusal("CONFLICT", f'its item was listed again, and "{stored.execution_id}" has taken it')
    again = holding(again, item, stored, txn.now)
    if again.item and not was_deleted(txn, item.owner):
        txn.put(again.item)
    return again
