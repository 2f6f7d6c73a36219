from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.limits import KIB, REQUEST_BYTES
from tickwork.model.requests.checks import parse
from tickwork.resources.schedules.operations import get_schedule
from tickwork.resources.schedules.triggers import Triggered
from tickwork.resources.schedules.view import hook_view
from tickwork.resources.webhooks import intake, operations
from tickwork.resources.webhooks.request import HookPatch, HookRequest
from tickwork.resources.webhooks.view import deliveries_view
from tickwork.routing.answers import COMMON_HEADERS, answer
from tickwork.routing.auth import bearer_of
from tickwork.routing.inputs import (
    Body,
    make_room_to_parse,
    read_body,
    request_too_large,
    reservation_of,
    unpack,
)
from tickwork.routing.policy import Router
from tickwork.routing.shapes import ScheduleDeleted
from tickwork.rules.webhooks.deliveries import Delivery
from tickwork.rules.webhooks.senders import Reply, is_certificate_check

router = Router(tags=["schedules"])
_SCHEDULE = "/v1/schedules/{schedule_id}"

_GITHUB_BYTES = 25 * KIB * KIB
"""The most that GitHub sends. It never redelivers by itself, so a body that is too large is read to verify it."""
_OTHERS_BYTES = 4 * KIB * KIB
"""Less, since verifying other senders' bodies decodes and parses them."""
_NOT_STARTED = {
    "overlap": 'a run is live, and the webhook\'s overlap is "skip"',
    "buffer_full": "the schedule has no room for another waiting run; deliver this again later",
}


@router.on(f"POST {_SCHEDULE}/hook", "write", "schedule", wire.Hook, HookRequest, status=201)
async def create_hook(engine: Engine, schedule_id: str, body: Body, request: Request) -> Response:
    """Creates or rotates the webhook.

    The answer is 409 if a webhook exists and `rotate` is not set.
    """
    hook = await operations.create_hook(engine, schedule_id, parse(HookRequest, body))
    base = engine.settings.public_url or str(request.base_url).rstrip("/")
    return answer({"url": f"{base}/hooks/{schedule_id}", "secret": hook.secret}, 201)


@router.on(f"PATCH {_SCHEDULE}/hook", "write", "schedule", wire.HookSettings, HookPatch)
async def update_hook(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Changes the webhook's settings.

    The secret stays.
    """
    return answer(hook_view(await operations.update_hook(engine, schedule_id, parse(HookPatch, body)), engine.now()))


@router.on(f"DELETE {_SCHEDULE}/hook", "write", "schedule", ScheduleDeleted)
async def delete_hook(engine: Engine, schedule_id: str) -> Response:
    """Deletes the webhook."""
    await operations.delete_hook(engine, schedule_id)
    return answer({"schedule_id": schedule_id, "deleted": True})


@router.on(f"GET {_SCHEDULE}/deliveries", "read", "schedule", wire.Deliveries)
async def list_deliveries(engine: Engine, schedule_id: str) -> Response:
    """Lists the newest 50 deliveries."""
    return answer(deliveries_view(await get_schedule(engine, schedule_id)))


@router.on("POST /hooks/{schedule_id}", "anyone", "operation", wire.Triggered, status=202, takes_anything=True)
async def deliver_webhook(engine: Engine, schedule_id: str, request: Request) -> Response:
    """Takes a webhook delivery.

    Any body is accepted. It needs the webhook's own secret, and no API token. A handshake, a delivery that `only`
    filters out, and a delivery from Slack get 200.
    """
    body, unread = await _read(request)
    delivery = Delivery(dict(request.headers), body, bearer_of(request), request.query_params.get("token", ""))
    if is_certificate_check(delivery):
        return _reply(Reply())

    async def content() -> bytes:
        if unread:
            raise unread
        body = await unpack(request, delivery.body)
        await make_room_to_parse(request, body)
        return body

    try:
        delivered = await intake.deliver(engine, schedule_id, delivery, content)
    except Refusal as refusal:
        raise unread or refusal from None  # Without the body, a right signature looks wrong.
    view = Triggered(delivered.execution_id, delivered.skipped).view(schedule_id)
    if why := _NOT_STARTED.get(delivered.outcome):
        return answer({**view, **Refusal("CONFLICT", why).body()}, 409)
    return _reply(delivered.reply) if delivered.reply else answer(view, 200 if delivered.skipped else 202)


async def _read(request: Request) -> tuple[bytes, Refusal | None]:
    """The body, and why it cannot be taken. If the request still proves authentic, that loss is recorded."""
    most = _GITHUB_BYTES if "x-hub-signature-256" in request.headers else _OTHERS_BYTES
    try:
        body = await read_body(request, only_to_verify=most)
    except Refusal as refusal:
        return b"", refusal
    if len(body) <= REQUEST_BYTES:
        return body, None
    await reservation_of(request).take_turn()  # Checking its signature blocks the event loop.
    return body, request_too_large(REQUEST_BYTES)


def _reply(reply: Reply) -> Response:
    return PlainTextResponse(reply.text, headers={**COMMON_HEADERS, **reply.headers})
