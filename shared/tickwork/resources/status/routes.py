from fastapi import APIRouter, Request, Response

from tickwork import wire
from tickwork.model.errors import Refusal
from tickwork.resources.runs.view import time_or_null
from tickwork.resources.status.operations import read_status
from tickwork.routing.answers import answer
from tickwork.routing.auth import access_view
from tickwork.routing.inputs import TheEngine
from tickwork.routing.shapes import Health
from tickwork.timing import format_time

router = APIRouter(prefix="/v1", tags=["operating"])


@router.get("/health", response_model=Health)
async def get_health() -> Response:
    return answer({"status": "ok"})


@router.get("/status", response_model=wire.ServiceStatus)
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
