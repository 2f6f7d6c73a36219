"""What goes out by OTLP, and when. Noting something never waits for the collector."""

import asyncio
import time
from collections import deque
from functools import partial

from tickwork.model.config.otel import Otel
from tickwork.model.execution import Attempt, Execution
from tickwork.rules.runs.tracing import is_sampled
from tickwork.telemetry.metrics import Readings, Tally
from tickwork.telemetry.otlp import MetricsExporter, SpansExporter
from tickwork.telemetry.sender import Sender
from tickwork.telemetry.spans import Span, span_of_attempt, span_of_run

WAIT_SECONDS = 1
MOST_WAITING_SPANS = 20_000
"""Past this the oldest are dropped. A burst of 10,000 runs fits."""
BATCH = 512


class Export:
    def __init__(self, otel: Otel, tally: Tally) -> None:
        self._otel, self._tally = otel, tally
        self._spans: deque[Span] = deque(maxlen=MOST_WAITING_SPANS)
        self._gauges: Readings = {}
        self._gauges_due_at = 0.0
        self._changes_sent = 0
        self._is_sending_spans = False
        self._metrics = self._traces = None
        if to := otel.metrics:
            self._metrics = Sender("metrics", to.every_seconds, partial(self._send_metrics, MetricsExporter(to)))
        if to := otel.traces:
            self._traces = Sender("traces", to.every_seconds, partial(self._send_spans, SpansExporter(to)))
        self._senders = [each for each in (self._metrics, self._traces) if each]

    def start(self) -> None:
        for sender in self._senders:
            sender.start()

    def run_ended(self, run: Execution) -> None:
        if self._traces and is_sampled(run, self._otel):
            self._spans.append(span_of_run(run))

    def attempt_ended(self, run: Execution, step_index: int, attempt: Attempt) -> None:
        if self._traces and is_sampled(run, self._otel):
            self._spans.append(span_of_attempt(run, step_index, attempt))

    def claim_gauges(self) -> bool:
        """True once in each interval of the metrics: the caller should read the store's gauges, and `add_gauges`."""
        if self._otel.metrics is None or time.monotonic() < self._gauges_due_at:
            return False
        # A little early, or a tick that comes once in each interval would miss every other one.
        self._gauges_due_at = time.monotonic() + self._otel.metrics.every_seconds * 0.9
        return True

    def add_gauges(self, gauges: Readings) -> None:
        self._gauges = gauges
        if self._metrics:
            self._metrics.wake()

    async def flush(self, *, waits: bool = True) -> None:
        """Send what is new, and wait at most `WAIT_SECONDS` for the collector to take it."""
        has_metrics = self._gauges or self._tally.changes != self._changes_sent
        due = [self._metrics if has_metrics else None, self._traces if self._spans or self._is_sending_spans else None]
        await asyncio.gather(*(sender.flush(WAIT_SECONDS if waits else 0) for sender in due if sender))

    async def close(self) -> None:
        await self.flush()
        for sender in self._senders:
            sender.close()

    def _send_metrics(self, exporter: MetricsExporter) -> bool:
        changes, gauges = self._tally.changes, self._gauges
        try:
            if readings := self._tally.read() | gauges:
                exporter.send(readings)
            self._changes_sent = changes
            return bool(readings)
        finally:
            if self._gauges is gauges:  # Sent again, they would pass for a new reading of the store.
                self._gauges = {}

    def _send_spans(self, exporter: SpansExporter) -> bool:
        if not self._spans:
            return False
        self._is_sending_spans = True
        try:
            while self._spans:
                exporter.send([self._spans.popleft() for _ in range(min(len(self._spans), BATCH))])
            return True
        finally:
            self._is_sending_spans = False
