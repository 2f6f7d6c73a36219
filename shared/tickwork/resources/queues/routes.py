from typing import Annotated, Literal

from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.actions import PauseRequest
from tickwork.model.requests.checks import in_any_case, parse
from tickwork.resources.definition_routes import definition_router
from tickwork.resources.queues import operations
from tickwork.resources.queues.operations import RESOURCE
from tickwork.resources.runs.view import add_queue_deadlines, execution_summary
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams

router = definition_router(RESOURCE, wire.Queue, wire.QueuePage)


class RunsParams(PageParams):
    state: Annotated[Literal["waiting", "running"], in_any_case()] = "waiting"


@router.on("GET /{name}/executions", "read", "queue", wire.ExecutionPage)
async def list_queue_runs(engine: Engine, name: str, params: RunsParams) -> Response:
    """Lists waiting or running runs."""
    running = params.state == "running"
    runs, token = await operations.list_runs(engine, name, params.limit, params.page_token, running=running)
    views = [execution_summary(each) for each in runs]
    await add_queue_deadlines(engine, views)
    return answer({"executions": views, "next_page_token": token})


@router.on("POST /{name}/pause", "operate", "queue", wire.Queue, PauseRequest)
async def pause_queue(engine: Engine, name: str, body: Body) -> Response:
    """Pauses the queue.

    The answer is 409 if it already has another pause, unless you give `replace`.
    """
    queue = await operations.pause_queue(engine, name, parse(PauseRequest, body))
    return answer(await RESOURCE.view(engine, queue))


@router.on("POST /{name}/resume", "operate", "queue", wire.Queue)
async def resume_queue(engine: Engine, name: str) -> Response:
    """Resumes the queue."""
    return answer(await RESOURCE.view(engine, await operations.resume_queue(engine, name)))
