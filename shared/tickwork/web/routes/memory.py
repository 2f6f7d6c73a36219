from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.checks import parse
from tickwork.model.keys import Caller
from tickwork.model.memory import Item
from tickwork.model.requests.actions import CursorRequest, MemoryRequest
from tickwork.operations import memory
from tickwork.operations.memory import FindOwner, owner_of_schedule, owner_of_workflow
from tickwork.timing import format_time
from tickwork.web.answers import answer
from tickwork.web.reading.inputs import Body, PageParams, TheEngine, takes
from tickwork.web.views.runs import time_or_null
from tickwork.web.views.shapes import ItemDeleted


def _routes(kind: str, prefix: str, owner_in_path: Any, body_model: type[CursorRequest]) -> APIRouter:
    """The same five routes serve schedules and workflows. Only a schedule has SINCE."""
    router = APIRouter(prefix=prefix, tags=["memory"])
    fields, owner = set(body_model.model_fields), Depends(owner_in_path)

    async def change_and_answer(engine: Engine, find: FindOwner, body: Any) -> Response:
        parse(body_model, body)
        since, cursor = await memory.change_memory(engine, find, parse(MemoryRequest, body), set(body))
        view = {"since": time_or_null(since), "cursor": cursor}
        return answer({name: value for name, value in view.items() if name in fields})

    @router.get("/memory", name=f"get_{kind}_memory", response_model=wire.Memory)
    async def get_memory(engine: TheEngine, find: FindOwner = owner) -> Response:
        return await change_and_answer(engine, find, {})

    @router.put("/memory", name=f"set_{kind}_memory", response_model=wire.Memory, openapi_extra=takes(body_model))
    async def set_memory(engine: TheEngine, body: Body, find: FindOwner = owner) -> Response:
        """A field that is left out stays as it is, and null clears it."""
        return await change_and_answer(engine, find, body)

    @router.delete("/memory", name=f"clear_{kind}_memory", response_model=wire.Memory)
    async def clear_memory(engine: TheEngine, find: FindOwner = owner) -> Response:
        return await change_and_answer(engine, find, dict.fromkeys(fields))

    @router.get("/items", name=f"list_{kind}_items", response_model=wire.ItemPage)
    async def list_items(engine: TheEngine, page: Annotated[PageParams, Query()], find: FindOwner = owner) -> Response:
        items, token = await memory.list_items(engine, find, page.limit, page.page_token)
        return answer({"items": [_item_view(item, engine.caller) for item in items], "next_page_token": token})

    @router.delete("/items/{key}", name=f"forget_{kind}_item", response_model=ItemDeleted)
    async def forget_item(engine: TheEngine, key: str, find: FindOwner = owner) -> Response:
        await memory.forget_item(engine, find, key)
        return answer({"key": key, "deleted": True})

    return router


def _item_view(item: Item, caller: Caller) -> wire.Item:
    return {
        "key": item.key,
        "workflow": item.workflow,
        "values": item.values,
        "execution_id": item.execution_id if caller.reaches(item.execution_id) else "",
        "held_at": format_time(item.held_at),
    }


router = APIRouter()
router.include_router(_routes("schedule", "/v1/schedules/{schedule_id}", owner_of_schedule, MemoryRequest))
router.include_router(_routes("workflow", "/v1/workflows/{name}", owner_of_workflow, CursorRequest))
