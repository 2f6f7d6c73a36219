"""Reads a large batch one start at a time. Parsed whole, 8 MiB of small values would take some 400 MiB."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

import simplejson

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import MAX_DEPTH
from tickwork.resources.runs.starts import Start, parse_start
from tickwork.routing.inputs import parse_json, request_too_large
from tickwork.routing.pools import Reservation

_TURN_SECONDS = 0.05
"""How long a batch is parsed before other work gets the event loop."""
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"executions"\s*:\s*\[\s*')
_COMMA = re.compile(rb"\s*,\s*")
_CLOSING = re.compile(rb"\s*\]\s*\}\s*\Z")
_SKIMMER = simplejson.JSONDecoder(parse_int=len, parse_float=len)
"""Only finds where a value ends. `list[msgspec.Raw]` would take over 200 MiB for a batch of tiny values."""


async def parse_starts(
    engine: Engine, reservation: Reservation, requests: Iterable[Any]
) -> list[Start | dict[str, Any]]:
    parsed: list[Start | dict[str, Any]] = []
    began = time.monotonic()
    for request in requests:
        try:
            parsed.append(parse_start(engine, request))
        except Refusal as refusal:
            parsed.append(refusal.body())  # The exception's traceback would keep the parsed request in memory.
        del request  # Once parsed it may take 50 MiB, so free it before waiting for a turn.
        if time.monotonic() - began > _TURN_SECONDS:
            await reservation.take_turn()
            began = time.monotonic()
    return parsed


def starts_in(body: bytes) -> Iterator[Any]:
    """The starts in a body over `REQUEST_BYTES`. Only a batch may be that large."""
    if not (before := _OPENING.match(body)):
        raise request_too_large(limits.REQUEST_BYTES)
    if _CLOSING.match(body, before.end()):
        return
    # Latin-1 gives one character for each byte, so places in this text are places in the body.
    text = body.decode("latin-1")
    for place in range(limits.BATCH_STARTS):
        end = _end_of_start(text, before.end(), f"executions[{place}]")
        yield parse_json(body[before.end() : end])
        if _CLOSING.match(body, end):
            return
        if not (before := _COMMA.match(body, end)):
            raise Refusal("INVALID_REQUEST", 'expected "," or "]}" after this start', f"executions[{place}]")
    raise Refusal("INVALID_REQUEST", f"a batch may have {limits.BATCH_STARTS} starts; send fewer at once", "executions")


def _end_of_start(text: str, begin: int, field: str) -> int:
    try:
        return begin + _SKIMMER.raw_decode(text[begin : begin + limits.REQUEST_BYTES])[1]
    except RecursionError:
        raise Refusal("INVALID_REQUEST", f"it is nested more than {MAX_DEPTH} deep", field) from None
    except ValueError as error:
        message = f"this start is not JSON, or does not end within {limits.REQUEST_BYTES // limits.KIB**2} MiB: {error}"
        raise Refusal("INVALID_REQUEST", message, field) from None
