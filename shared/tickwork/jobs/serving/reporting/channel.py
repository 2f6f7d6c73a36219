"""One attempt's reports: what goes in each, their order, and retries."""

import asyncio
import json
import logging
import os
import threading
import time
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any
from urllib.parse import quote

from tickwork.common.durable import STEPS_PER_REPORT, Entry, JournalPage, StepReport
from tickwork.common.reports import REPORTS_PER_HEARTBEAT, RESULT_BYTES, Level, Outcome, Progress, Report
from tickwork.jobs.durable.served import Replay, ServedSteps
from tickwork.jobs.errors import Fail
from tickwork.jobs.run import Channel, Run
from tickwork.jobs.serving.event_loop import in_own_thread
from tickwork.jobs.serving.masking import masked
from tickwork.jobs.serving.reporting.log_buffer import Line, LogBuffer, as_reported
from tickwork.jobs.serving.reporting.loggers import RunLogger
from tickwork.jobs.serving.reporting.reporter import reporter
from tickwork.jobs.serving.reporting.transport import Get, Post, get_over_http, post_over_http
from tickwork.jobs.serving.tracebacks import log
from tickwork.jobs.values import encoded

_OUTAGE_SECONDS = 24 * 3600
"""How long a save or an outcome is retried, once Tickwork has answered this attempt."""
_UNREACHED_SECONDS = 15 * 60
"""How long an outcome is retried otherwise. The app may have no route to Tickwork at all."""
_ANSWER_DELAY_SECONDS = 2
"""How long the answer waits for the outcome to be posted. A serverless host may freeze the process after the answer."""
_CLOSING_SECONDS = 30
"""How long `close` lets an outcome be retried. The answer, which also has the outcome, waits meanwhile."""
_INVALID = (400, 413, 422)
_MANY_LINES = 100


@dataclass(slots=True)
class _Saving:
    """A step's report on its way to Tickwork."""

    report: StepReport
    is_answered: bool = False
    entry: Entry | None = None
    refusal: str | None = None


