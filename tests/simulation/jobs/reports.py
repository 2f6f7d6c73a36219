"""A report's way from a job to the API, alone or in a batch, over a network that loses, delays and repeats requests."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from unittest import mock

from tests.simulation.checkers.ledger import HEARTBEAT
from tests.simulation.durable.lockstep import Clock, Event, in_lockstep, on_the_loop
from tests.simulation.users import Intent
from tickwork.common.reports import BATCH_PATH
from tickwork.jobs.serving.reporting import batching
from tickwork.jobs.values import encoded
from tickwork.model.requests.checks import parse
from tickwork.model.requests.reports import ReportBatchRequest, parse_report
from tickwork.model.text.jsontext import dumps, loads
from tickwork.resources.reports import operations
from tickwork.resources.reports.recent_runs import RecentRuns

REPORT_SECONDS = HEARTBEAT / 4000
REPORT_FAULTS = ("report lost", "report late", "report repeated", "report unanswered")
BATCHING = {"BUSY_REPORTS": 0, "GATHERING_SECONDS": 2, "PATIENCE_SECONDS": 3, "REPORTS_PER_BATCH": 4}
"""So that the reports of a few jobs meet, and sometimes fill a batch."""


@dataclass
class Reporting(Intent):
    """One copy of a request, as it reaches the API."""

    reports: list = None
    """Pairs of an attempt and its report."""
    batch: bytes | None = None
    """The request's body, if it is a batch."""

    async def send(self, engine):
        """Returns an answer, or None, for each report."""
        process = engine.store
        arrivals = [process.history.witness.jobs.report_arrived(*each) for each in self.reports]
        answers = await self._take(engine, process.history.batching_app)
        for answered, answer in zip(arrivals, answers, strict=True):
            if answer and not process.jump:  # A process with a wrong clock is as good as down.
                answered(answer["stop"])
        return answers

    async def _take(self, engine, app):
        recent = app and engine.store.dice.choice(app.recent_runs)
        if self.batch:
            return await operations.take_reports(engine, parse(ReportBatchRequest, loads(self.batch)).reports, recent)
        [(attempt, report)] = self.reports
        return [await operations.take_report(engine, attempt.run_id, attempt.token, parse_report(report), recent)]


async def post(history, attempt, report):
    """The answer, or None if none comes in time."""
    if history.batching_app:
        return await history.batching_app.post(attempt, report)
    answers = await _request(history, [(attempt, report)])
    return answers and answers[0]


async def _request(history, reports, batch=None):
    async def deliver_later(seconds):
        await asyncio.sleep(seconds)
        await asyncio.wait([history.spawn(intent.send, faulty=True, intent=intent)])

    dice, intent = history.dice, Reporting("report", "", reports=reports, batch=batch)
    fault = dice.choice(REPORT_FAULTS) if dice.random() < 2 * history.fault_rate else None
    history.faults[f"batched {fault}" if batch and fault else fault] += 1
    if fault in ("report late", "report repeated"):
        history.in_the_app(deliver_later(dice.choice((0, 6, 25, 100))))
    if fault in ("report lost", "report late"):
        return None
    served = history.spawn(intent.send, faulty=True, intent=intent)
    await asyncio.wait([served], timeout=REPORT_SECONDS / 2)
    if not served.done() or served.cancelled() or fault == "report unanswered":
        return None
    return served.result()


@contextlib.contextmanager
def batcher_on_virtual_time():
    def new_batch(real=batching._Batch):
        return real(ended=Event())

    with mock.patch.multiple(batching, time=Clock, _Batch=new_batch, **BATCHING):
        yield


class BatchingApp:
    """A busy app, whose jobs all report through the library's real `Batcher`."""

    def __init__(self, history):
        self._history = history
        self._batcher = batching.Batcher(lambda path, body: on_the_loop(self._send(path, body)))
        self.recent_runs = [RecentRuns(), RecentRuns()]
        """Of the two servers that it reaches. What one remembers goes stale when the other saves a step."""

    async def post(self, attempt, report):
        def post():
            with contextlib.suppress(OSError):
                return json.loads(self._batcher.post(f"/reports/{attempt.run_id}/{attempt.token}", encoded(report))[1])
            return None

        return await in_lockstep(post)

    async def _send(self, path, body):
        jobs, is_batch = self._history.witness.jobs, path == BATCH_PATH
        sent = json.loads(body)
        items = sent["reports"] if is_batch else [{"token": path.rpartition("/")[2], "report": sent}]
        reports = [(jobs.attempts[each["token"]], each["report"]) for each in items]
        if not (answers := await _request(self._history, reports, body if is_batch else None)):
            raise OSError("no answer")
        if is_batch:
            jobs.seen["batches"] += 1
            jobs.seen.update(f"batch told {each['stop'] or 'to go on'}" if each else "left out" for each in answers)
        return 200, dumps({"answers": answers} if is_batch else answers[0]).encode()
