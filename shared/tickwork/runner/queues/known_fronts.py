"""The front of each queue's line, as far as a runner knows it from its own writes. It saves a query in each round."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from itertools import islice

from tickwork.model.queue import Queue
from tickwork.model.runs.execution import Execution
from tickwork.runner.fair_queue import size_of
from tickwork.store.port import Stored

MAX_BYTES = 8_000_000


class KnownFronts:
    """A front may list a run that has left through another process. The write that would lease that run finds out."""

    def __init__(self) -> None:
        self._fronts: defaultdict[str, OrderedDict[str, Stored[Execution]]] = defaultdict(OrderedDict)
        self._last_numbers: dict[str, int] = {}
        self._bytes = 0

    def note_written(self, queues: Iterable[Queue], runs: Iterable[Stored[Execution]]) -> None:
        """A run that joins or leaves a line is always written together with its queue."""
        joined: defaultdict[str, dict[int, Stored[Execution]]] = defaultdict(dict)
        for run in runs:
            if ticket := run.value.place_in_line:
                joined[ticket.queue][ticket.number] = run
            elif (ticket := run.value.ticket) and (left := self._fronts[ticket.queue].pop(run.value.id, None)):
                self._bytes -= size_of(left.value)
        for queue in queues:
            by_number, name = joined[queue.name], queue.name
            if len(by_number) == queue.waiting:  # These runs are the whole line.
                self.forget(name)
                self._last_numbers[name] = min(by_number, default=queue.arrivals + 1) - 1
            if name not in self._last_numbers:
                continue
            while self._bytes < MAX_BYTES and (next_run := by_number.get(self._last_numbers[name] + 1)):
                if earlier := self._fronts[name].pop(next_run.value.id, None):
                    self._bytes -= size_of(earlier.value)
                self._fronts[name][next_run.value.id] = next_run
                self._last_numbers[name] += 1
                self._bytes += size_of(next_run.value)

    def first(self, queue: Queue, count: int) -> list[Stored[Execution]]:
        """The next `count` runs, or all that wait. Empty if only a query can tell which they are."""
        front, later_tickets = self._fronts[queue.name], queue.arrivals - self._last_numbers.get(queue.name, 0)
        # If more runs wait than these and the holders of later tickets, an unknown run is ahead of them.
        if min(count, queue.waiting) <= len(front) and queue.waiting <= len(front) + later_tickets:
            return list(islice(front.values(), count))
        return []

    def lists(self, name: str, execution_id: str) -> bool:
        return execution_id in self._fronts[name]

    def forget(self, name: str) -> None:
        self._bytes -= sum(size_of(run.value) for run in self._fronts.pop(name, {}).values())
        self._last_numbers.pop(name, None)