class ReportChannel(Channel):
    """One report is in flight at a time, and is repeated unchanged until Tickwork answers it."""

    steps: ServedSteps | None = None
    task: asyncio.Task[Any] | None = None
    """An async job's own task."""
    hand_over = False

    def __init__(
        self,
        url: str | None = None,
        heartbeat: float = 0,
        post: Post = post_over_http,
        get: Get = get_over_http,
        replay: Replay | None = None,
    ) -> None:
        self.url, self._heartbeat, self._post, self._get, self._replay = url, heartbeat, post, get, replay
        self.running: dict[str, StepReport] = {}
        """The steps under way that no heartbeat has named yet."""
        self._unsent_steps: list[_Saving] = []
        self._sent_steps: list[_Saving] = []
        self.on_stop: Callable[[], object] | None = None
        self._pid: int | None = os.getpid()
        self._lines = LogBuffer()
        self._state = threading.Condition()
        self._sending = threading.Lock()
        """Taken before `_state`, and held during a post."""
        self._sequence = self._failures = 0
        self._checkpoint: Report = {}
        self._sent_progress: Progress | None = None
        self._unanswered: tuple[Report, list[Line]] | None = None
        self._checkpoint_refusal: str | None = None
        self._outcome: Outcome | None = None
        self._final: Report | None = None
        self._ended_at = 0.0
        self._posts_outcome = self._was_answered = self._is_closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A job may pass its `Run` to another process. The copy does not report."""
        return ReportChannel, (), {"_pid": None}

    @cached_property
    def logger(self) -> logging.Logger:
        return RunLogger(self.keep_line)

    def start_steps(self, run: Run[Any] | None = None) -> ServedSteps:
        with self._state:
            self.steps = self.steps or ServedSteps(self, self._replay or Replay())
            return self.steps

    def keep_line(self, at: float, level: Level, message: str) -> None:
        (self.steps.keep_line if self.steps else self.add_line)(at, level, message)

    def add_line(self, at: float, level: Level, message: str) -> None:
        if self._outcome is None and self._pid == os.getpid():
            self._lines.add(at, level, message)

    def open(self) -> None:
        if self._replay and self._replay.journal:
            self.start_steps()
        if self.url:
            reporter().schedule(self, self._heartbeat / REPORTS_PER_HEARTBEAT)

    def request_was_cut(self) -> None:
        """Reports at once, so that Tickwork knows that the attempt goes on."""
        with self._state:
            if self.url and not self._is_closed:
                self._posts_outcome = True
                reporter().schedule(self, 0)

    def beat(self) -> None:
        began, pause = time.monotonic(), self._heartbeat / REPORTS_PER_HEARTBEAT
        with self._state:
            if self._outcome and not self._posts_outcome:  # The job ended first, and its answer has everything.
                return
            self._posts_outcome = True
        if problem := self._send(is_save=False):
            if self._failures == 1:
                log.warning("A job's report will be retried: %s", problem)
            pause = self._backoff()
        with self._state:
            patience = _OUTAGE_SECONDS if self._was_answered else _UNREACHED_SECONDS
            self._is_closed |= bool(problem and self._outcome and began > self._ended_at + patience)
            if self._is_closed:
                reporter().forget(self)
            else:
                reporter().schedule(self, 0 if self._outcome and not problem else began + pause - time.monotonic())
            self._state.notify_all()

    def save(self, checkpoint: Any) -> None:
        self._add_checkpoint(checkpoint)
        self._send_checkpoint()

    async def save_async(self, checkpoint: Any) -> None:
        self._add_checkpoint(checkpoint)
        await in_own_thread(self._send_checkpoint, "tickwork-save")

    def save_step(self, report: StepReport) -> Entry | None:
        """Returns the stored entry, unless the job may simply go on. Steps that end together share a report."""
        with self._state:
            self._unsent_steps.append(saving := _Saving(report))
            self._posts_outcome = True
        while not (saving.is_answered or self.stop):
            if self._outcome:
                raise RuntimeError(f'The step "{report["name"]}" ended after its job had')
            self._persist("Saving a step", lambda: self._send(is_save=True, only_for=saving))
        if saving.refusal and not self.stop:
            raise Fail(f'The step "{report["name"]}" was not saved: {saving.refusal}')
        return saving.entry

    def read_journal(self, after: str) -> JournalPage:
        answers: list[Any] = []

        def read() -> str | None:
            try:
                status, body = Context().run(self._get, f"{self.url}?after={quote(after)}")
                answers.append(answer := json.loads(body))
                if status != 409 and "entries" not in answer:
                    raise ValueError(f"HTTP {status}")
            except Exception as error:
                self._failures += 1
                return f"no page from {_base_of(self.url or '')} ({error})"
            return None

        self._persist("Reading the saved steps", read)
        if not self.stop and (refusal := answers[-1].get("error")):
            if refusal.get("reason") != "replaced":
                raise Fail(refusal["message"])
            self.stop = "replaced"
        self.raise_if_stopping()
        return {"entries": answers[-1]["entries"], "next": answers[-1]["next"]}

    def check_can_save(self, what: str) -> None:
        if self._pid != os.getpid():
            raise Fail(f"{what} works only in the job's own process, and not on a copy of its Run")
        if not self.url:
            raise Fail(f"{what} needs reports; set TICKWORK_PUBLIC_URL on Tickwork to an address that the app reaches")

    @property
    def is_slow_to_end(self) -> bool:
        return self._posts_outcome or len(self._lines) > _MANY_LINES

    def end(self, outcome: Outcome, *, wait: bool = True) -> Report:
        """Returns the last report, for the answer. It is also posted if the attempt has reported before."""
        with self._state:
            self._outcome, self._ended_at = outcome, time.monotonic()
            if self._posts_outcome:
                reporter().schedule(self, 0)
                failures, seconds = self._failures, _ANSWER_DELAY_SECONDS if wait else 0
                self._state.wait_for(lambda: self._is_closed or self._failures > failures, seconds)
            elif self.url:
                reporter().forget(self)
            if self._final:
                return self._final
            # The unanswered report may never arrive, so the answer repeats what it holds.
            earlier, lines = self._unanswered or (Report(), [])
            report: Report = {**earlier, **self._news(), "sequence": self._sequence + 1}
            if steps := self._last_steps(earlier.get("steps", [])):
                report["steps"] = steps
            if lines:
                report["repeated_lines"] = sum(line.left_out + 1 for line in lines)
            return _with_lines(report, _joined(lines, self._lines.peek()))

    def close(self, deadline: float) -> None:
        """After `end`, stops reporting by this monotonic time. It is for a host that is about to freeze the process."""
        with self._state:
            if self._was_answered:  # The request may have been cut, and then only a report can deliver the outcome.
                self._state.wait_for(lambda: self._is_closed, min(_CLOSING_SECONDS, deadline - time.monotonic()))
            self._is_closed = True
            reporter().forget(self)
        reporter().wait_until_sent(self, deadline - time.monotonic())

    def _add_checkpoint(self, checkpoint: Any) -> None:
        self.check_can_save("run.save")
        with self._state:
            if self._outcome is None:
                # A copy, since the job may change `run.checkpoint` while the report is being repeated.
                self._checkpoint, self._posts_outcome = {"checkpoint": json.loads(encoded(checkpoint))}, True
            elif not self.stop:
                raise RuntimeError("run.save was called after its job had ended")

    def _send_checkpoint(self) -> None:
        """Returns once it is stored, or the attempt has been told to stop."""
        self._persist("run.save", lambda: self._send(is_save=True))
        if self._checkpoint_refusal and not self.stop:
            raise Fail(f"The checkpoint was not saved: {self._checkpoint_refusal}")

    def _persist(self, what: str, send: Callable[[], str | None]) -> None:
        began = time.monotonic()
        while (problem := send()) and not self.stop:
            if self._outcome or time.monotonic() - began > (_OUTAGE_SECONDS if self._was_answered else self._heartbeat):
                # Not a Fail: Tickwork may only be down, and then the next attempt can save.
                raise ConnectionError(f"{what} failed: {problem}. Check that the app can reach TICKWORK_PUBLIC_URL")
            time.sleep(self._backoff())

    def _backoff(self) -> float:
        return min(0.025 * 2.0 ** min(self._failures, 8), self._heartbeat / REPORTS_PER_HEARTBEAT)

    def _send(self, *, is_save: bool, only_for: _Saving | None = None) -> str | None:
        """Posts the unanswered report, if any, and then a new one. Returns why Tickwork was not reached."""
        with self._sending:
            problem = self._deliver()
            if not problem and not self._final and not (only_for and only_for.is_answered):
                with self._state:
                    self._sequence += 1
                    report: Report = {**self._news(), "sequence": self._sequence}
                    if steps := self._last_steps([]) if self._outcome else self._take_steps(with_running=not is_save):
                        report["steps"] = steps
                    # A job may save hundreds of times a second, and its log must not multiply that traffic.
                    lines = self._lines.take(only_start=is_save and not self._outcome)
                    self._unanswered = report, lines
                    self._checkpoint, self._sent_progress = {}, report.get("progress", self._sent_progress)
                    if self._outcome:
                        self._final = _with_lines(report, lines)
                problem = self._deliver()
            self._failures = self._failures + 1 if problem else 0
            return problem

    def _take_steps(self, *, with_running: bool) -> list[StepReport]:
        """As many as fit in one report."""
        count = _count_that_fits([each.report for each in self._unsent_steps[:STEPS_PER_REPORT]])
        self._sent_steps, self._unsent_steps = self._unsent_steps[:count], self._unsent_steps[count:]
        names = [*self.running][: STEPS_PER_REPORT - count] if with_running else []
        running = [report for name in names if (report := self.running.pop(name, None))]
        return [each.report for each in self._sent_steps] + running

    def _last_steps(self, unanswered: list[StepReport]) -> list[StepReport]:
        """The steps for the last report. An unsent "running" notice is left out, because its step never began."""
        unsent = [] if self.stop else [each.report for each in self._unsent_steps]
        steps = unanswered + [each for each in unsent if each["status"] != "running"]
        return steps[: max(len(unanswered), _count_that_fits(steps[:STEPS_PER_REPORT]))]

    def _news(self) -> Report:
        news = self._checkpoint.copy()
        if (progress := self.progress) and progress != self._sent_progress:
            news["progress"] = progress
        if self._outcome:
            news["outcome"] = self._outcome
        return news

    def _deliver(self) -> str | None:
        if not (self._unanswered and self.url):
            return None
        report, lines = self._unanswered
        if lines and "logs" not in report:
            report["logs"] = as_reported(lines)
        try:
            # In an empty context, or `capture_logs` would keep what the HTTP client logs.
            status, body = Context().run(self._post, self.url, encoded(report))
        except Exception as error:
            return f"no answer from {_base_of(self.url)} ({error})"
        try:
            answer = json.loads(body)
            stop, refusal = (None, answer["error"]["message"]) if status in _INVALID else (answer["stop"], None)
        except (ValueError, LookupError, TypeError):
            return f"{_base_of(self.url)} answered HTTP {status}"
        if refusal:
            log.warning("Tickwork refused a job's report: %s", refusal)
        if "checkpoint" in report:
            self._checkpoint_refusal = refusal
        if stop and not self.stop:
            self.stop = stop
            if on_stop := self.on_stop:
                on_stop()
        self.hand_over |= bool(answer.get("hand_over"))
        for each in self._sent_steps:
            each.entry, each.refusal = (answer.get("entries") or {}).get(each.report["name"]), refusal
            each.is_answered = True
        with self._state:
            self._unanswered, self._was_answered = None, True
            self._is_closed |= "outcome" in report
        return None


def _count_that_fits(steps: list[StepReport]) -> int:
    """The first step always fits."""
    if len(steps) < 2:
        return len(steps)
    return max(1, sum(size <= RESULT_BYTES for size in accumulate(len(encoded(each)) for each in steps)))


def _base_of(url: str) -> str:
    """Leaves out the attempt's token."""
    return masked(url.rpartition("/reports/")[0])


def _with_lines(report: Report, lines: list[Line]) -> Report:
    if lines:
        report["logs"] = as_reported(lines)
    return report


def _joined(earlier: list[Line], later: list[Line]) -> list[Line]:
    """Leaves out the middle if both do not fit in one report."""
    if not earlier:
        return later
    both = LogBuffer()
    for line in earlier + later:
        both.add(line.at, line.level, line.message, line.left_out)
    return both.peek()
