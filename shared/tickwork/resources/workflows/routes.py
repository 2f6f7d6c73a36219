from pydantic import Field
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.resources.definition_routes import definition_router
from tickwork.resources.runs.lists.listing import last_runs
from tickwork.resources.workflows import operations
from tickwork.resources.workflows.view import workflow_views
from tickwork.routing.answers import answer
from tickwork.routing.inputs import PageParams, Params
from tickwork.routing.shapes import WorkflowDeleted
from tickwork.rules.preconditions import Precondition

router = definition_router(operations.RESOURCE, wire.Workflow, wire.WorkflowPage, without=("list", "delete"))


class WorkflowListParams(PageParams):
    last_run: bool = Field(False, description="Add each workflow's newest execution, at one more read for each.")


class WorkflowDeleteParams(Params):
    keep_memory: bool = Field(False, description="Leave its Cursors and items for the next workflow of this name.")


@router.on("GET", "read", "operation", wire.WorkflowPage)
async def list_workflows(engine: Engine, params: WorkflowListParams) -> Response:
    """Lists workflows by name."""
    found, token = await operations.RESOURCE.page(engine, params.limit, params.page_token)
    views = await workflow_views(engine, found)
    if params.last_run:
        for view, last_run in zip(views, await last_runs(engine, [view["name"] for view in views]), strict=True):
            view["last_run"] = last_run
    return answer({"workflows": views, "next_page_token": token})


@router.on("DELETE /{name}", "write", "workflow", WorkflowDeleted)
async def delete_workflow(
    engine: Engine, name: str, precondition: Precondition, params: WorkflowDeleteParams
) -> Response:
    """Deletes it and its memory.

    With `keep_memory`, the memory stays. The answer is 409 while a schedule, workflow or queue names it.
    """
    await operations.delete_workflow(engine, name, precondition, keep_memory=params.keep_memory)
    return answer({"name": name, "deleted": True})
