"""The front of a queue's line, as far as a runner knows it from its own writes. It saves a query in each round."""

from collections.abc import Sequence
from itertools import islice

from tickwork.model.execution import Execution
from tickwork.model.queue import Queue
from tickwork.store.port import Stored


class KnownFront:
    """It may list a run that has left the line through another process. The write that would lease it then fails."""

    def __init__(self) -> None:
        self._runs: dict[str, Stored[Execution]] = {}
        self._last_number = 0

    def joined(self, queue: Queue, runs: Sequence[Stored[Execution]]) -> None:
        """Note runs that were written into the line together with `queue`."""
        by_number = {ticket.number: each for each in runs if (ticket := each.value.place_in_line)}
        if by_number and len(by_number) == queue.waiting:  # They are the whole line.
            self._runs, self._last_number = {}, min(by_number) - 1
        while run := by_number.get(self._last_number + 1):
            self._runs[run.value.id] = run
            self._last_number += 1

    def left(self, execution_id: str) -> None:
        self._runs.pop(execution_id, None)

    def first(self, queue: Queue, count: int) -> list[Stored[Execution]]:
        """The next `count` runs, or all that wait. Empty if only a query can tell which they are."""
        # If the line is longer than these runs and all later tickets, an unknown run is ahead.
        is_the_front = queue.waiting <= len(self._runs) + queue.arrivals - self._last_number
        is_enough = len(self._runs) >= min(count, queue.waiting)
        return list(islice(self._runs.values(), count)) if is_the_front and is_enough else []
