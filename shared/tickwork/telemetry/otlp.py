"""Readings and spans as OpenTelemetry's SDK takes them."""

import time
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.metrics import export as sdk
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from tickwork import __version__
from tickwork.telemetry.metrics import BOUNDS, Metric, Point, Readings, Tally
from tickwork.telemetry.spans import Span

_NANOSECONDS = 1_000_000
"""In a millisecond."""


class TallyProducer(sdk.MetricProducer):
    """Gives the SDK's reader the process's totals, and each reading of the store's gauges once."""

    def __init__(self, tally: Tally) -> None:
        self.gauges: Readings = {}
        self._tally, self._since = tally, time.time_ns()

    def produce(self, timeout_millis: float = 0) -> list[sdk.ScopeMetrics]:
        gauges, self.gauges = self.gauges, {}
        readings, now = self._tally.read() | gauges, time.time_ns()
        # With no unit, since the names have theirs, and a backend could add it again.
        metrics = [sdk.Metric(each.name, each.help, "", self._data(each, at, now)) for each, at in readings.items()]
        return [sdk.ScopeMetrics(InstrumentationScope("tickwork", __version__), metrics, "")] if metrics else []

    def _data(self, metric: Metric, points: list[Point], now: int) -> sdk.Sum | sdk.Gauge | sdk.Histogram:
        labelled = [(dict(zip(metric.labels, each.labels, strict=True)), each) for each in points]
        cumulative = sdk.AggregationTemporality.CUMULATIVE
        if metric.kind == "histogram":
            unknown: Any = None  # The least and the most, which OTLP lets a sender leave out.
            histograms = [
                sdk.HistogramDataPoint(
                    labels, self._since, now, sum(each.buckets), each.value, each.buckets, BOUNDS, unknown, unknown
                )
                for labels, each in labelled
            ]
            return sdk.Histogram(histograms, cumulative)
        numbers = [sdk.NumberDataPoint(labels, self._since, now, each.value) for labels, each in labelled]
        return sdk.Sum(numbers, cumulative, is_monotonic=True) if metric.kind == "counter" else sdk.Gauge(numbers)


class SpanRecorder(IdGenerator):
    """Records finished spans under Tickwork's own ids, which targets have already received in `traceparent`."""

    _span: Span

    def __init__(self, resource: Resource, processor: SpanProcessor) -> None:
        self.count = 0
        self._provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False, id_generator=self)
        self._provider.add_span_processor(processor)
        self._tracer = self._provider.get_tracer("tickwork", __version__)

    def generate_trace_id(self) -> int:
        return int(self._span.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self._span.span_id, 16)

    def record(self, span: Span) -> None:
        self._span, context = span, Context()
        if span.parent_id:
            parent = trace.SpanContext(int(span.trace_id, 16), int(span.parent_id, 16), is_remote=True)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), context)
        kind = trace.SpanKind.CLIENT if span.is_call else trace.SpanKind.INTERNAL
        attributes = {name: value for name, value in span.attributes.items() if value is not None}
        made = self._tracer.start_span(span.name, context, kind, attributes, start_time=span.started_at * _NANOSECONDS)
        if span.error:
            made.set_status(trace.StatusCode.ERROR, span.error)
        made.end(max(span.started_at, span.finished_at) * _NANOSECONDS)
        self.count += 1
