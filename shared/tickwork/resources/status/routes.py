import asyncio

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.resources.status.metrics import read_gauges
from tickwork.resources.status.operations import read_status
from tickwork.routing.answers import answer
from tickwork.routing.policy import Router
from tickwork.routing.shapes import Health

router = Router(tags=["operating"])


@router.on("GET /v1/health", "anyone", "operation", Health, during_restore=True)
async def get_health() -> Response:
    """Checks that the process answers."""
    return answer({"status": "ok"})


@router.on("GET /v1/status", "read", "operation", wire.ServiceStatus, during_restore=True)  # It reports the restore.
async def get_status(engine: Engine, request: Request) -> Response:
    """Reports problems, with 503."""
    view, problems = await read_status(engine, request.app.state.up_since)
    if not problems:
        return answer(view)
    cause = Refusal("UNAVAILABLE", next(iter(problems.values())))
    return answer({**view, "problems": problems, **cause.body()}, cause.status)


# Left out of the OpenAPI document, whose answers and errors are all JSON.
@router.on("GET /metrics", "read", "all", None, during_restore=True)
async def get_metrics(engine: Engine) -> Response:
    """Returns Prometheus metrics."""
    from tickwork.telemetry.prometheus import CONTENT_TYPE, as_text

    gauges = await read_gauges(engine)
    totals = await asyncio.to_thread(engine.telemetry.read_totals)
    return PlainTextResponse(as_text(gauges | totals), media_type=CONTENT_TYPE)
