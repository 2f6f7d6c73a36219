"""A schedule's webhook: making it, and taking its deliveries."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.schedule import Hook, Schedule
from tickwork.records.changes.lookups import require_schedule
from tickwork.records.transact import transact, transact_by_the_clock
from tickwork.records.txn import Txn
from tickwork.resources.schedules.operations import change_schedule
from tickwork.resources.schedules.request import HookRequest
from tickwork.resources.schedules.triggers import Triggered, schedule_lock, suffix_for
from tickwork.rules.schedules.editing import as_of
from tickwork.rules.security.access import check_may_use
from tickwork.rules.security.proof import matches_a_secret
from tickwork.rules.webhooks.deliveries import UNPROVEN, Delivery, payload_of, redelivery_key
from tickwork.scheduler.admission import admit, blocker_for, exists, start_for


async def create_hook(engine: Engine, schedule_id: str, request: HookRequest) -> Hook:
    # Hex digits are base64 too, as Standard Webhooks needs, and they pass through a URL unharmed.
    secret = request.secret or f"whsec_{engine.new_token()}{engine.new_token()}"

    def rule(schedule: Schedule, _: int) -> Schedule:
        check_may_use(engine.caller, f"workflow:{schedule.spec.workflow}", "workflow")  # A hook takes any payload.
        old = schedule.hook or Hook(secret, "buffer_all", in_url=False)
        overlap, in_url = request.overlap or old.overlap, old.in_url if request.in_url is None else request.in_url
        is_repeat = matches_a_secret(secret, [old.secret]) and (overlap, in_url) == (old.overlap, old.in_url)
        if schedule.hook and not is_repeat and not request.rotate:
            raise Refusal("CONFLICT", 'this schedule has a webhook; send {"rotate": true} to replace its secret')
        return replace(schedule, hook=Hook(secret, overlap, in_url, issued=bool(request.secret)))

    hook = (await change_schedule(engine, schedule_id, rule)).hook
    assert hook is not None
    return hook


async def delete_hook(engine: Engine, schedule_id: str) -> None:
    await change_schedule(engine, schedule_id, lambda schedule, _: replace(schedule, hook=None))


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
