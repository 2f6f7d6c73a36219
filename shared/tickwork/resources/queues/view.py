"""Queues as the API shows them."""

from typing import Any, cast

from msgspec.structs import asdict

from tickwork import wire
from tickwork.model.queue import ID_PREFIX
from tickwork.records.encoding import Unreadable
from tickwork.resources.queues.operations import Seen
from tickwork.resources.runs.view import time_or_null
from tickwork.rules.preconditions import etag_of
from tickwork.rules.queues import slots, states
from tickwork.timing import format_time


def queue_view(seen: Seen | Unreadable, now: int) -> wire.Queue:
    view: dict[str, Any] = dict.fromkeys(wire.Queue.__required_keys__)
    if isinstance(seen, Unreadable):
        name = seen.record.key.id.removeprefix(ID_PREFIX)
        return cast(wire.Queue, view | {"name": name, "state": "held", "running": 0, "waiting": 0, "error": str(seen)})
    queue, pause = seen.queue, states.pause_of(seen.queue, now)
    view = {
        "name": queue.name,
        **asdict(queue.spec),
        "state": states.state_of(queue, now),
        "pause": pause and {"note": pause.note, "until": time_or_null(pause.until), "at": format_time(pause.at)},
        "held_until": format_time(queue.held_until) if queue.held_until > now else None,
        "running": slots.running(queue, now),
        "waiting": queue.waiting,
        "oldest_waiting_at": time_or_null(seen.oldest_waiting_at),
        "etag": etag_of(queue),
        "created_at": format_time(queue.created_at),
        "updated_at": format_time(queue.updated_at),
    }
    return cast(wire.Queue, view)
