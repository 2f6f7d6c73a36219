from starlette.requests import Request
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import parse
from tickwork.resources.batches.operations import save_batch
from tickwork.resources.batches.request import MOST_BYTES, MOST_ENTRIES, DefinitionsRequest
from tickwork.resources.kinds import KINDS
from tickwork.routing import inputs
from tickwork.routing.answers import answer
from tickwork.routing.inputs import SaveParams
from tickwork.routing.policy import Router

router = Router(prefix="/v1", tags=["definitions"])


@router.on("POST /definitions", "write", "operation", wire.DefinitionChanges, DefinitionsRequest)
async def save_definitions(engine: Engine, request: Request, params: SaveParams) -> Response:
    """Checks and saves many definitions.

    `changes` is in the order of writing. An entry that differs from the saved definition only in spelling is
    `unchanged`, and passes any precondition. If any entry is refused, nothing is written, and the error and its
    `others` list every fault. If a write fails, the answer has `changes` beside `error`, each with its `outcome`. Send
    the request again to finish it.
    """
    body = await inputs.read_utf8(request, MOST_BYTES)
    await inputs.make_room_to_parse(request, body)
    batch = parse(DefinitionsRequest, inputs.parse_json(body))
    if (count := sum(len(getattr(batch, kind.plural)) for kind in KINDS.values())) > MOST_ENTRIES:
        message = f"got {count:,} definitions, over the limit of {MOST_ENTRIES:,}; send fewer at once"
        raise Refusal("PAYLOAD_TOO_LARGE", message)
    return answer({"changes": await save_batch(engine, batch, dry_run=params.dry_run)})
