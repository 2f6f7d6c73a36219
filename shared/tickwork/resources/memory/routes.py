from typing import Any

from pydantic import Field
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.model.requests.checks import parse
from tickwork.model.requests.filters import Group
from tickwork.model.runs.memory import Item
from tickwork.model.text.jsontext import JsonText, check_depth, loads, shown
from tickwork.resources.memory import operations
from tickwork.resources.memory.operations import FindOwner, memory_of_schedule, memory_of_workflow
from tickwork.resources.memory.request import CursorRequest, MemoryRequest
from tickwork.resources.runs.view import time_or_null
from tickwork.resources.views import view_of
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams, Params
from tickwork.routing.policy import Router
from tickwork.routing.shapes import ItemDeleted
from tickwork.rules.security.redaction import without_echoes

router = Router(prefix="/v1", tags=["memory"])


class InputParams(Params):
    input: str | None = Field(
        None, description="As JSON. One input of a workflow with `memory: input`, or of a schedule's triggers."
    )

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


class GroupParams(InputParams):
    group: Group | None = Field(None, description="One group of a workflow with `group_by`.")

    def memory_of(self, workflow: str) -> FindOwner:
        return memory_of_workflow(workflow, self.given(), self.group)


class GroupItemListParams(GroupParams, ItemListParams):
    pass


@router.on("GET /schedules/{schedule_id}/memory", "read", "schedule", wire.Memory)
async def get_schedule_memory(engine: Engine, schedule_id: str) -> Response:
    """Returns the Cursor and `since`."""
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, {})


@router.on("PUT /schedules/{schedule_id}/memory", "write", "schedule", wire.Memory, MemoryRequest)
async def set_schedule_memory(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Sets the Cursor or `since`.

    A field that is left out stays as it is, and null clears it.
    """
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, body)


@router.on("DELETE /schedules/{schedule_id}/memory", "write", "schedule", wire.Memory)
async def clear_schedule_memory(engine: Engine, schedule_id: str) -> Response:
    """Clears the Cursor and `since`."""
    return await _change(engine, memory_of_schedule(schedule_id), MemoryRequest, {"since": None, "cursor": None})


@router.on("GET /schedules/{schedule_id}/items", "read", "schedule", wire.ItemPage)
async def list_schedule_items(engine: Engine, schedule_id: str, params: ItemListParams) -> Response:
    """Lists handled items."""
    return await _list_items(engine, memory_of_schedule(schedule_id, params.given()), params)


@router.on("DELETE /schedules/{schedule_id}/items/{key}", "write", "schedule", ItemDeleted)
async def forget_schedule_item(engine: Engine, schedule_id: str, key: str, params: InputParams) -> Response:
    """Forgets an item."""
    await operations.forget_item(engine, memory_of_schedule(schedule_id, params.given()), key)
    return answer({"key": key, "deleted": True})


@router.on("GET /workflows/{name}/memory", "read", "workflow", wire.Memory)
async def get_workflow_memory(engine: Engine, name: str, params: GroupParams) -> Response:
    """Returns the Cursor."""
    return await _change(engine, params.memory_of(name), CursorRequest, {})


@router.on("PUT /workflows/{name}/memory", "write", "workflow", wire.Memory, CursorRequest)
async def set_workflow_memory(engine: Engine, name: str, body: Body, params: GroupParams) -> Response:
    """Sets the Cursor.

    A field that is left out stays as it is, and null clears it.
    """
    return await _change(engine, params.memory_of(name), CursorRequest, body)


@router.on("DELETE /workflows/{name}/memory", "write", "workflow", wire.Memory)
async def clear_workflow_memory(engine: Engine, name: str, params: GroupParams) -> Response:
    """Clears the Cursor."""
    return await _change(engine, params.memory_of(name), CursorRequest, {"cursor": None})


@router.on("GET /workflows/{name}/items", "read", "workflow", wire.ItemPage)
async def list_workflow_items(engine: Engine, name: str, params: GroupItemListParams) -> Response:
    """Lists handled items."""
    return await _list_items(engine, params.memory_of(name), params)


@router.on("DELETE /workflows/{name}/items/{key}", "write", "workflow", ItemDeleted)
async def forget_workflow_item(engine: Engine, name: str, key: str, params: GroupParams) -> Response:
    """Forgets an item."""
    await operations.forget_item(engine, params.memory_of(name), key)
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
    values, execution_id = without_echoes(item.values, item.echoes, caller), item.execution_id
    return view_of(wire.Item, item, values=values, execution_id=execution_id if caller.reaches(execution_id) else "")
