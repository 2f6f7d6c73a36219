"""The body of a PUT that sends back a definition as it was read, with some fields changed."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from starlette.requests import Request

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import dumps, loads
from tickwork.model.text.masks import masked_field, refuse_masked
from tickwork.routing.inputs import read_json
from tickwork.rules.security.masking import spellings_of, whole_secrets_of
from tickwork.rules.security.redaction import Redactor


async def read_edit(engine: Engine, request: Request, current: Callable[[], Awaitable[Mapping[str, Any]]]) -> Any:
    """Under If-Match, a field that is just as it was shown keeps its stored value. Any other mask is refused."""
    body, has_mask = await read_json(request)
    if not has_mask:
        return body
    if "if-match" in request.headers and isinstance(body, dict):
        with suppress(Refusal):  # The definition was deleted, so there is nothing to keep.
            stored = loads(dumps(await current()))
            redactor = Redactor(spellings_of(tuple(whole_secrets_of(engine.settings))), masks_credentials=False)
            shown = redactor.answer(stored, engine.caller)
            same = (field for field, value in body.items() if field in shown and value == shown[field])
            body = body | {field: stored[field] for field in same if masked_field(body[field]) is not None}
    refuse_masked(body)
    return body
