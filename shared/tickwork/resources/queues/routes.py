from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from tickwork import wire
from tickwork.model.requests.actions import PauseRequest
from tickwork.model.requests.checks import in_any_case, parse
from tickwork.resources.queues import operations as queues
from tickwork.resources.queues.request import QueueRequest
from tickwork.resources.queues.view import queue_view
from tickwork.resources.runs.view import add_queue_deadlines, execution_summary
from tickwork.routing.answers import answer, answer_definition
from tickwork.routing.edits import TheEdit
from tickwork.routing.inputs import Body, Conditions, PageParams, SaveParams, TheEngine, takes
from tickwork.routing.shapes import WorkflowDeleted

router = APIRouter(prefix="/v1/queues", tags=["queues"])


class RunsParams(PageParams):
    state: Annotated[Literal["waiting", "running"], in_any_case()] = "waiting"


@router.get("", response_model=wire.QueuePage)
async def list_queues(engine: TheEngine, params: Annotated[PageParams, Query()]) -> Response:
    found, token = await queues.list_queues(engine, params.limit, params.page_token)
    return answer({"queues": [queue_view(each, engine.now()) for each in found], "next_page_token": token})


@router.put(
    "/{name}", response_model=wire.Queue, responses={201: {"model": wire.Queue}}, openapi_extra=takes(QueueRequest)
)
async def put_queue(
    engine: TheEngine, name: str, edit: TheEdit, precondition: Conditions, params: Annotated[SaveParams, Query()]
) -> Response:
    async def current() -> wire.Queue:
        return queue_view(await queues.get_queue(engine, name), engine.now())

    body = await edit.body(engine, current)
    seen, created = await queues.put_queue(engine, name, body, dry_run=params.dry_run, precondition=precondition)
    return answer_definition(queue_view(seen, engine.now()), 201 if created else 200, dry_run=params.dry_run)


@router.get("/{name}", response_model=wire.Queue)
async def get_queue(engine: TheEngine, name: str) -> Response:
    return answer_definition(queue_view(await queues.get_queue(engine, name), engine.now()))


@router.get("/{name}/executions", response_model=wire.ExecutionPage)
async def list_queue_runs(engine: TheEngine, name: str, params: Annotated[RunsParams, Query()]) -> Response:
    running = params.state == "running"
    runs, token = await queues.list_runs(engine, name, params.limit, params.page_token, running=running)
    views = [execution_summary(each) for each in runs]
    await add_queue_deadlines(engine, views)
    return answer({"executions": views, "next_page_token": token})


@router.post("/{name}/pause", response_model=wire.Queue, openapi_extra=takes(PauseRequest))
async def pause_queue(engine: TheEngine, name: str, body: Body) -> Response:
    return answer_definition(
        queue_view(await queues.pause_queue(engine, name, parse(PauseRequest, body)), engine.now())
    )


@router.post("/{name}/resume", response_model=wire.Queue)
async def resume_queue(engine: TheEngine, name: str) -> Response:
    return answer_definition(queue_view(await queues.resume_queue(engine, name), engine.now()))


@router.delete("/{name}", response_model=WorkflowDeleted)
async def delete_queue(engine: TheEngine, name: str, precondition: Conditions) -> Response:
    await queues.delete_queue(engine, name, precondition)
    return answer({"name": name, "deleted": True})
