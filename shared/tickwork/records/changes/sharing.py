"""The life of the record that holds large objects once for all the children that were given them.

The record has no expiry, since a child may wait for a year and be retried after that. A sweep deletes it once no
execution names it.
"""

import asyncio
from functools import partial

from tickwork.engine.context import Engine
from tickwork.engine.logs import logger
from tickwork.model.execution import Share, SharedObjects
from tickwork.records.paging import Scan, due_by, first, pages
from tickwork.records.transact import transact_each
from tickwork.records.txn import Txn
from tickwork.store.port import Record, StoreUnavailable
from tickwork.store.queries import DUE_OBJECTS, SHARERS
from tickwork.timing import DAY

SWEEP_SECONDS = 2
"""The tick waits for the sweep. What is left over stays due."""


def keep_shared(txn: Txn, share: Share) -> None:
    """For a change that creates an execution with `share`: a sweep under way cannot have seen that execution."""
    kept = txn.get_unless_damaged(SharedObjects, share.id)
    if share.objects and (kept is None or kept.due_at < txn.now + DAY):
        txn.put(SharedObjects(share.id, share.objects, txn.now + txn.settings.retention + 2 * DAY))


async def sweep_shared(engine: Engine) -> None:
    try:
        async with asyncio.timeout(SWEEP_SECONDS):
            async for page in pages(engine, due_by(DUE_OBJECTS, engine.now()), 10):
                sharers = await asyncio.gather(*(first(engine, Scan(SHARERS, each.key.id)) for each in page))
                changes = [
                    partial(_sweep, shared_id=each.key.id, sharer=by) for each, by in zip(page, sharers, strict=True)
                ]
                await transact_each(engine, changes)
    except (TimeoutError, StoreUnavailable) as error:
        logger.warning("Left some shared objects for the next sweep: %r", error)


def _sweep(txn: Txn, shared_id: str, sharer: Record | None) -> None:
    kept = txn.get_unless_damaged(SharedObjects, shared_id)
    if kept and kept.due_at > txn.now:
        return  # A new execution has named it since the query.
    if sharer is None:
        txn.delete(SharedObjects, shared_id)
    elif kept:
        gone_at = max(txn.now, sharer.expires_at or txn.now + txn.settings.retention)
        txn.put(SharedObjects(shared_id, kept.objects, gone_at + DAY))
