"""Readings and spans, through OpenTelemetry's SDK and exporters. Each `send` blocks, so only a `Sender` calls it."""

import logging
import os
import re
import secrets
import threading
import time
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.metrics import export as sdk
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from tickwork import __version__
from tickwork.model.config.otel import Destination
from tickwork.telemetry.metrics import BOUNDS, Metric, Point, Readings
from tickwork.telemetry.sender import SendFailed
from tickwork.telemetry.spans import Span

_NANOSECONDS = 1_000_000
"""In a millisecond."""
_INSTANCE = secrets.token_hex(8)
_PATH = re.compile(r"with url: \S+")
"""How a failed connection quotes the path and query, which may hold a key."""
_complaints = threading.local()


class _KeepsFirstComplaint(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("opentelemetry.exporter") and not getattr(_complaints, "first", None):
            _complaints.first = record.getMessage()


# Left alone, the library logs each retry, and quotes a malformed header with the key that it holds.
_library = logging.getLogger("opentelemetry")
_library.handlers, _library.propagate = [_KeepsFirstComplaint(logging.WARNING)], False


@cache
def _resource() -> Resource:
    # Each process has its own totals. Without an id of its own, a backend would take them for one that jumps about.
    ours = {"service.name": "tickwork", "service.version": __version__}
    ours["service.instance.id"] = f"{_INSTANCE}-{os.getpid()}"
    return Resource.create({**ours, **OTELResourceDetector().detect().attributes})


class _Exporter:
    def __init__(self, to: Destination, module: str, name: str) -> None:
        package = f"opentelemetry.exporter.otlp.proto.{'grpc' if to.is_grpc else 'http'}"
        self._endpoint, self._kind = to.endpoint, getattr(import_module(f"{package}.{module}"), name)

    @cached_property
    def _connected(self) -> Any:
        """On first use, since a connection does not survive the server's fork."""
        return self._kind(endpoint=self._endpoint)

    def _export(self, data: object, success: object) -> None:
        _complaints.first = None
        if self._connected.export(data) is not success:
            reason = _PATH.sub("with its address", _complaints.first or "it gave no reason")
            raise SendFailed(reason.replace(self._endpoint, "its address"))


class MetricsExporter(_Exporter):
    def __init__(self, to: Destination) -> None:
        super().__init__(to, "metric_exporter", "OTLPMetricExporter")
        self._since = time.time_ns()

    def send(self, readings: Readings) -> None:
        now = time.time_ns()
        # With no unit, since the names have theirs, and a backend could add it again.
        metrics = [sdk.Metric(each.name, each.help, "", self._data(each, at, now)) for each, at in readings.items()]
        scoped = sdk.ScopeMetrics(InstrumentationScope("tickwork", __version__), metrics, "")
        self._export(sdk.MetricsData([sdk.ResourceMetrics(_resource(), [scoped], "")]), sdk.MetricExportResult.SUCCESS)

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


class _IdsOfSpan(IdGenerator):
    """Makes the SDK use our ids, since a target has already had them in its `traceparent`."""

    span: Span

    def generate_trace_id(self) -> int:
        return int(self.span.trace_id, 16)

    def generate_span_id(self) -> int:
        return int(self.span.span_id, 16)


class SpansExporter(_Exporter):
    def __init__(self, to: Destination) -> None:
        super().__init__(to, "trace_exporter", "OTLPSpanExporter")
        self._ids = _IdsOfSpan()

    def send(self, spans: list[Span]) -> None:
        self._export([self._ended(each) for each in spans], SpanExportResult.SUCCESS)

    @cached_property
    def _tracer(self) -> trace.Tracer:
        provider = TracerProvider(ALWAYS_ON, _resource(), shutdown_on_exit=False, id_generator=self._ids)
        return provider.get_tracer("tickwork", __version__)

    def _ended(self, span: Span) -> trace.Span:
        self._ids.span, context = span, Context()
        if span.parent_id:
            parent = trace.SpanContext(int(span.trace_id, 16), int(span.parent_id, 16), is_remote=True)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), context)
        kind = trace.SpanKind.CLIENT if span.is_call else trace.SpanKind.INTERNAL
        attributes = {name: value for name, value in span.attributes.items() if value is not None}
        made = self._tracer.start_span(span.name, context, kind, attributes, start_time=span.started_at * _NANOSECONDS)
        if span.error:
            made.set_status(trace.StatusCode.ERROR, span.error)
        made.end(max(span.started_at, span.finished_at) * _NANOSECONDS)
        return made
