from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from tickwork import wire
from tickwork.resources import lists
from tickwork.resources.runs.view import workflow_view
from tickwork.resources.workflows import operations as workflows
from tickwork.resources.workflows.request import WorkflowRequest
from tickwork.resources.workflows.warnings import save_warnings
from tickwork.routing.answers import answer, answer_definition
from tickwork.routing.edits import TheEdit
from tickwork.routing.inputs import Conditions, PageParams, Params, SaveParams, TheEngine, takes
from tickwork.routing.shapes import WorkflowDeleted

router = APIRouter(prefix="/v1/workflows", tags=["workflows"])


class WorkflowListParams(PageParams):
    last_run: bool = Field(False, description="Add each workflow's newest execution, at one more read for each.")


class WorkflowDeleteParams(Params):
    keep_memory: bool = Field(False, description="Leave its Cursors and items for the next workflow of this name.")


@router.get("", response_model=wire.WorkflowPage)
async def list_workflows(engine: TheEngine, params: Annotated[WorkflowListParams, Query()]) -> Response:
    found, token = await lists.list_workflows(engine, params.limit, params.page_token)
    views = [workflow_view(each) for each in found]
    if params.last_run:
        for view, last_run in zip(views, await lists.last_runs(engine, [view["name"] for view in views]), strict=True):
            view["last_run"] = last_run
    return answer({"workflows": views, "next_page_token": token})


@router.put(
    "/{name}",
    response_model=wire.Workflow,
    responses={201: {"model": wire.Workflow}},
    openapi_extra=takes(WorkflowRequest),
)
async def put_workflow(
    engine: TheEngine, name: str, edit: TheEdit, precondition: Conditions, params: Annotated[SaveParams, Query()]
) -> Response:
    async def current() -> wire.Workflow:
        return workflow_view(await workflows.get_workflow(engine, name))

    body = await edit.body(engine, current)
    workflow, created = await workflows.put_workflow(
        engine, name, body, dry_run=params.dry_run, precondition=precondition
    )
    view = workflow_view(workflow)
    if warnings := await save_warnings(engine, workflow):
        view["warnings"] = warnings
    return answer_definition(view, 201 if created else 200, dry_run=params.dry_run)


@router.get("/{name}", response_model=wire.Workflow)
async def get_workflow(engine: TheEngine, name: str) -> Response:
    workflow = await workflows.get_workflow(engine, name)
    return answer_definition(workflow_view(workflow))


@router.delete("/{name}", response_model=WorkflowDeleted)
async def delete_workflow(
    engine: TheEngine, name: str, precondition: Conditions, params: Annotated[WorkflowDeleteParams, Query()]
) -> Response:
    await workflows.delete_workflow(engine, name, precondition, keep_memory=params.keep_memory)
    return answer({"name": name, "deleted": True})
