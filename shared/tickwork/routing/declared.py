"""What holds for every route, by what the route declares. A new route needs no code of its own for any of it."""

from contextlib import nullcontext
from typing import Any

from starlette.requests import Request
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import Checked, parse
from tickwork.routing.access import authorize
from tickwork.routing.inputs import engine_of, json_body, params_of, precondition_of
from tickwork.routing.policy import Declaration


class GuardedRoute(Route):
    """Checks the caller and the input, and then calls the endpoint with the arguments that it names."""

    def __init__(self, declared: Declaration) -> None:
        super().__init__(declared.path, declared.endpoint, methods=[declared.method], name=declared.name)
        self.app, self.policy, self.declared = self._check_and_serve, declared.policy, declared
        self._is_list = self.policy.is_list or "next_page_token" in getattr(declared.gives, "__annotations__", ())

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        if match is not Match.NONE:
            found["route"] = self
        return match, found

    async def _check_and_serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        await authorize(engine := engine_of(request), request)
        await self._refuse_undeclared(request)
        arguments = {name: await self._argument(name, engine, request) for name in self.declared.arguments}
        # Only a few lists are served at once, since each may read many records.
        async with request.app.state.pools.listing() if self._is_list else nullcontext():
            response = await self.endpoint(**arguments)
            await response(scope, receive, send)

    async def _argument(self, name: str, engine: Engine, request: Request) -> Any:
        match name:
            case "engine":
                return engine
            case "request":
                return request
            case "body":
                return await json_body(request)
            case "params":
                return params_of(request, self.declared.arguments[name])
            case "precondition":
                return precondition_of(request)
            case "idempotency_key":
                return request.headers.get("idempotency-key")
        return request.path_params[name]

    async def _refuse_undeclared(self, request: Request) -> None:
        """A route that ignored part of a request, such as `dry_run` or `If-Match`, would do what was not asked for."""
        if self.policy.takes_anything:
            return
        # HTTP allows a GET to ignore conditional headers.
        if request.method != "GET" and "precondition" not in self.declared.arguments:
            for header in ("If-Match", "If-None-Match"):
                if header in request.headers:
                    message = "only saving or deleting a definition takes this header; leave it out"
                    raise Refusal("INVALID_REQUEST", message, header)
        if self.policy.checks_own_input:
            return
        if "params" not in self.declared.arguments and request.scope["query_string"]:
            parse(Checked, dict.fromkeys(request.query_params, "given"))
        if not self.declared.takes:
            parse(Checked, await json_body(request))
