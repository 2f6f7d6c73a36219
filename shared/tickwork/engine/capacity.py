"""The limits that all runners of one process share. A function serves many requests at once, each with a runner."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from tickwork.engine.pacer import Pacer
from tickwork.model.limits import KIB

# A call holds one file descriptor and a script four, and a process may usually open 1,024.
URL_PERMITS = 512
SCRIPT_PERMITS = 80
PERMIT_BYTES = {"url": 768 * KIB, "script": 3072 * KIB}
"""The memory that one permit represents. All permits together are 624 MiB, of the run function's 1,024 MiB."""
PAGES_AT_ONCE = 4
"""Limits memory: a page of due executions can be 8 MiB."""

# A holder gets another permit while SHARE * held < free. So a share of 1 caps it at half the permits, and 2 at a third.
TARGET_SHARE = 1
WORKFLOW_SHARE = 1
STARTER_SHARE = 2
"""A schedule or parent may hold fewer than its workflow, which leaves permits for the workflow's other schedules."""
HOST_SHARE = 4
"""Applies only when permits are scarce, since one host often serves most of the URLs."""
SCARCE = 1 / 4
"""When this fraction of the permits is free, a host over its share gets a permit only for a URL that has none."""
LAST = 1 / 16
"""When this fraction of the permits is free, a host over its share gets no more."""


class Lane(NamedTuple):
    """The keys by which permits are shared. For work that needs no attempt, only `workflow` is set."""

    kind: str
    host: str
    target: str
    workflow: str
    starter: str
    """The id of the schedule or parent run, if any."""


class PermitPool:
    """The permits for one kind of step, shared so that no hanging target, workflow or host can take them all."""

    def __init__(self, kind: str) -> None:
        self._kind, self._used = kind, 0
        self._held: Counter[tuple[str, str]] = Counter()

    def admits(self, path: tuple[str, ...]) -> bool:
        """Whether the last part of `path`, a prefix of a `Lane`, is within its share. The caller checks shorter
        prefixes.

        One free permit admits even a step that needs several. Otherwise small steps would starve large ones.
        """
        size = URL_PERMITS if self._kind == "url" else SCRIPT_PERMITS
        free = size - self._used
        match path:
            case (_, host):
                return free > LAST * size or HOST_SHARE * self._held["host", host] < free
            case (_, host, target):
                held = self._held["target", target]
                if held and free <= SCARCE * size and HOST_SHARE * self._held["host", host] >= free:
                    return False
                return TARGET_SHARE * held < free
            case (_, _, _, workflow):
                return WORKFLOW_SHARE * self._held["workflow", workflow] < free
            case (_, _, _, _, starter):
                return not starter or STARTER_SHARE * self._held["starter", starter] < free
        return free > 0

    def hold(self, lane: Lane, permits: int) -> None:
        """Take permits, or release them if the number is negative."""
        self._used += permits
        for holder in zip(Lane._fields, lane, strict=True):
            if held := self._held.pop(holder, 0) + permits:
                self._held[holder] = held


class Capacity:
    def __init__(self) -> None:
        self.pools = {kind: PermitPool(kind) for kind in PERMIT_BYTES}
        self.queued_bytes = 0
        self.unrecorded = 0
        self.lease_lag = 0
        """The recent delay between granting a queue's slot and beginning the attempt."""
        self.reading_pages = asyncio.Semaphore(PAGES_AT_ONCE)
        self.parsing = Pacer()
        self.wakers: list[Callable[[], None]] = []

    def freed(self) -> None:
        """Wake every runner of the process, since any of them may be waiting for what was just released."""
        for wake in self.wakers:
            wake()
