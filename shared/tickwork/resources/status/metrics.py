"""The metrics that come from the store."""

import asyncio

from tickwork.engine.context import Engine
from tickwork.model.queue import Queue
from tickwork.records import clock
from tickwork.records.encoding import decode
from tickwork.records.paging import Scan, read_page
from tickwork.resources.status.operations import last_tick_of, oldest_overdue
from tickwork.rules.queues import slots
from tickwork.store.port import StoreUnavailable
from tickwork.store.queries import QUEUES
from tickwork.telemetry.metrics import LAST_TICK, OVERDUE, QUEUE_RUNNING, QUEUE_WAITING, STORE_UP, Point, Readings
from tickwork.timing import SECOND

MOST_QUEUES = 1000
PATIENCE_SECONDS = 5
"""Half of the time that Prometheus gives a scrape."""


async def read_gauges(engine: Engine) -> Readings:
    """If the store is down, reports only the outage, so that the process's own metrics can still be scraped."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            now = engine.now()
            [tick] = await engine.store.read([clock.TICK])
            oldest = await oldest_overdue(engine, now)
            page = await read_page(engine, Scan(QUEUES), MOST_QUEUES)
    except (StoreUnavailable, TimeoutError):
        return {STORE_UP: [Point((), 0)]}
    queues = [each for each in map(decode, page.records) if isinstance(each, Queue)]
    gauges = {
        STORE_UP: [Point((), 1)],
        LAST_TICK: [Point((), (last_tick_of(engine, tick) or 0) / SECOND)],
        OVERDUE: [Point((), (now - (oldest or now)) / SECOND)],
        QUEUE_WAITING: [Point((each.name,), each.waiting) for each in queues],
        QUEUE_RUNNING: [Point((each.name,), slots.running(each, now)) for each in queues],
    }
    return {metric: points for metric, points in gauges.items() if points}
