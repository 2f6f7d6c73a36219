from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, model_validator

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.model.memory import Item
from tickwork.model.requests.checks import parse
from tickwork.model.text.jsontext import JsonText, check_depth, loads, shown
from tickwork.resources.memory import operations
from tickwork.resources.memory.operations import FindOwner, memory_of_schedule, memory_of_workflow
from tickwork.resources.memory.request import CursorRequest, MemoryRequest
from tickwork.resources.runs.view import time_or_null
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams, Params, TheEngine, takes
from tickwork.routing.policy import Policy
from tickwork.routing.shapes import ItemDeleted
from tickwork.rules.security.redaction import without_echoes
from tickwork.timing import format_time

router = APIRouter(prefix="/v1", tags=["memory"])


class InputParams(Params):
    input: str | None = Field(
        None, description="As JSON. One input of a workflow with `memory: input`, or of a schedule's triggers."
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        """A blank `input` is kept, and so refused, since dropping it would change another input's memory."""
        return {name: value for name, value in data.items() if value not in ("", [""]) or name == "input"}

    def given(self) -> JsonText | None:
        if self.input is None:
            return None
        try:
            check_depth(value := loads(self.input))
        except ValueError:
            message = f'got {shown(self.input)}; expected JSON, such as {{"tenant": 1}}'
            raise Refusal("INVALID_REQUEST", message, "input") from None
        return JsonText.of(value)


class ItemListParams(InputParams, PageParams):
    failed: bool = Field(False, description="List the items whose last run did not complete instead.")


OfInput = Annotated[InputParams, Query()]
ItemFilters = Annotated[ItemListParams, Query()]


@router.get("/schedules/{schedule_id}/memory", response_model=wire.Memory)
@Policy("read", "schedule")
async def get_schedule_memory(engine: TheEngine, schedule_id: str) -> Response:
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, {})


@router.put("/schedules/{schedule_id}/memory", response_model=wire.Memory, openapi_extra=takes(MemoryRequest))
@Policy("write", "schedule")
async def set_schedule_memory(engine: TheEngine, schedule_id: str, body: Body) -> Response:
    """A field that is left out stays as it is, and null clears it."""
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, body)


@router.delete("/schedules/{schedule_id}/memory", response_model=wire.Memory)
@Policy("write", "schedule")
async def clear_schedule_memory(engine: TheEngine, schedule_id: str) -> Response:
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, {"since": None, "cursor": None})


@router.get("/schedules/{schedule_id}/items", response_model=wire.ItemPage)
@Policy("read", "schedule")
async def list_schedule_items(engine: TheEngine, schedule_id: str, params: ItemFilters) -> Response:
    return await _list_items(engine, memory_of_schedule(schedule_id, params.given()), params)


@router.delete("/schedules/{schedule_id}/items/{key}", response_model=ItemDeleted)
@Policy("write", "schedule")
async def forget_schedule_item(engine: TheEngine, schedule_id: str, key: str, params: OfInput) -> Response:
    await operations.forget_item(engine, memory_of_schedule(schedule_id, params.given()), key)
    return answer({"key": key, "deleted": True})


@router.get("/workflows/{name}/memory", response_model=wire.Memory)
@Policy("read", "workflow")
async def get_workflow_memory(engine: TheEngine, name: str, params: OfInput) -> Response:
    return await _change(engine, memory_of_workflow(name, params.given()), CursorRequest, {})


@router.put("/workflows/{name}/memory", response_model=wire.Memory, openapi_extra=takes(CursorRequest))
@Policy("write", "workflow")
async def set_workflow_memory(engine: TheEngine, name: str, body: Body, params: OfInput) -> Response:
    """A field that is left out stays as it is, and null clears it."""
    return await _change(engine, memory_of_workflow(name, params.given()), CursorRequest, body)


@router.delete("/workflows/{name}/memory", response_model=wire.Memory)
@Policy("write", "workflow")
async def clear_workflow_memory(engine: TheEngine, name: str, params: OfInput) -> Response:
    return await _change(engine, memory_of_workflow(name, params.given()), CursorRequest, {"cursor": None})


@router.get("/workflows/{name}/items", response_model=wire.ItemPage)
@Policy("read", "workflow")
async def list_workflow_items(engine: TheEngine, name: str, params: ItemFilters) -> Response:
    return await _list_items(engine, memory_of_workflow(name, params.given()), params)


@router.delete("/workflows/{name}/items/{key}", response_model=ItemDeleted)
@Policy("write", "workflow")
async def forget_workflow_item(engine: TheEngine, name: str, key: str, params: OfInput) -> Response:
    await operations.forget_item(engine, memory_of_workflow(name, params.given()), key)
    return answer({"key": key, "deleted": True})


async def _change(engine: Engine, find: FindOwner, body_model: type[CursorRequest], body: Any) -> Response:
    """The answer has the fields of `body_model`, since only a schedule has SINCE."""
    parse(body_model, body)
    since, cursor = await operations.change_memory(engine, find, parse(MemoryRequest, body), set(body))
    view = {
        "since": time_or_null(since),
        "cursor": cursor and without_echoes(cursor.value, cursor.echoes, engine.caller),
    }
    return answer({name: value for name, value in view.items() if name in body_model.model_fields})


async def _list_items(engine: Engine, find: FindOwner, params: ItemListParams) -> Response:
    items, token = await operations.list_items(engine, find, params.limit, params.page_token, failed=params.failed)
    return answer({"items": [_item_view(item, engine.caller) for item in items], "next_page_token": token})


def _item_view(item: Item, caller: Caller) -> wire.Item:
    return {
        "key": item.key,
        "workflow": item.workflow,
        "values": without_echoes(item.values, item.echoes, caller),
        "execution_id": item.execution_id if caller.reaches(item.execution_id) else "",
        "held_at": format_time(item.held_at),
    }
