"""The tick as a route of the API, for a process that serves all three functions."""

from fastapi import APIRouter, Request, Response

from tickwork import wire
from tickwork.routing.inputs import TheEngine
from tickwork.routing.policy import Policy
from tickwork.web.workers import serve_tick

router = APIRouter(prefix="/v1", tags=["operating"])


@router.post("/tick", response_model=wire.TickReport)
@Policy("admin", "tick", during_restore=True, checks_own_input=True)  # Also runs without FastAPI.
async def tick(engine: TheEngine, request: Request) -> Response:
    return await serve_tick(engine, request.app.state.dispatch, request)
