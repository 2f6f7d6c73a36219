"""The body of a PUT that sends back a definition as it was read, with some fields changed."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Request

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import dumps, loads
from tickwork.model.text.masks import masked_field, refuse_masked
from tickwork.routing.inputs import read_json
from tickwork.rules.security.redaction import Redactor
from tickwork.steps.masking import spellings_of, whole_secrets_of


class Edit:
    def __init__(self, request: Request, sent: Annotated[tuple[Any, bool], Depends(read_json)]) -> None:
        self._body, self._has_mask = sent
        self._is_of_a_version = "if-match" in request.headers

    async def body(self, engine: Engine, current: Callable[[], Awaitable[Mapping[str, Any]]]) -> Any:
        """Under If-Match, a field that is just as it was shown keeps its stored value. Any other mask is refused."""
        body = self._body
        if not self._has_mask:
            return body
        if self._is_of_a_version and isinstance(body, dict):
            with suppress(Refusal):  # The definition was deleted, so there is nothing to keep.
                stored = loads(dumps(await current()))
                redactor = Redactor(spellings_of(tuple(whole_secrets_of(engine.settings))), masks_credentials=False)
                shown = redactor.answer(stored, engine.caller)
                same = (field for field, value in body.items() if field in shown and value == shown[field])
                body = body | {field: stored[field] for field in same if masked_field(body[field]) is not None}
        refuse_masked(body)
        return body


TheEdit = Annotated[Edit, Depends()]
