"""The API as an ASGI application."""

import asyncio
from functools import cached_property
from importlib import import_module
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tickwork import wire
from tickwork.dispatch import Dispatch
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.limits import TICK_HEADER
from tickwork.model.text.jsontext import shown
from tickwork.resources.keys.operations import KnownKeys
from tickwork.resources.kinds import KINDS
from tickwork.resources.reports.recent_runs import RecentRuns
from tickwork.routing.access import log_refusal
from tickwork.routing.answers import answer, refuse
from tickwork.routing.auth import authenticate, refuse_foreign_host
from tickwork.routing.declared import GuardedRoute
from tickwork.routing.policy import Declaration, OpenPaths, Router
from tickwork.routing.pools import Pool, Pools
from tickwork.web import page_routes
from tickwork.web.page_files import page_file
from tickwork.web.workers import serve_tick

ROUTE_MODULES = (
    "reports.routes",
    "runs.routes",
    "events.routes",
    *(f"{kind.plural}.routes" for kind in KINDS.values()),
    "schedules.trigger_routes",
    "webhooks.routes",
    "workflows.converting",
    "batches.routes",
    "incidents.routes",
    "memory.routes",
    "history.routes",
    "keys.routes",
    "status.routes",
)
"""The modules of `resources` that have a `router`. Routes are tried in order, so the busiest come first."""

tick_router = Router(prefix="/v1", tags=["operating"])


@tick_router.on(
    "POST /tick", "admin", "tick", wire.TickReport, during_restore=True, checks_own_input=True
)  # Also runs without this app.
async def tick(engine: Engine, request: Request) -> Response:
    """Runs one tick.

    It needs an API token, and refuses every key. `?stay=55s` keeps it working for that long, up to `1m`.
    """
    return await serve_tick(engine, request.app.state.dispatch, request)


class Api(Starlette):
    """Its routes are the declared ones, the page's files, and its own description."""

    def __init__(self, declared: list[Declaration]) -> None:
        public = [Route("/page/{path:path}", page_file), Route("/openapi.json", self._send_openapi)]
        routes = [*map(GuardedRoute, declared), *public]
        super().__init__(routes=routes, exception_handlers={HTTPException: _no_such_route})
        self.router.redirect_slashes = False
        self.state.open_paths = OpenPaths(declared, "/page/", "/openapi.json")
        self._declared, self._describing = declared, asyncio.Lock()

    @cached_property
    def openapi(self) -> dict[str, Any]:
        from tickwork.web.openapi import describe_api  # It imports FastAPI, whose megabytes no other route needs.

        return describe_api(self._declared, self.state.open_paths)

    async def _send_openapi(self, _: Request) -> Response:
        async with self._describing:  # In a thread, since building it would hold up schedules for half a second.
            return JSONResponse(await asyncio.to_thread(lambda: self.openapi))


def create_app(engine: Engine, *, tick_by: Dispatch | None = None, loopback_only: bool = False) -> Api:
    """Routes use `app.state.engine`, which a server that also works in the background replaces as it starts."""
    routers = [*(import_module(f"tickwork.resources.{name}").router for name in ROUTE_MODULES), page_routes.router]
    if tick_by:
        routers.append(tick_router)
    app = Api([route for router in routers for route in router.routes])
    app.state.engine, app.state.up_since, app.state.keys = engine, engine.now(), KnownKeys()
    app.state.recent_runs, app.state.dispatch = RecentRuns(), tick_by
    app.state.pools = Pools(engine.now)
    app.add_middleware(_Gate, loopback_only=loopback_only)
    return app


class _Gate:
    """Authenticates ahead of all routes, so that a new one needs a token by default. Turns exceptions into answers."""

    def __init__(self, app: ASGIApp, loopback_only: bool) -> None:
        self._app = app
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "HEAD":  # Uptime monitors send it. The server still sees HEAD, so it drops the body.
            scope = {**scope, "method": "GET"}
        request, path = Request(scope), scope["path"]
        try:
            if self._loopback_only:
                refuse_foreign_host(request)
            request.state.caller = None if path in request.app.state.open_paths else await authenticate(request)
            length = request.headers.get("content-length", "")
            with _pool_for(request).reserve(length) as request.state.reservation:
                await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if isinstance(error, Refusal) and error.status in (401, 403):
                log_refusal(request, error)
            await refuse(error)(scope, receive, send)
        return None


def _pool_for(request: Request) -> Pool:
    pools: Pools = request.app.state.pools
    if request.state.caller is None:
        return pools.anonymous
    return pools.ticks if TICK_HEADER in request.headers and request.state.caller.is_the_tick else pools.token_holders


async def _no_such_route(request: Request, error: Any) -> Response:
    if error.status_code != 405:
        message = f"there is no route {shown(request.scope['path'])}; /openapi.json lists them"
        return refuse(Refusal("NOT_FOUND", message))
    allowed = ", ".join(method for method in ("GET", "POST", "PUT", "PATCH", "DELETE") if _takes(request, method))
    refusal = Refusal("INVALID_REQUEST", f"this route does not take {request.method}; expected {allowed}")
    response = answer(refusal.body(), 405)
    response.headers["Allow"] = allowed
    return response


def _takes(request: Request, method: str) -> bool:
    """Starlette's own `Allow` names only the first of the routes that share a path."""
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)
