from msgspec.structs import asdict
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.requests.checks import parse
from tickwork.resources.keys import operations
from tickwork.resources.keys.request import KeyRequest
from tickwork.resources.views import view_of
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams
from tickwork.routing.policy import Router
from tickwork.routing.shapes import WorkflowDeleted

router = Router(prefix="/v1/keys", tags=["keys"])


@router.on("POST", "admin", "all", wire.NewKey, KeyRequest, status=201)
async def create_key(engine: Engine, request: Request, body: Body) -> Response:
    """Creates a key.

    Only this answer has the token, since only its hash is stored. The answer is 409 if the name is taken.
    """
    wanted = parse(KeyRequest, body)
    token = await operations.create_key(engine, wanted)
    request.app.state.keys.forget()
    return answer({"name": wanted.name, "token": token}, 201)


class KeyListParams(PageParams):
    limit: int = Field(limits.KEYS, ge=1, le=limits.KEYS, description="By default, one page has every key.")


@router.on("GET", "admin", "all", wire.KeyPage)
async def list_keys(engine: Engine, params: KeyListParams) -> Response:
    """Lists keys."""
    keys = await operations.list_keys(engine)
    rest = [view_of(wire.Key, key, **asdict(key.caller)) for key in keys if key.caller.name > (params.page_token or "")]
    page = rest[: params.limit]
    return answer({"keys": page, "next_page_token": page[-1]["name"] if len(rest) > len(page) else None})


@router.on("DELETE /{name}", "admin", "all", WorkflowDeleted)
async def revoke_key(engine: Engine, request: Request, name: str) -> Response:
    """Revokes a key within 10 s."""
    await operations.revoke_key(engine, name)
    request.app.state.keys.forget()
    return answer({"name": name, "deleted": True})
