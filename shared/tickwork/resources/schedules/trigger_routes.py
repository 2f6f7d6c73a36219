from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.checks import parse
from tickwork.resources.schedules import triggers
from tickwork.resources.schedules.backfill import backfill
from tickwork.resources.schedules.request import BackfillRequest, TriggerRequest
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body
from tickwork.routing.policy import Router

router = Router(tags=["schedules"])
_SCHEDULE = "/v1/schedules/{schedule_id}"


@router.on(f"POST {_SCHEDULE}/trigger", "operate", "schedule", wire.Triggered, TriggerRequest)
async def trigger_schedule(engine: Engine, schedule_id: str, body: Body, idempotency_key: str | None) -> Response:
    """Runs the schedule now."""
    triggered = await triggers.trigger(engine, schedule_id, parse(TriggerRequest, body), idempotency_key)
    return answer(triggered.view(schedule_id))


@router.on(f"POST {_SCHEDULE}/backfill", "operate", "schedule", wire.Backfilled, BackfillRequest)
async def backfill_schedule(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Runs past times."""
    return answer(await backfill(engine, schedule_id, parse(BackfillRequest, body)))
