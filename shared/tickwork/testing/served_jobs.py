"""Serves a test's jobs on loopback."""

import asyncio
import copy
import json
import threading
import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, Protocol

from starlette.datastructures import Headers

from tickwork.client import Client
from tickwork.common.reports import REPORT_URL_HEADER
from tickwork.jobs import Jobs
from tickwork.jobs.definitions import document_of
from tickwork.jobs.serving.apps import Send
from tickwork.jobs.serving.calling import Receive
from tickwork.jobs.serving.event_loop import run_on_shared_loop
from tickwork.model.references import references
from tickwork.testing.endless_ticks import EndlessTickGuard
from tickwork.testing.quick_server import QuickServer
from tickwork.timing import parse_duration
from tickwork.web.server import listen, url_of

Sections = dict[str, dict[str, Any]]


class Clock(Protocol):
    @property
    def now(self) -> datetime: ...

    def jump(self, *, to: datetime) -> None: ...


class Timer:
    """Moves the clock to a job's timeout once the job has outlasted that timeout in real time.

    A test's clock stands still while a job runs, so a job that runs until it is stopped would otherwise hang the test.
    """

    def __init__(self, timeout: timedelta, clock: Clock) -> None:
        self._timeout, self._clock = timeout, clock
        self.restart()

    def restart(self) -> None:
        self._ends_at = time.monotonic() + self._timeout.total_seconds()
        self._timeout_at = self._clock.now + self._timeout

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._ends_at - time.monotonic())
            if time.monotonic() >= self._ends_at:
                return self._clock.jump(to=max(self._timeout_at, self._clock.now))


class ServedJobs:
    """Until `close`, the jobs accept `signing_key`, and `Job.start` uses `client`."""

    def __init__(self, jobs: Jobs, signing_key: str, client: Client, clock: Clock, guard: EndlessTickGuard) -> None:
        self._jobs, self._own_client, self._clock, self._guard = jobs, jobs._client, clock, guard
        self._app = copy.copy(jobs.asgi)
        self._app._signing_key = signing_key
        self._app.post_report = self._post_report
        self._is_closed = False
        self.activity = 0
        """Counts the calls of jobs, and the outcomes that they have posted."""
        self._timeouts: dict[str, timedelta] = {}
        self._timers: dict[str, Timer] = {}
        """Of the attempts that are running, by report URL."""
        self._listener = listen("127.0.0.1", 0)
        self._server = QuickServer(self)
        # The library's loop outlives the test, as do the clients and locks that async jobs keep in their modules.
        self._thread = threading.Thread(target=run_on_shared_loop, args=[self._serve()], daemon=True)
        self._thread.start()
        jobs._client = client

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        self.activity += 1
        headers, name = Headers(raw=scope["headers"]), scope["path"].lstrip("/")
        url = headers.get(REPORT_URL_HEADER, "")
        timer = self._timers[url] = Timer(self._timeouts.get(name, timedelta()), self._clock)
        timing = asyncio.create_task(timer.run())
        try:
            with self._guard.calling(headers.get("Tickwork-Execution-Id", ""), name):
                await self._app(scope, receive, send)
        finally:
            timing.cancel()
            self._timers.pop(url, None)

    def read_timeouts(self, client: Client) -> None:
        """Call it once the jobs are saved, since the server fills in the default."""
        saved = {each["name"]: each for each in client.list_workflows()}
        for name in self._jobs._functions:
            self._timeouts[name] = timedelta(milliseconds=parse_duration(saved[name]["steps"][0]["timeout"]))

    def definitions(self) -> Sections:
        sections = document_of(self._jobs, url_of(self._listener))
        for name in self._jobs._functions:
            # These get a call past the deployed app's proxy, and would need its secrets and a Google account.
            sections["workflows"][name].pop("headers", None)
            sections["workflows"][name].pop("oidc", None)
        return sections

    def _post_report(self, url: str, body: bytes) -> tuple[int, bytes]:
        if self._is_closed:  # The job has outlived its test. Its Tickwork is gone, and another may have the port.
            return 200, b'{"stop": "replaced"}'
        report = json.loads(body)
        self.activity += "outcome" in report
        answer = self._jobs.asgi.post_report(url, body)
        has_ended_a_step = any(step["status"] != "running" for step in report.get("steps", ()))
        if has_ended_a_step and (timer := self._timers.get(url)):
            timer.restart()
        return answer

    def close(self) -> None:
        self._is_closed = True
        self._jobs._client = self._own_client
        run_on_shared_loop(self._stop())
        self._thread.join()

    async def _serve(self) -> None:
        await self._server.serve([self._listener])
        for call in self._server.server_state.tasks:
            call.cancel()
        await asyncio.sleep(0)  # Lets the closed connections release their sockets.

    async def _stop(self) -> None:
        self._server.stopped.set()


def stand_ins_for_alerts(sections: Sections, client: Client) -> Jobs:
    """A job that does nothing for each `notify` that names no workflow. A test can list its runs to see the alerts."""
    named = (each for entries in sections.values() for entry in entries.values() for each in references(entry))
    wanted = {each.name for each in named if each.field.endswith("notify")}
    stand_ins = Jobs()
    for name in sorted(wanted - sections["workflows"].keys() - {each["name"] for each in client.list_workflows()}):
        stand_ins.job(lambda run: None, name=name)
    return stand_ins
