"""One attempt of a durable job. The real library runs it, from the real envelope, and makes its reports."""

import asyncio
import contextlib
import inspect
import json
import logging
import math
from types import SimpleNamespace
from unittest import mock
from urllib.parse import unquote

from tests.simulation.durable.function import Function
from tests.simulation.durable.lockstep import Clock, Lock, in_lockstep, on_the_loop
from tests.simulation.jobs.job import Job
from tickwork.jobs.durable import served
from tickwork.jobs.serving import calling, receiving
from tickwork.jobs.serving.reporting import channel as channels
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import dumps
from tickwork.records import journal_pages
from tickwork.resources.reports.operations import journal_page
from tickwork.steps.url.request import _envelope

CRASH_POINTS = ("before a call", "in a step", "before a save", "after a call", "before the answer")
_THREADING = SimpleNamespace(Lock=Lock)
_REPORTER = SimpleNamespace(
    schedule=lambda channel, seconds: channel.beat_after(seconds), forget=lambda channel: channel.beat_after(None)
)


@contextlib.contextmanager
def library_on_virtual_time(seed):
    with (
        mock.patch.multiple(served, time=Clock, datetime=Clock, threading=_THREADING, in_pool=in_lockstep),
        mock.patch.multiple(channels, time=Clock, reporter=lambda: _REPORTER),
        mock.patch.object(receiving, "time", Clock),
        mock.patch.object(logging.getLogger("tickwork.jobs"), "disabled", True),
        mock.patch.object(journal_pages, "PAGE_ENTRIES", 2 if seed % 4 == 0 else journal_pages.PAGE_ENTRIES),
    ):
        yield


class DurableJob(Job):
    def __init__(self, history, attempt, execution):
        super().__init__(history, attempt, None)
        envelope = json.loads(_envelope(execution, execution.step, None, None, None, "https://api.invalid/reports/"))
        receiver = receiving.Receiver({}, None, request_limit=self._dice.choice((math.inf, math.inf, 6)))
        receiver.post_report, receiver.get_journal = self._post_report, self._get_journal
        self._channel = channel = receiver._channel_of(envelope, receiver._request_limit)
        channel._sending, channel.beat_after, channel.add_line = Lock(), self._beat_after, lambda *_: None
        self._function = Function(history, attempt, self)
        run = receiving._run_of(envelope, execution.idempotency_key)
        self._call = receiving.Call(execution.workflow, self._function.main, run, channel, envelope["wants_result"])
        self._loop, self._timer, self._beating = asyncio.get_running_loop(), None, asyncio.Lock()
        self.is_dead = False
        self._crashes_at = self._dice.choice(CRASH_POINTS) if self._is_stormy and self._dice.random() < 0.2 else None
        if self._is_stormy and "repeated crashes" in history.parts:
            self._crashes_at = "before a save"

    async def run(self):
        jobs, attempt = self._history.witness.jobs, self._attempt
        jobs.began(attempt, None)
        if killed_after := self._plan_a_mishap():
            self._loop.call_later(killed_after, self._die)
        called = calling._Attempt(self._call)
        begun = called.begin() if called.is_async else await in_lockstep(called.begin)
        outcome = await asyncio.create_task(called.finish(begun)) if inspect.isawaitable(begun) else begun
        if self._crashes_at == "before the answer":
            self._crash()
        if self.is_dead:
            return
        if outcome["status"] == "completed":
            outcome["output"]["by"] = attempt.tag
        elif outcome["status"] != "suspended":
            outcome = {"status": outcome["status"], "error": attempt.tag}
        self._function.ended(outcome)
        jobs.ended(attempt, outcome)
        attempt.note_lines(final := _without_paths(self._channel.end(outcome, wait=False)))
        self.answer.set_result(final)

    async def pass_point(self, point, seconds=0):
        """The process may be frozen here, or crash."""
        await self._sleep(seconds)
        if point == self._crashes_at and self._dice.random() < 0.5:
            self._crash()

    def _crash(self):
        self._history.faults[f"crash {self._crashes_at}"] += not self.is_dead
        self._die()

    def _die(self):
        """The library is told to stop, which frees its threads. Nothing that it does from here on is seen."""
        if self.answer.done():
            return
        self.is_dead, self._channel.stop = True, "replaced"
        self._history.witness.jobs.ended(self._attempt, None)
        self.answer.set_result(None)
        if on_stop := self._channel.on_stop:
            on_stop()

    def _beat_after(self, seconds):
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self._loop.call_later(max(seconds, 0), self._begin_beat)

    def _begin_beat(self):
        async def beat():
            async with self._beating:
                await self._sleep(0)
                if not (self.is_dead or self._channel._is_closed):
                    await in_lockstep(self._channel.beat)

        self._history.in_the_app(beat())

    def _post_report(self, url, body):
        return _as_http(on_the_loop(self._report(json.loads(body))))

    async def _report(self, report):
        await self._sleep(0)
        if self.is_dead:
            return None
        self._attempt.sending(_without_paths(report))
        answer = await self._post(report)
        if answer:
            self._history.witness.durable.answered(report, answer)
        self._attempt.was_stopped |= bool(answer and answer["stop"])
        return answer

    def _get_journal(self, url):
        return _as_http(on_the_loop(self._read_page(unquote(url.rpartition("=")[2]))))

    async def _read_page(self, after):
        async def read(engine):
            try:
                return await journal_page(engine, self._attempt.run_id, self._attempt.token, after)
            except Refusal as refusal:
                return refusal

        self._history.witness.durable.seen["journal paged"] += 1
        await asyncio.wait([served := self._history.spawn(read, faulty=True)])
        return None if served.cancelled() else served.result()


def _without_paths(report):
    """A traceback has this machine's paths, and a seed must replay anywhere."""
    for step in report.get("steps", ()):
        if "traceback" in step:
            step["traceback"] = step["error"]
    return report


def _as_http(answer):
    if answer is None:
        raise OSError("no answer")
    if isinstance(answer, Refusal):
        return 409, dumps({"error": {"code": "CONFLICT", "message": str(answer), "reason": "replaced"}}).encode()
    return 200, dumps(answer).encode()
