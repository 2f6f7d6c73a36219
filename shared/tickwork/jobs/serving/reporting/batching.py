"""Lets the small reports of a busy process share requests, since HTTP is half of a step's cost on both sides.

A batch is only a shortcut. A report that it does not deliver is posted alone, which is safe since reports may repeat.
"""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tickwork.common.reports import BATCH_PATH, REPORTS_PER_BATCH
from tickwork.jobs.values import encoded

Send = Callable[[str, bytes], tuple[int, bytes]]
"""Posts a body to a path of one Tickwork. Raises OSError."""

BUSY_REPORTS = 16
"""With fewer than this many in flight, a report waits for no other."""
GATHERING_SECONDS = 0.005
PATIENCE_SECONDS = 1.0
"""How long a report waits for its batch. One hung request must not make a hundred attempts miss their heartbeats."""
SMALL_BYTES = 4096


@dataclass(slots=True)
class _Batch:
    items: list[bytes] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)


class Batcher:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._lock = threading.Lock()
        self._in_flight = 0
        self._open: _Batch | None = None

    def post(self, path: str, body: bytes) -> tuple[int, bytes]:
        """`path` is "/reports/EXECUTION_ID/TOKEN". Raises OSError."""
        with self._lock:
            is_busy, self._in_flight = self._in_flight >= BUSY_REPORTS, self._in_flight + 1
        try:
            answer = self._in_batch(path, body) if is_busy and len(body) <= SMALL_BYTES else None
            return (200, encoded(answer)) if answer else self._send(path, body)
        finally:
            with self._lock:
                self._in_flight -= 1

    def _in_batch(self, path: str, body: bytes) -> Any:
        """The first report of a batch waits for the others, and sends them all. Returns None if there is no answer."""
        execution_id, token = map(encoded, path.split("/")[-2:])
        with self._lock:
            if (batch := self._open) is None or len(batch.items) >= REPORTS_PER_BATCH:
                batch = self._open = _Batch()
            place = len(batch.items)
            batch.items.append(b'{"execution_id":%b,"token":%b,"report":%b}' % (execution_id, token, body))
        if place:
            batch.ended.wait(PATIENCE_SECONDS)
        else:
            self._lead(batch)
        return batch.answers[place] if place < len(batch.answers) else None

    def _lead(self, batch: _Batch) -> None:
        try:
            time.sleep(GATHERING_SECONDS)
        finally:  # A signal may interrupt the sleep, and later reports must not join a batch that nobody sends.
            with self._lock:
                if self._open is batch:
                    self._open = None
        if len(batch.items) > 1:
            with suppress(OSError, ValueError, LookupError, TypeError):
                _, body = self._send(BATCH_PATH, b'{"reports":[%b]}' % b",".join(batch.items))
                batch.answers = [*json.loads(body)["answers"]]
        batch.ended.set()
