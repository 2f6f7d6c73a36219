"""The three functions. Each imports only what its own job needs, which keeps cold starts short."""

import os
import signal
import threading
from functools import cache
from types import FrameType

import functions_framework.aio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tickwork.web.tuning import starting_up

with starting_up():
    from tickwork.dispatch import check_store, open_dispatch, open_engine
    from tickwork.engine.logs import log_libraries_too, log_to_stdout
    from tickwork.model.config.settings import Settings
    from tickwork.model.limits import TICK_HEADER
    from tickwork.web.exporting import flushing_first, warn_of_ignored_variables
    from tickwork.web.workers import serve_run, serve_tick

    # Bad settings stop the function from starting, so that a deployment fails where it can be seen.
    # A function cannot wait for its steps as `serve` does: Cloud Run kills it 10 s after SIGTERM.
    settings = Settings.from_env(os.environ, drain="8s")
    dispatch = open_dispatch(settings)
    engine = open_engine(settings, dispatch)
    check_store(engine)

# Google sets this. If the framework still saw it once this module has loaded, it would set up logging afresh, which
# switches off every logger that exists, ours included.
os.environ.pop("LOG_EXECUTION_ID", None)
log_to_stdout()
log_libraries_too()
warn_of_ignored_variables(engine)


@cache
def _api_app() -> ASGIApp:
    from tickwork.web.app import create_app

    return create_app(engine)


@cache
def _heed_sigterm() -> None:
    """On the first request, by when the server has set its own handler. That one then waits for requests to end."""
    servers_own = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        # Gunicorn may send a second SIGTERM, and a handler that ran inside `set` would wait for its lock for ever.
        signal.signal(signal.SIGTERM, servers_own)
        engine.stopping.set()
        if callable(servers_own):
            servers_own(number, frame)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)


class _ApiResponse(Response):
    """The framework wants a function that returns a response. This one hands the request to the whole API."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The tick has runs waiting on this answer, so it does not wait for the collector.
        send = flushing_first(engine, send, waits=TICK_HEADER not in Request(scope).headers)
        await _api_app()({**scope, "path_params": {}}, receive, send)


@functions_framework.aio.http
async def api(request: Request) -> Response:
    return _ApiResponse()


@functions_framework.aio.http
async def tick(request: Request) -> Response:
    _heed_sigterm()
    return await serve_tick(engine, dispatch, request)


@functions_framework.aio.http
async def run(request: Request) -> Response:
    _heed_sigterm()
    return await serve_run(engine, dispatch, request)
