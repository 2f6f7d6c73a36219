"""The line of runs that wait for a queue: joining it, leaving it, and who is next."""

from collections.abc import Sequence

from msgspec.structs import replace

from tickwork.model.queue import Queue
from tickwork.model.runs.execution import Execution, Ticket, Waiting
from tickwork.model.workflow import AttemptedStep
from tickwork.timing import parse_duration

PROBE_CANDIDATES = 20


def ticket_for(queue: Queue, execution: Execution, now: int) -> tuple[Queue, Ticket]:
    """A run that was dequeued, or that returned its slot unused, keeps its ticket. Other runs get the next number."""
    if (ticket := execution.ticket) and ticket.lease is None and ticket.step == execution.step_index:
        return queue, ticket
    number = queue.arrivals + 1
    return replace(queue, arrivals=number), Ticket(queue.name, execution.step_index, number, now)


def in_line(execution: Execution, ticket: Ticket) -> Execution:
    return replace(execution, ticket=ticket, status="WAITING", waiting=Waiting("queue"), due_at=None)


def dequeued(execution: Execution, now: int) -> Execution:
    return replace(execution, status="RUNNING" if execution.started_at else "QUEUED", waiting=None, due_at=now)


def after_joining(queue: Queue, ticket: Ticket, group: str | None) -> Queue:
    since = min(queue.waiting_since or ticket.at, ticket.at)
    return replace(queue, waiting=queue.waiting + 1, grouped=queue.grouped + (group is not None), waiting_since=since)


def after_leaving(queue: Queue, group: str | None) -> Queue:
    waiting, grouped = max(queue.waiting - 1, 0), max(queue.grouped - (group is not None), 0)
    return replace(queue, waiting=waiting, grouped=grouped, waiting_since=queue.waiting_since if waiting else None)


def has_waited_too_long(queue: Queue, since: int | None, now: int) -> bool:
    return since is not None and since + parse_duration(queue.spec.max_wait) <= now


def next_to_begin(queue: Queue, front: Sequence[Execution], room: int) -> Sequence[Execution]:
    """The runs to dequeue. A probe will probably fail, so it prefers runs that have more than one attempt left."""
    if queue.probe_at is not None:
        front = sorted(front, key=_is_on_last_attempt)
    return front[:room]


def _is_on_last_attempt(execution: Execution) -> bool:
    return isinstance(step := execution.step, AttemptedStep) and execution.tries + 1 >= step.retry.attempts
