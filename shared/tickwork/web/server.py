"""All three functions in one process: `tickwork serve`, `tickwork dev`, and the test fixture."""

import contextlib
import dataclasses
import signal
import socket
from collections.abc import Iterator
from types import FrameType

import uvicorn
from fastapi import FastAPI

from tickwork.dispatch.local import Local, working
from tickwork.engine.context import Engine
from tickwork.runner.runner import HAND_BACK_SECONDS
from tickwork.timing import SECOND
from tickwork.web.app import create_app
from tickwork.web.exporting import exporting
from tickwork.web.tuning import starting_up


def listen(host: str, port: int) -> socket.socket:
    """Bind before the server starts, so that a taken port is a plain OSError, and the port given for 0 is known."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # Asyncio sets this only on sockets that it makes. Without it each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, patience_seconds: int = 1) -> None:
        # No access log: the addresses of callbacks and of some webhooks hold secrets.
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=patience_seconds,
            # Uvicorn's own 5 s would close a connection just as a caller that heeded Retry-After uses it again.
            timeout_keep_alive=15,
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Turned off: Uvicorn would raise the signal again on return, ending us before finished steps are recorded."""
        yield


async def serve(engine: Engine, listener: socket.socket, *, ticks: bool = True, loopback_only: bool = False) -> None:
    """Serve until SIGTERM or SIGINT, then take no more work, and give the steps under way `drain` to end."""
    engine = dataclasses.replace(engine, runs_steps=True)
    async with contextlib.aclosing(engine), exporting(engine), working(engine, ticks=ticks) as busy:
        with starting_up():
            # A request to /v1/tick runs steps of its own, and must last until it has handed them back.
            patience = (engine.settings.drain or engine.settings.max_step_timeout) // SECOND + HAND_BACK_SECONDS
            server = Server(create_app(busy, tick_by=Local(), loopback_only=loopback_only), patience)

        def stop(number: int, frame: FrameType | None) -> None:
            engine.stopping.set()
            server.handle_exit(number, frame)

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)
        await server.serve([listener])
