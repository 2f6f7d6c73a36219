"""Taking a webhook's deliveries."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.schedule import Hook, Schedule
from tickwork.records.changes.lookups import require_schedule
from tickwork.records.transact import transact, transact_by_the_clock
from tickwork.records.txn import Txn
from tickwork.resources.schedules.triggers import Triggered, schedule_lock, suffix_for
from tickwork.rules.schedules.editing import as_of
from tickwork.rules.webhooks.deliveries import UNPROVEN, Delivery, payload_of, redelivery_key
from tickwork.scheduler.admission import admit, blocker_for, exists, start_for


async def deliver(
    engine: Engine, schedule_id: str, delivery: Delivery, unpack: Callable[[], Awaitable[bytes]]
) -> Triggered:
    """`unpack` undoes the body's compression. It is called only once the secret is proven."""

    def authenticate(txn: Txn) -> tuple[Schedule, Hook, str | None]:
        """An unknown id gets the same answer as a wrong secret, so that strangers cannot discover schedule ids."""
        with suppress(Refusal):
            if hook := (schedule := require_schedule(txn, schedule_id)).hook:
                return schedule, hook, redelivery_key(delivery, hook)
        raise Refusal("UNAUTHENTICATED", UNPROVEN)

    # Authenticate first, so that a stranger costs one read and never holds the schedule's lock.
    schedule, hook, key = await transact(engine, authenticate)
    execution_id = f"{schedule_id}:webhook:{suffix_for(engine, key)}"
    payload = payload_of(delivery, await unpack(), hook)

    def change(txn: Txn) -> Triggered:
        schedule, hook, _ = authenticate(txn)  # Again, in case the secret was revoked meanwhile.
        if exists(txn, schedule, execution_id):
            return Triggered(execution_id)
        if as_of(schedule, txn.now).pause:
            return Triggered(None, "paused")
        limits.check_size("payload", limits.INPUT_BYTES, schedule.input, payload)
        make = partial(start_for, txn, schedule, execution_id, "webhook", payload=payload)
        skipped = admit(txn, schedule, execution_id, make, hook.overlap, blocker)
        return Triggered(None if skipped else execution_id, skipped)

    async with schedule_lock(engine, schedule_id):
        blocker = await blocker_for(engine, schedule)
        return await transact_by_the_clock(engine, change)
