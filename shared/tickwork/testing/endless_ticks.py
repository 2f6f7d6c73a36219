"""Ends a tick in which jobs keep starting each other. A real tick has a deadline, but a test's clock stands still."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tickwork.engine.context import Engine

SHORT_CHAIN = 10
"""A run this many starts away from the test is probably in a loop. Earlier runs may be of any number."""
MOST_STARTERS = 1000
"""How many such runs may start others in one tick."""
_RUN_ID = re.compile(r'"execution_id": ?"([^"]+)"')


class EndlessTickGuard:
    """Wraps the API, and notes the depth of each run that a job starts: one more than the depth of the job's run."""

    def __init__(self, app: ASGIApp, engine: Engine, running: Callable[[], Mapping[str, str]]) -> None:
        """`running` gives the job's name for each run that is being called."""
        self._app, self._engine, self._running = app, engine, running
        self._depths: dict[str, int] = {}
        self._starters: dict[str, str] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and "/reports/" not in scope["path"] and (running := self._running()):
            # Any of these runs may have sent the request. Assuming the shallowest never makes a chain seem longer.
            starter = min(running, key=self._depth_of)
            send = partial(self._note_starts, starter, running[starter], send)
        await self._app(scope, receive, send)

    async def _note_starts(self, starter: str, job: str, send: Send, message: Message) -> None:
        depth = self._depth_of(starter)
        for run_id in _RUN_ID.findall(message.get("body", b"").decode(errors="replace")):
            self._depths.setdefault(run_id, depth + 1)
            if depth >= SHORT_CHAIN:
                self._starters[starter] = job
        if len(self._starters) >= MOST_STARTERS:
            self._engine.stopping.set()
        await send(message)

    def _depth_of(self, run_id: str) -> int:
        """A child has the depth of its parent, whose id begins the child's id."""
        while run_id and run_id not in self._depths:
            run_id = run_id.rpartition(":")[0]
        return self._depths.get(run_id, 0)

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        finally:
            starters, self._starters, self._depths = self._starters, {}, {}
            if is_endless := len(starters) >= MOST_STARTERS:
                self._engine.stopping.clear()
        if is_endless:
            jobs = " and ".join(f'"{name}"' for name in sorted(set(starters.values())))
            raise RuntimeError(
                f"{MOST_STARTERS:,} runs of {jobs} started each other while the clock stood still. "
                'If a job starts itself, give the start a delay, such as delay="1s". The remaining work is still due'
            )
