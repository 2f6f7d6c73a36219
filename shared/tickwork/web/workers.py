"""The tick and run endpoints. They do not use the API's app, since importing its routes would slow a cold start."""

import dataclasses

from starlette.requests import Request
from starlette.responses import Response

from tickwork.dispatch import Dispatch
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.limits import KIB
from tickwork.model.names import spelling_hint
from tickwork.model.text.jsontext import loads
from tickwork.records.marks import check_marks
from tickwork.routing.answers import answer, refuse
from tickwork.routing.auth import built_in_caller
from tickwork.web.exporting import export_gauges, exported_by_the_end


async def serve_tick(engine: Engine, dispatch: Dispatch, request: Request) -> Response:
    try:
        await _check(engine, request, ("stay", "shard", "wake"))
        async with exported_by_the_end(engine):
            try:
                return answer(dataclasses.asdict(await dispatch.tick(engine, request.query_params)))
            finally:
                await export_gauges(engine)
    except Exception as error:
        return refuse(error)


async def serve_run(engine: Engine, dispatch: Dispatch, request: Request) -> Response:
    try:
        await _check(engine, request, ("shard", "wake"))
        await check_marks(engine, to_write=False)
        async with exported_by_the_end(engine):
            runner = await dispatch.run(engine, request.query_params)
        return answer({"taken": runner.taken, "more": runner.has_backlog})
    except Exception as error:
        return refuse(error)


async def _check(engine: Engine, request: Request, parameters: tuple[str, ...]) -> None:
    if not built_in_caller(engine.settings, request).is_the_tick:
        raise Refusal("FORBIDDEN", "only TICKWORK_API_TOKEN may call this function")
    if request.method != "POST":
        raise Refusal("INVALID_REQUEST", f"got {request.method}; this function answers POST only")
    for name in request.query_params:
        if name not in parameters:
            raise Refusal("INVALID_REQUEST", f"unknown field; {spelling_hint(name, parameters)}", name[:100])
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > KIB:
            break
    if body.strip():
        _check_body(body)


def _check_body(body: bytes) -> None:
    from tickwork.model.requests.checks import Checked, parse  # The platform's own calls have no body.

    try:
        parse(Checked, loads(body))
    except ValueError:
        raise Refusal("INVALID_REQUEST", "this takes no body; send none, or {}") from None
