"""Shares a runner's slots out, so that a target that hangs cannot take them all."""

import re
from collections import OrderedDict
from typing import Any, NamedTuple, cast

from tickwork.engine.records import Stored
from tickwork.model.execution import Execution
from tickwork.model.workflow import ScriptStep, UrlStep

SLOTS = 512
"""Each holds a socket, and a process may usually open 1,024 files."""
SLOTS_PER_SCRIPT = 8
KEPT_BYTES = 32_000_000
"""Past this, only the ids of queued executions are kept, and they are read again when their turn comes."""


class Lane(NamedTuple):
    slots: int
    host: str
    target: str
    workflow: str
    starter: str
    """The schedule or the parent, if any."""


_WEIGHTS = (0, 1 / 7, 1, 1, 2)
"""For each part of a lane, how many slots must be free for each one that it holds."""
_PAST_THE_HOST = re.compile(r"(?<![:/])[/?#].*")


class Queued(NamedTuple):
    execution_id: str
    lane: Lane
    stored: Stored[Execution] | None
    size: int


def lane_of(execution: Execution) -> Lane:
    step = execution.step if execution.is_live and execution.step_index < len(execution.plan) else None
    starter = execution.schedule_id or execution.parent_id or ""
    if execution.waiting or not isinstance(step, UrlStep | ScriptStep):
        return Lane(0, "", "", execution.workflow, "")
    if isinstance(step, UrlStep):
        return Lane(1, _PAST_THE_HOST.sub("", step.url).lower(), step.url, execution.workflow, starter)
    return Lane(SLOTS_PER_SCRIPT, "", step.script, execution.workflow, starter)


class Lanes:
    """A workflow, and likewise a target, gets another slot only while it holds fewer than are free.

    A schedule or a parent gets half that, which leaves slots for others that share its workflow. A host may hold
    seven times what is free, since it often serves most of the URLs.
    """

    def __init__(self) -> None:
        # A level for each part of a lane, so that one look passes over all that wait for a busy target.
        self._waiting: OrderedDict[Any, Any] = OrderedDict()
        self._held: dict[tuple[int, object], int] = {}
        self._free = SLOTS
        self._kept_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, stored: Stored[Execution]) -> None:
        execution, lane, queue = stored.value, lane_of(stored.value), self._waiting
        for part in lane:
            queue = queue.get(part) or queue.setdefault(part, OrderedDict())
        if replaced := queue.get(execution.id):
            self._kept_bytes -= replaced.size
        pieces = (execution.stored, execution.input, execution.payload, execution.objects)
        size = 1000 + sum([len(piece.encoded_json) for piece in pieces])
        keep = self._kept_bytes + size <= KEPT_BYTES
        queue[execution.id] = Queued(execution.id, lane, stored if keep else None, size if keep else 0)
        self._kept_bytes += size if keep else 0

    def take(self, most: int) -> list[Queued]:
        """Branches take turns at every level. Each that is taken holds its slots until `release`."""
        taken: list[Queued] = []
        while len(taken) < most and (queued := self._pop(self._waiting, 0, 0)):
            self._kept_bytes -= queued.size
            self._hold(queued.lane, queued.lane.slots)
            taken.append(queued)
        return taken

    def release(self, lane: Lane) -> None:
        self._hold(lane, -lane.slots)

    def _pop(self, branches: OrderedDict[Any, Any], level: int, slots: int) -> Queued | None:
        if level == len(_WEIGHTS):
            return cast("Queued", branches.popitem(last=False)[1])
        for part, branch in branches.items():
            slots = slots if level else part
            if self._has_room(level, part, slots) and (queued := self._pop(branch, level + 1, slots)):
                if branch:
                    branches.move_to_end(part)
                else:
                    del branches[part]
                return queued
        return None

    def _has_room(self, level: int, part: object, slots: int) -> bool:
        # A script may overdraw. If it waited for all of its slots, calls would take each one as it came free.
        return not slots or _WEIGHTS[level] * self._held.get((level, part), 0) < self._free

    def _hold(self, lane: Lane, slots: int) -> None:
        self._free -= slots
        for holder in enumerate(lane):
            if holder[1] and (held := self._held.pop(holder, 0) + slots):
                self._held[holder] = held
