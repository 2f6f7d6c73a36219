from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from tickwork import wire
from tickwork.model.errors import Refusal
from tickwork.resources.runs.view import time_or_null
from tickwork.resources.status.metrics import read_gauges
from tickwork.resources.status.operations import read_status
from tickwork.routing.answers import answer
from tickwork.routing.auth import access_view
from tickwork.routing.inputs import TheEngine
from tickwork.routing.policy import Policy
from tickwork.routing.shapes import Health
from tickwork.timing import format_time

router = APIRouter(tags=["operating"])


@router.get("/v1/health", response_model=Health)
@Policy("anyone", "operation", during_restore=True)
async def get_health() -> Response:
    return answer({"status": "ok"})


@router.get("/v1/status", response_model=wire.ServiceStatus)
@Policy("read", "operation", during_restore=True)  # It reports the restore.
async def get_status(engine: TheEngine, request: Request) -> Response:
    status = await read_status(engine, request.app.state.up_since)
    view = {
        "last_tick_at": time_or_null(status.last_tick_at),
        "oldest_overdue_at": time_or_null(status.oldest_overdue_at),
        "now": format_time(engine.now()),
        **access_view(engine.caller),
    }
    if not status.problems:
        return answer(view)
    cause = Refusal("UNAVAILABLE", next(iter(status.problems.values())))
    return answer({**view, "problems": status.problems, **cause.body()}, cause.status)


# Left out of the OpenAPI document, whose answers and errors are all JSON.
@router.get("/metrics", include_in_schema=False)
@Policy("read", "all", during_restore=True)
async def get_metrics(engine: TheEngine) -> Response:
    from tickwork.telemetry.prometheus import CONTENT_TYPE, as_text

    gauges = await read_gauges(engine)
    return PlainTextResponse(as_text(gauges | engine.telemetry.tally.read()), media_type=CONTENT_TYPE)
