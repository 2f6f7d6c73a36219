"""A queue as stored: its owner's limits, and how much of them is in use. Instants are Unix milliseconds."""

import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from tickwork.model.runs.group import group_key
from tickwork.model.schedules.schedule import Pause
from tickwork.timing import parse_duration

ID_PREFIX = "queue/"
"""Queues are stored among the executions, so that the one scan for due executions finds due queues too."""
GROUP_PREFIX = "queue-group/"


class Rate(NamedTuple):
    most: int
    period: int


@lru_cache(maxsize=256)
def parse_rate(text: str) -> Rate:
    """`5/s` or `20/10s`. Raises ValueError."""
    if not (found := re.fullmatch(r"([0-9]{1,9})/([0-9]*)([a-z][0-9a-z]*)", text)):
        raise ValueError("expected a number and a span of time, such as 5/s, 100/m or 20/10s")
    return Rate(int(found[1]), parse_duration((found[2] or "1") + found[3]))


class GroupLimits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    concurrency: int | None = None
    rate: str | None = None


class QueueSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    description: str | None
    concurrency: int | None
    rate: str | None
    max_wait: str
    trip_after: int | None
    probe_every: str
    notify: str | None
    per_group: GroupLimits | None = None


class Slot(Struct, frozen=True, array_like=True):
    """Held by one attempt, from its lease until the attempt ends or its callback arrives."""

    lease: str
    ends_at: int
    """When the slot expires if nobody frees it."""
    begins_by: int
    """The attempt's deadline to begin. The rate limit counts the attempt at this time."""
    is_probe: bool = False
    group: str | None = None
    """The `group_key` of the attempt's run."""


class Group(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One group's part of a queue. Its record lasts while its runs wait, hold slots or count against its rate."""

    queue: str = ""
    name: str | None = None
    """None for the runs with no group, whose state is kept in the queue's own record."""
    waiting: int = 0
    front: tuple[tuple[int, str], ...] = ()
    """(Ticket number, execution id) of the first runs that wait."""
    last_run: str | None = None

    since: int = 0
    """When it went to the back of the groups. `turn` orders those that did so in the same millisecond."""
    turn: int = 0
    ready_at: int = 0
    """`since`, or the later time at which its limits allow an attempt."""
    expires_at: int | None = None

    slots: tuple[Slot, ...] = ()
    begun: tuple[tuple[int, int], ...] = ()
    paced_until: int = 0
    rate: str | None = None
    """The rate that `paced_until` was computed for."""
    rewinds: int = 0

    @property
    def id(self) -> str:
        return group_id(self.queue, group_key(self.name or ""))


class Queue(Struct, frozen=True, omit_defaults=True, kw_only=True):
    name: str
    incarnation: str
    spec: QueueSpec
    created_at: int
    updated_at: int
    due_at: int | None = None
    """When a runner must next look at the runs that wait."""

    pause: Pause | None = None
    held_until: int = 0
    failures: int = 0
    """Consecutive retryable failures."""
    probe_at: int | None = None
    """When the next probe may begin. Set only while the queue is tripped."""
    alerts: int = 0

    slots: tuple[Slot, ...] = ()
    begun: tuple[tuple[int, int], ...] = ()
    """(Start time, count) of the attempts in the last rate period that no longer hold a slot. Oldest first."""
    paced_until: int = 0
    """The theoretical arrival time of the generic cell rate algorithm (GCRA), in microseconds."""

    arrivals: int = 0
    """How many tickets have been issued. They are numbered from 1, or from 0 in records of earlier releases."""
    waiting: int = 0
    waiting_since: int | None = None
    """A lower bound on when the waiting runs joined. It is not updated each time that a run leaves."""

    grouped: int = 0
    """How many of the waiting runs have a group."""
    groups_ready_at: int = 0
    """A lower bound on when one of those runs may begin, by its group's limits."""
    ungrouped: Group | None = None
    group_changes: int = 0
    recheck_after: str | None = None
    """Set while the groups' `ready_at` is being updated for new limits: the position reached in their index."""
    rewinds: int = 0
    """How often the clock was set back. A group with a lower count has yet to be corrected."""

    @property
    def id(self) -> str:
        return queue_id(self.name)


def queue_id(name: str) -> str:
    return ID_PREFIX + name


def key_of_group(group: str | None) -> str | None:
    return None if group is None else group_key(group)


def group_id(queue: str, key: str) -> str:
    return f"{GROUP_PREFIX}{queue}/{key}"
