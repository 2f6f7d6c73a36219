"""Reads and parses the schedules of a burst just before their time, while the process has nothing else to do.

A schedule that is edited in between fails its write's precondition, and is read again. Nothing is decided early, so a
run gets the current workflow, calendar and Cursor, and its recorded times are the true ones.
"""

from contextlib import suppress

from tickwork.engine.context import Engine
from tickwork.model.limits import KIB
from tickwork.model.schedules.schedule import Schedule
from tickwork.records.encoding import sortable
from tickwork.records.paging import Scan, Takes, decode_each, pages
from tickwork.store.port import Stored
from tickwork.store.queries import DUE_SCHEDULES
from tickwork.timing import TimingError

LEAD = 400
"""A polling loop wakes at least this many milliseconds before a due time, which leaves time to read ahead."""
MIN_LEAD = 100
"""With fewer milliseconds to go, the read could itself make the schedules late."""
PAGE = 100
"""Two writes of the tick. Reading larger pages leaves the process with megabytes that it does not use again."""
MOST_BYTES = 4096 * KIB
"""Of records' bodies: about 1,500 schedules with a long past."""

DuePage = list[Stored[Schedule]]


async def read_ahead(engine: Engine, due: int, page_size: int = PAGE, takes: Takes | None = None) -> list[DuePage]:
    """Pages of the schedules that are due at that instant. It stops early to bound its memory and its time."""
    found: list[DuePage] = []
    size = 0
    if due - engine.now() < MIN_LEAD:
        return found
    async for page in pages(engine, Scan(DUE_SCHEDULES, start=sortable(due), stop=sortable(due + 1)), page_size):
        records = list(filter(takes, page))
        found.append([stored for stored in decode_each(records, {}) if isinstance(stored.value, Schedule)])
        for stored in found[-1]:
            with suppress(TimingError):  # The tick reports it.
                stored.value.spec.timing.after(due)  # This parses the timing, and caches the next time.
        size += sum(len(record.body) for record in records)
        if size >= MOST_BYTES or due - engine.now() < MIN_LEAD:
            break
    return found
