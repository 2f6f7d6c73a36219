"""What OpenTelemetry's SDK lacks: a flush with a time limit, and a log of failures that quotes no credential."""

import asyncio
import logging
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property
from importlib import import_module
from typing import Any

from opentelemetry.sdk.metrics.export import MetricExporter
from opentelemetry.sdk.trace.export import SpanExporter

from tickwork.model.config.otel import Destination

logger = logging.getLogger("tickwork")
_EXPORTERS = {"metrics": ("metric_exporter", "OTLPMetricExporter"), "traces": ("trace_exporter", "OTLPSpanExporter")}
_PATH = re.compile(r"with url: \S+")
"""How a failed connection quotes the path and query, which may hold a key."""
_warnings = threading.local()


class _KeepFirstWarning(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("opentelemetry.exporter") and not getattr(_warnings, "first", None):
            _warnings.first = record.getMessage()


# By default the library logs each retry, and quotes a malformed header with the key that it holds.
_library = logging.getLogger("opentelemetry")
_library.handlers, _library.propagate = [_KeepFirstWarning(logging.WARNING)], False


class Channel(MetricExporter, SpanExporter):
    """Wraps the OTLP exporter of one signal, `metrics` or `traces`."""

    def __init__(self, signal: str, to: Destination) -> None:
        super().__init__()
        module, name = _EXPORTERS[signal]
        package = f"opentelemetry.exporter.otlp.proto.{'grpc' if to.is_grpc else 'http'}"
        self._signal, self._endpoint = signal, to.endpoint
        self._exporter_class = getattr(import_module(f"{package}.{module}"), name)
        self._is_failing = self._is_slow = self._is_closed = False
        self._flush_lock = threading.Lock()
        self._queued_flush: Future[None] | None = None
        self._version = self._flushed_version = 0

    @cached_property
    def _exporter(self) -> Any:
        """Created on first use, since a connection does not survive the server's fork."""
        return self._exporter_class(endpoint=self._endpoint)

    def export(self, data: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        """The SDK calls this from its threads, and ignores the result."""
        if self._is_closed:
            return
        if (failure := self._send(data)) is None:
            self._is_slow = False
        elif not self._is_failing:
            fields = {"event": "export_failed", "signal": self._signal}
            logger.warning(f"The collector did not take the {self._signal}: {failure}", extra={"fields": fields})
        self._is_failing = failure is not None

    def _send(self, data: Any) -> str | None:
        """Why it failed, or None."""
        _warnings.first = None
        try:
            if self._exporter.export(data).name == "SUCCESS":
                return None
        except Exception as error:
            return type(error).__name__  # Its text may quote a header.
        reason = _PATH.sub("with its address", _warnings.first or "it gave no reason")
        return reason.replace(self._endpoint, "its address")

    async def flush(self, force_flush: Callable[[], object], version: int, seconds: float) -> None:
        """Call the SDK's `force_flush`, which ignores its own timeout, and wait at most `seconds` for it.

        `version` rises whenever there is new data. After a failure or a timeout, callers do not wait again until the
        collector has accepted something.
        """
        if version == self._flushed_version:
            return
        self._version = version
        if (done := self._queued_flush) is None:  # Callers share a flush that has not begun, so threads cannot pile up.
            done = self._queued_flush = Future()
            threading.Thread(target=self._run_flush, args=(force_flush, done), daemon=True).start()
        if seconds and not (self._is_failing or self._is_slow):
            await asyncio.wait([asyncio.wrap_future(done)], timeout=seconds)
            self._is_slow = not done.done()

    def _run_flush(self, force_flush: Callable[[], object], done: Future[None]) -> None:
        with self._flush_lock:
            self._queued_flush = None
            version = self._version
            force_flush()
            if not self._is_failing:
                self._flushed_version = version
        done.set_result(None)

    def force_flush(self, timeout_millis: float = 0) -> bool:
        return True  # Nothing is buffered here.

    def shutdown(self, timeout_millis: float = 0, **_: Any) -> None:
        self._is_closed = True
