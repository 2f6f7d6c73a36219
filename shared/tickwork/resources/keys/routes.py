from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from tickwork import wire
from tickwork.model import limits
from tickwork.model.keys import ApiKey
from tickwork.model.requests.checks import parse
from tickwork.resources.keys import operations
from tickwork.resources.keys.request import KeyRequest
from tickwork.resources.runs.view import time_or_null
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams, TheEngine, takes
from tickwork.routing.policy import Policy
from tickwork.routing.shapes import WorkflowDeleted
from tickwork.timing import format_time

router = APIRouter(prefix="/v1/keys", tags=["keys"])


@router.post("", status_code=201, response_model=wire.NewKey, openapi_extra=takes(KeyRequest))
@Policy("admin", "all")
async def create_key(engine: TheEngine, request: Request, body: Body) -> Response:
    wanted = parse(KeyRequest, body)
    token = await operations.create_key(engine, wanted)
    request.app.state.keys.forget()
    return answer({"name": wanted.name, "token": token}, 201)


class KeyListParams(PageParams):
    limit: int = Field(limits.KEYS, ge=1, le=limits.KEYS, description="By default, one page has every key.")


@router.get("", response_model=wire.KeyPage)
@Policy("admin", "all")
async def list_keys(engine: TheEngine, params: Annotated[KeyListParams, Query()]) -> Response:
    rest = [_view(key) for key in await operations.list_keys(engine) if key.caller.name > (params.page_token or "")]
    page = rest[: params.limit]
    return answer({"keys": page, "next_page_token": page[-1]["name"] if len(rest) > len(page) else None})


@router.delete("/{name}", response_model=WorkflowDeleted)
@Policy("admin", "all")
async def revoke_key(engine: TheEngine, request: Request, name: str) -> Response:
    await operations.revoke_key(engine, name)
    request.app.state.keys.forget()
    return answer({"name": name, "deleted": True})


def _view(key: ApiKey) -> wire.Key:
    return {
        "name": key.caller.name,
        "role": key.caller.role,
        "prefixes": list(key.caller.prefixes),
        "grants": list(key.caller.grants),
        "created_at": format_time(key.created_at),
        "expires_at": time_or_null(key.expires_at),
    }
