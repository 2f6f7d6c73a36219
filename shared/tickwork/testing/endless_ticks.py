"""Ends a tick in which a job keeps starting itself. A real tick has a deadline, but a test's clock stands still."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from tickwork import wire
from tickwork.client import Client

MOST_RESTARTS = 1000


class _Call(NamedTuple):
    run_id: str
    jobs: frozenset[str]
    """The run's job, and the jobs that led to the run in this tick."""


_current_call = ContextVar[_Call | None]("tickwork_test_call", default=None)


class EndlessTickGuard:
    """Counts restarts: runs that start their own job, or a job that led to them. Other work always comes to an end."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._calls: dict[str, _Call] = {}
        self._started_by: dict[str, _Call] = {}
        self._restarts: dict[str, str] = {}
        """The restarted job, by the run that started it. So a run that starts many runs counts once."""

    def note_call(self, run_id: str, job: str) -> None:
        """Call it in the context in which the job will run."""
        starter = self._started_by.get(run_id)
        if starter and job in starter.jobs:
            self._restarts[starter.run_id] = job
            if len(self._restarts) >= MOST_RESTARTS:
                self._stopping.set()
        cause = starter or self._parent_of(run_id)
        call = self._calls[run_id] = _Call(run_id, frozenset((job, *(cause.jobs if cause else ()))))
        _current_call.set(call)

    def note_start(self, run_id: str) -> None:
        if call := _current_call.get():
            self._started_by.setdefault(run_id, call)

    def _parent_of(self, run_id: str) -> _Call | None:
        """A child's id begins with its parent's id."""
        while run_id and run_id not in self._calls:
            run_id = run_id.rpartition(":")[0]
        return self._calls.get(run_id)

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        finally:
            restarts, self._restarts, self._calls, self._started_by = self._restarts, {}, {}, {}
            if is_endless := len(restarts) >= MOST_RESTARTS:
                self._stopping.clear()
        if is_endless:
            jobs = " and ".join(f'"{name}"' for name in sorted(set(restarts.values())))
            raise RuntimeError(
                f"Runs of {jobs} started more runs of {jobs} {MOST_RESTARTS:,} times while the clock stood still. "
                'If a job starts itself, give the start a delay, such as delay="1s". The remaining work is still due'
            )


class GuardedClient(Client):
    """Tells the guard of each run that it starts."""

    def __init__(self, url: str, token: str, guard: EndlessTickGuard) -> None:
        super().__init__(url, token)
        self._guard = guard

    def start(self, workflow: str, **fields: Any) -> wire.Started:
        started = super().start(workflow, **fields)
        self._guard.note_start(started["execution_id"])
        return started

    def start_many(self, starts: Sequence[Mapping[str, Any]]) -> list[wire.Started | wire.ErrorAnswer]:
        results = super().start_many(starts)
        for each in results:
            if run_id := each.get("execution_id"):
                self._guard.note_start(str(run_id))
        return results
