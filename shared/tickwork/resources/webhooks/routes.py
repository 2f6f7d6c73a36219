from fastapi import Request, Response

from tickwork import wire
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import parse
from tickwork.resources.schedules.operations import get_schedule
from tickwork.resources.schedules.view import hook_view
from tickwork.resources.webhooks import intake, operations
from tickwork.resources.webhooks.request import HookPatch, HookRequest
from tickwork.resources.webhooks.view import deliveries_view
from tickwork.routing.answers import answer
from tickwork.routing.auth import bearer_of
from tickwork.routing.inputs import Body, TheEngine, make_room_to_parse, read_body, unpack
from tickwork.routing.policy import Router
from tickwork.routing.shapes import ScheduleDeleted
from tickwork.rules.webhooks.deliveries import Delivery

router = Router(tags=["schedules"])
_SCHEDULE = "/v1/schedules/{schedule_id}"

_NOT_STARTED = {
    "paused": "the schedule is paused; deliver this again once it is resumed",
    "overlap": 'a run is live, and the webhook\'s overlap is "skip"',
    "buffer_full": "the schedule has no room for another waiting run; deliver this again later",
}


@router.on(f"POST {_SCHEDULE}/hook", "write", "schedule", wire.Hook, HookRequest, status=201)
async def create_hook(engine: TheEngine, schedule_id: str, body: Body, request: Request) -> Response:
    hook = await operations.create_hook(engine, schedule_id, parse(HookRequest, body))
    base = engine.settings.public_url or str(request.base_url).rstrip("/")
    return answer({"url": f"{base}/hooks/{schedule_id}", "secret": hook.secret}, 201)


@router.on(f"PATCH {_SCHEDULE}/hook", "write", "schedule", wire.HookSettings, HookPatch)
async def update_hook(engine: TheEngine, schedule_id: str, body: Body) -> Response:
    """Changes the webhook's settings, and keeps its secret."""
    return answer(hook_view(await operations.update_hook(engine, schedule_id, parse(HookPatch, body)), engine.now()))


@router.on(f"DELETE {_SCHEDULE}/hook", "write", "schedule", ScheduleDeleted)
async def delete_hook(engine: TheEngine, schedule_id: str) -> Response:
    await operations.delete_hook(engine, schedule_id)
    return answer({"schedule_id": schedule_id, "deleted": True})


@router.on(f"GET {_SCHEDULE}/deliveries", "read", "schedule", wire.Deliveries)
async def list_deliveries(engine: TheEngine, schedule_id: str) -> Response:
    return answer(deliveries_view(await get_schedule(engine, schedule_id)))


@router.on("POST /hooks/{schedule_id}", "anyone", "operation", wire.Triggered, status=202, takes_anything=True)
async def deliver_webhook(engine: TheEngine, schedule_id: str, request: Request) -> Response:
    """Takes any body. It needs the webhook's own secret, and no API token."""
    token = request.query_params.get("token", "")
    delivery = Delivery(dict(request.headers), await read_body(request), bearer_of(request), token)

    async def content() -> bytes:
        body = await unpack(request, delivery.body)
        await make_room_to_parse(request, body)
        return body

    triggered = await intake.deliver(engine, schedule_id, delivery, content)
    view = triggered.view(schedule_id)
    if triggered.skipped:
        return answer({**view, **Refusal("CONFLICT", _NOT_STARTED[triggered.skipped]).body()}, 409)
    return answer(view, 202)
