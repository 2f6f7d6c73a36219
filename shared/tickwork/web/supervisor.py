"""The processes of `serve --workers N`: a supervisor that forks workers, replaces them and adds up their metrics.

Uvicorn's and Gunicorn's supervisors do not fit. Uvicorn's ignores a second signal and leaves its workers running when
it is killed. Gunicorn's kills a worker that drains for longer than a fixed time.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from tickwork.engine.context import Engine
from tickwork.engine.logs import Event
from tickwork.telemetry.metrics import Readings
from tickwork.web.server import STOP_SIGNALS, on_signals
from tickwork.web.totals import added

REPORT_SECONDS = 1
"""How often a worker sends its counts to the supervisor."""
REPLACE_SECONDS = 1
"""The pause before a worker is replaced, so that one that cannot start does not keep a core busy."""


class StartFailed(Exception):
    """A worker could not start. If the server has not started yet, the command ends with this message."""


class Link:
    """A worker's connection to its supervisor."""

    def __init__(self, connection: Connection, lifeline: Connection) -> None:
        self._connection, self._lifeline = connection, lifeline
        self._lock = threading.Lock()

    def started(self, engine: Engine) -> None:
        """Tells the supervisor that this worker has passed its checks, and keeps in touch from then on."""
        engine.telemetry.read_totals = lambda: self._exchange(engine, wants_totals=True)
        self.report(engine)
        threading.Thread(target=self._keep_reporting, args=(engine,), daemon=True).start()

    def report(self, engine: Engine) -> None:
        with suppress(EOFError, OSError):  # The supervisor has died, which the lifeline shows too.
            self._exchange(engine, wants_totals=False)

    def _exchange(self, engine: Engine, *, wants_totals: bool) -> Readings:
        """Sends this worker's counts, and returns the totals of all workers if they are wanted."""
        with self._lock:
            self._connection.send((engine.telemetry.tally.read(), wants_totals))
            totals: Readings = self._connection.recv()
            return totals

    def _keep_reporting(self, engine: Engine) -> None:
        while not self._lifeline.poll(REPORT_SECONDS):
            self.report(engine)
        engine.interrupted.set()
        os.kill(os.getpid(), signal.SIGTERM)


class Supervisor:
    """Runs `work` in each worker. It must open the store itself, since connections do not survive a fork."""

    def __init__(self, work: Callable[[Link], None], count: int) -> None:
        self._work, self._count = work, count
        self._workers: dict[Connection, BaseProcess] = {}
        self._counts: dict[Connection, Readings] = {}
        """The latest report of each worker that has started."""
        self._retired: Readings = {}
        """The counts of workers that have exited. Without them the totals would go down."""
        # Nothing is sent on the lifeline. It closes on a second signal, or when the supervisor dies. Workers then cut
        # their steps off and exit.
        self._lifeline, self._lifeline_holder = multiprocessing.Pipe(duplex=False)
        self._is_up = self._is_stopping = False
        self._failure: str | None = None
        self._replace_at = 0.0

    def run(self, announce: Callable[[], None]) -> None:
        """Calls `announce` once all workers have started. Returns when they have exited after a signal."""
        on_signals(self._stop, self._lifeline_holder.close)
        try:
            while self._workers or not self._is_stopping:
                if time.monotonic() >= self._replace_at:
                    self._fork_missing()
                ready = wait(list(self._workers), REPLACE_SECONDS)
                for connection in [each for each in self._workers if each in ready]:
                    self._answer(connection)
                if not (self._is_up or self._is_stopping) and len(self._counts) == self._count:
                    self._is_up = True
                    announce()
        finally:
            self._lifeline_holder.close()
        if self._failure:
            raise StartFailed(self._failure)

    def _stop(self) -> None:
        self._is_stopping = True
        for worker in self._workers.values():
            worker.terminate()

    def _fork_missing(self) -> None:
        # Hold signals back, or `_stop` could miss the new worker, or run inside it.
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        while len(self._workers) < self._count and not self._is_stopping:
            ours, theirs = multiprocessing.Pipe()
            worker = multiprocessing.get_context("fork").Process(target=self._be_worker, args=(theirs,))
            self._workers[ours] = worker
            with theirs:
                worker.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def _be_worker(self, connection: Connection) -> None:
        for inherited in (self._lifeline_holder, *self._workers):
            inherited.close()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        try:
            self._work(Link(connection, self._lifeline))
        except StartFailed as failure:
            connection.send(failure)

    def _answer(self, connection: Connection) -> None:
        try:
            message = connection.recv()
            if isinstance(message, StartFailed):
                self._remove(connection, str(message))
            else:
                self._counts[connection], wants_totals = message
                connection.send(added([self._retired, *self._counts.values()]) if wants_totals else {})
        except (EOFError, OSError):
            self._remove(connection)

    def _remove(self, connection: Connection, cause: str | None = None) -> None:
        worker = self._workers.pop(connection)
        worker.join()
        connection.close()
        self._retired = added([self._retired, self._counts.pop(connection, {})])
        code = worker.exitcode or 0
        cause = cause or f"Worker {worker.pid} " + (f"got signal {-code}" if code < 0 else f"exited with status {code}")
        if self._is_stopping:
            if code not in (0, *(-number for number in STOP_SIGNALS)):
                self._failure = self._failure or cause
        elif self._is_up:
            Event("worker_exited", f"Replacing a worker: {cause}", {"pid": worker.pid}, logging.ERROR).log()
            self._replace_at = time.monotonic() + REPLACE_SECONDS
        else:
            self._failure = cause
            self._stop()
