"""What routes take: the engine, a JSON body, and query parameters."""

import dataclasses
from functools import cache
from typing import Any, get_origin

from pydantic import ConfigDict, Field, model_validator
from starlette.requests import Request

from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import Checked, parse
from tickwork.model.text.jsontext import loads
from tickwork.model.text.masks import MASKED, refuse_masked
from tickwork.routing.policy import policy_of
from tickwork.routing.pools import COPIES, SMALL_BODY_BYTES, Reservation
from tickwork.rules.preconditions import Precondition, tags_in
from tickwork.rules.runs.monitoring.tracing import parse_traceparent
from tickwork.rules.webhooks.bodies import charset_of, media_of, text_of, unpacked

Body = Any
"""A parsed JSON body, which the route has yet to check."""

_VALUE_BYTES = 100
"""About what a parsed number, list or key takes in memory, however few bytes it came in."""
_QUICK_VALUES = 2000
"""This many are parsed and checked in a few milliseconds, which is not worth waiting a turn for."""


def engine_of(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    traceparent = parse_traceparent(request.headers.get("traceparent", ""))
    return dataclasses.replace(engine, traceparent=traceparent, caller=request.state.caller or engine.caller)


def reservation_of(request: Request) -> Reservation:
    reservation: Reservation = request.state.reservation
    return reservation


async def read_body(request: Request, limit: int = limits.REQUEST_BYTES, *, only_to_verify: int = 0) -> bytes:
    """A body refused for lack of memory is still read to its end: many clients read no answer until then.

    A body over `limit` is returned if it is within `only_to_verify`. The caller checks its signature and refuses it.
    """
    most = max(limit, only_to_verify)
    reservation, size, declared = reservation_of(request), 0, request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most:
        raise request_too_large(limit)
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise request_too_large(limit)
        reservation.receive(chunk, COPIES if size <= limit else 1)
    return reservation.received()


async def unpack(request: Request, body: bytes, limit: int = limits.REQUEST_BYTES) -> bytes:
    if not body or not (encodings := request.headers.getlist("content-encoding")):
        return body
    await reservation_of(request).take_turn()
    body = unpacked(body, ",".join(encodings), limit)
    reservation_of(request).hold(COPIES * len(body))
    return body


async def read_utf8(request: Request, limit: int = limits.REQUEST_BYTES) -> bytes:
    """The body, whatever compression and charset it declares."""
    body = await unpack(request, await read_body(request, limit), limit)
    charset = charset_of(media_of(request.headers.get("content-type", "")))
    try:
        return body if charset.lower() == "utf-8" else text_of(body, charset).encode()
    except ValueError as error:
        message = f"the body cannot be read as it declares: {str(error)[:200]}; send UTF-8"
        raise Refusal("INVALID_REQUEST", message, "Content-Type") from None


async def make_room_to_parse(request: Request, body: bytes) -> None:
    reservation, values = reservation_of(request), sum(map(body.count, b",:[&"))
    reservation.hold(values * _VALUE_BYTES)
    if values > _QUICK_VALUES or len(body) > SMALL_BODY_BYTES:
        await reservation.take_turn()


def request_too_large(limit: int) -> Refusal:
    message = f"the request is over the limit of {limit // limits.KIB**2} MiB; send less at once"
    return Refusal("PAYLOAD_TOO_LARGE", message)


def parse_json(body: bytes) -> Any:
    """Whatever the Content-Type says, since `curl -d` calls everything a form. No body is an empty object."""
    try:
        return loads(body) if body.strip() else {}
    except ValueError as error:
        raise Refusal("INVALID_REQUEST", f"the body is not JSON in UTF-8: {str(error)[:200]}") from None


async def read_json(request: Request) -> tuple[Any, bool]:
    """The body, and whether it has a mask."""
    body = await read_utf8(request)
    await make_room_to_parse(request, body)
    return parse_json(body), MASKED.encode() in body


async def json_body(request: Request) -> Any:
    value, has_mask = await read_json(request)
    # A caller without a token, such as a callback's sender, has never been shown a mask.
    if has_mask and request.state.caller and not policy_of(request).takes_masks:
        refuse_masked(value)
    return value


def precondition_of(request: Request) -> Precondition:
    if_match, if_none_match = (request.headers.getlist(name) or None for name in ("if-match", "if-none-match"))
    return Precondition(tags_in(if_match), tags_in(if_none_match))


class Params(Checked):
    """Query parameters. An unknown one is refused, since a misspelt `dry_run` would do the real thing."""

    model_config = ConfigDict(strict=False, defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        """A form sends its blank fields. Two are kept, and so refused.

        Dropping a blank `dry_run` would do the real thing, and dropping `input` would change another input's memory.
        """
        return {name: value for name, value in data.items() if value not in ("", [""]) or name in ("dry_run", "input")}


class PageParams(Params):
    limit: int = Field(100, ge=1, le=1000)
    page_token: str | None = None


class SaveParams(Params):
    dry_run: bool = False


def params_of(request: Request, model: type[Params]) -> Params:
    """Only a list may be given several values. Keeping the last value of another field would ignore the rest."""
    given: dict[str, list[str]] = {}
    for name, value in request.query_params.multi_items():
        given.setdefault(name, []).append(value)
    data: dict[str, Any] = {name: values[0] if len(values) == 1 else values for name, values in given.items()}
    for name, is_list in _fields_of(model).items():
        if values := given.get(name):
            if len(set(values)) > 1 and not is_list:
                raise Refusal("INVALID_REQUEST", f"got {len(values)} values; expected one", name)
            data[name] = values if is_list else values[0]
    return parse(model, data)


@cache
def _fields_of(model: type[Params]) -> dict[str, bool]:
    """Whether each query parameter is a list."""
    return {field.alias or name: get_origin(field.annotation) is list for name, field in model.model_fields.items()}
