"""Queues as the API shows them."""

from collections.abc import Sequence
from typing import Any, cast

from msgspec.structs import asdict

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.execution import Execution
from tickwork.model.queue import ID_PREFIX, Queue
from tickwork.records.encoding import Unreadable, decode
from tickwork.records.paging import Scan, first
from tickwork.resources.runs.view import time_or_null
from tickwork.rules.preconditions import etag_of
from tickwork.rules.queues import slots, states
from tickwork.store.queries import LINE
from tickwork.timing import format_time


async def queue_views(engine: Engine, found: Sequence[Queue | Unreadable]) -> list[wire.Queue]:
    return [await _view(engine, each) if isinstance(each, Queue) else _damaged(each) for each in found]


async def _view(engine: Engine, queue: Queue) -> wire.Queue:
    found = await first(engine, Scan(LINE, queue.name)) if queue.waiting else None
    front, now = decode(found) if found else None, engine.now()
    pause = states.pause_of(queue, now)
    view = {
        "name": queue.name,
        **asdict(queue.spec),
        "state": states.state_of(queue, now),
        "pause": pause and {"note": pause.note, "until": time_or_null(pause.until), "at": format_time(pause.at)},
        "held_until": format_time(queue.held_until) if queue.held_until > now else None,
        "running": slots.running(queue, now),
        "waiting": queue.waiting,
        "oldest_waiting_at": format_time(front.ticket.at) if isinstance(front, Execution) and front.ticket else None,
        "etag": etag_of(queue),
        "created_at": format_time(queue.created_at),
        "updated_at": format_time(queue.updated_at),
    }
    return cast(wire.Queue, view)


def _damaged(unreadable: Unreadable) -> wire.Queue:
    view: dict[str, Any] = dict.fromkeys(wire.Queue.__required_keys__)
    name = unreadable.record.key.id.removeprefix(ID_PREFIX)
    return cast(
        wire.Queue, view | {"name": name, "state": "held", "running": 0, "waiting": 0, "error": str(unreadable)}
    )
