"""Ends a tick in which a job keeps starting itself. A real tick has a deadline, but a test's clock stands still."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tickwork.engine.context import Engine
from tickwork.model.runs.execution import Execution
from tickwork.store.port import Stored

MOST_RESTARTS = 1000


class _Call(NamedTuple):
    run_id: str
    jobs: frozenset[str]
    """The run's job, and the jobs that led to the run in this tick."""


class EndlessTickGuard:
    """Counts restarts: runs that start their own job, or a job that led to them.

    It is the API's hand-off, so it sees a start however a job makes it.
    """

    def __init__(self, engine: Engine) -> None:
        self._stopping, self._next_handoff = engine.stopping, engine.handoff
        self._calls: dict[str, _Call] = {}
        self._open_calls: list[_Call] = []
        self._started_by: dict[str, _Call] = {}
        self._restarts: dict[str, str] = {}
        """The restarted job, by the run that started it. So a run that starts many runs counts once."""

    @contextmanager
    def calling(self, run_id: str, job: str) -> Iterator[None]:
        starter = self._started_by.get(run_id)
        if starter and job in starter.jobs:
            self._restarts[starter.run_id] = job
            if len(self._restarts) >= MOST_RESTARTS:
                self._stopping.set()
        cause = starter or self._parent_of(run_id)
        call = self._calls[run_id] = _Call(run_id, frozenset((job, *(cause.jobs if cause else ()))))
        self._open_calls.append(call)
        try:
            yield
        finally:
            self._open_calls.remove(call)

    async def written(self, values: Sequence[Stored[Any]]) -> None:
        """Any of the open calls may have made a start, so only the jobs that led to all of them count."""
        if calls := self._open_calls.copy():
            starter = _Call(calls[-1].run_id, frozenset.intersection(*(call.jobs for call in calls)))
            for stored in values:
                if isinstance(run := stored.value, Execution) and run.started_at is None:
                    self._started_by.setdefault(run.id, starter)
        if self._next_handoff:
            await self._next_handoff.written(values)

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
