"""A real Tickwork on loopback, whose clock moves only when it is told to."""

import asyncio
import base64
import dataclasses
import secrets
import socket
import threading
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, Self, TypeVar, cast

from tickwork import wire
from tickwork.client import Client
from tickwork.dispatch import open_dispatch, open_engine
from tickwork.dispatch.local import run_due, tick_and_run
from tickwork.engine.context import Engine, wall_clock
from tickwork.jobs import Jobs
from tickwork.model.config.settings import Settings
from tickwork.records.encoding import sortable
from tickwork.records.paging import Scan, earliest_due
from tickwork.scheduler.tick import TickReport
from tickwork.store.queries import DUE_EXECUTIONS, DUE_SCHEDULES
from tickwork.testing.endless_ticks import EndlessTickGuard
from tickwork.testing.quick_server import QuickServer
from tickwork.testing.served_jobs import Sections, ServedJobs, stand_ins_for_alerts
from tickwork.timing import MINUTE, format_time, parse_duration, parse_time
from tickwork.web.app import create_app
from tickwork.web.server import listen, url_of

Answer = TypeVar("Answer")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Tickwork:
    """Serves inside `with`. Steps run only within `tick` and `advance`, and take no time on its clock.

    `store` is a value of `TICKWORK_STORE`, and `env` holds other `TICKWORK_*` settings. Scripts and loopback targets
    are allowed, `client` is connected to it, and the API token is `token`.
    """

    token = "test-token"

    def __init__(
        self, store: str, *, start: str | datetime | None = None, env: Mapping[str, str] | None = None
    ) -> None:
        self._store, self._env = store, dict(env or {})
        self._now = wall_clock() // MINUTE * MINUTE if start is None else _instant(start)
        self._served: list[ServedJobs] = []

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            listener = on_failure.enter_context(listen("127.0.0.1", 0))
            self.url = url_of(listener)
            defaults = {"allow_scripts": True, "allow_private_targets": True, "public_url": self.url}
            self._engine = self._open(Settings.from_env(self._env, store=self._store, api_token=self.token, **defaults))
            on_failure.pop_all()
        self._guard = EndlessTickGuard(self._engine)
        self._app = create_app(dataclasses.replace(self._engine, handoff=self._guard), tick_by=self._dispatch)
        self._server = QuickServer(self._app)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, args=(listener,), name="tickwork", daemon=True)
        self._thread.start()
        self.client = Client(self.url, self.token)
        return self

    def __exit__(self, *_: object) -> None:
        while self._served:
            self._served.pop().close()
        self.client.close()
        self._loop.call_soon_threadsafe(self._server.stopped.set)
        self._thread.join()

    @property
    def now(self) -> datetime:
        return _EPOCH + self._now * _MILLISECOND

    def serve(self, *jobs: Jobs) -> None:
        """Serve these jobs on loopback, and save them with their queues, calendars and workflows.

        Until the end of `with`, their `start` goes to this Tickwork. A `notify` that names no workflow gets one that
        does nothing.
        """
        sections: Sections = {"workflows": {}}
        served_before = len(self._served)
        for each in jobs:
            self._serve_into(sections, each)
        if (stand_ins := stand_ins_for_alerts(sections, self.client))._functions:
            self._serve_into(sections, stand_ins)
        self.client.save_definitions(dry_run=False, **sections)
        for served in self._served[served_before:]:
            served.read_timeouts(self.client)

    def _serve_into(self, sections: Sections, jobs: Jobs) -> None:
        if not isinstance(jobs, Jobs):
            raise TypeError(f"serve takes the Jobs that holds your jobs, and got {jobs!r}")
        self._served.append(served := ServedJobs(jobs, self._signing_key(), self.client, self, self._guard))
        for section, entries in served.definitions().items():
            for name, entry in entries.items():
                if sections.setdefault(section, {}).setdefault(name, entry) != entry:
                    raise ValueError(f'Two {section} are named "{name}"; give one of them another name')

    def _signing_key(self) -> str:
        """A key is made only for jobs, so that other tests see unsigned requests unless their `env` has a key."""
        settings = self._engine.settings
        if not settings.signing_key:
            # In place, since the engine's parts share these frozen settings.
            vars(settings)["signing_key"] = (f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}",)
        return settings.signing_key[0]

    def tick(self) -> wire.TickReport:
        """Tick once, and run all that is due to its end or its next wait."""
        return cast(wire.TickReport, dataclasses.asdict(self._submit(self._tick()).result()))

    def advance(self, by: str | timedelta = "0s", *, to: str | datetime | None = None) -> None:
        """Let time pass, stopping to tick at each instant when something is due."""
        self._submit(self._advance(self._target(by, to))).result()

    def jump(self, by: str | timedelta = "0s", *, to: str | datetime | None = None) -> None:
        """Set the clock with no tick on the way, as in an outage. It may go back, to begin a test at a given date."""
        self._now = self._target(by, to)

    def _target(self, by: str | timedelta, to: str | datetime | None) -> int:
        start = self._now if to is None else _instant(to)
        return start + (parse_duration(by) if isinstance(by, str) else by // _MILLISECOND)

    async def _tick(self) -> TickReport:
        """A job's events, starts and posted outcome go to the API, so whatever they make due needs another scan."""
        seen = self._activity()
        with self._guard.watching():
            report = await tick_and_run(self._engine)
            while seen != (seen := self._activity()):
                await run_due(self._engine)
        return report

    def _activity(self) -> int:
        return sum(served.activity for served in self._served)

    async def _advance(self, target: int) -> None:
        if target < self._now:
            raise ValueError(f"{format_time(target)} is before the clock's {format_time(self._now)}; use jump()")
        while True:
            await self._tick()
            if self._now >= target:  # A job that timed out may have moved the clock past it.
                return
            due = [
                await earliest_due(self._engine, Scan(query, start=sortable(self._now + 1), stop=sortable(target)))
                for query in (DUE_SCHEDULES, DUE_EXECUTIONS)
            ]
            self._now = min((each for each in due if each is not None), default=target)

    def _open(self, settings: Settings) -> Engine:
        self._dispatch = open_dispatch(settings)
        engine = open_engine(settings, self._dispatch)
        return dataclasses.replace(engine, now=lambda: self._now, in_real_time=False, clock_check=None, runs_steps=True)

    def _submit(self, work: Coroutine[Any, Any, Answer]) -> Future[Answer]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _serve(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._server.serve([listener]))
            for task in (unfinished := asyncio.all_tasks(self._loop)):
                task.cancel()
            runner.run(self._close(unfinished))

    async def _close(self, unfinished: set[asyncio.Task[Any]]) -> None:
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self._engine.aclose()


def _instant(time: str | datetime) -> int:
    return parse_time(time if isinstance(time, str) else time.isoformat())
