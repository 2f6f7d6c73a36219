"""Finds due executions in the store.

An execution that waits in memory is still due in the store, so under a backlog each scan would read it again. To avoid
that cost, a scan resumes where the last one stopped. It also skips *bursts*: due times for which this process itself
wrote and queued many executions, as a tick does for a page of schedules.
"""

from collections import Counter
from collections.abc import AsyncIterator, Iterable

from tickwork.engine.context import Engine
from tickwork.records.encoding import sortable
from tickwork.records.paging import PAGE, due_by, read_page
from tickwork.store.port import Page
from tickwork.store.queries import DUE_EXECUTIONS
from tickwork.timing import SECOND

BURST = 50
"""This many executions with one due time make a burst. Skipping a burst costs one more query."""
START_OVER_EVERY = 30 * SECOND
"""A periodic full scan finds executions that another process wrote before our position, or at a burst's due time."""


class DueScanner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._began_at = 0
        self._position: str | None = None
        self._bursts: set[int] = set()

    def note_queued(self, due_times: Iterable[int | None]) -> None:
        self._bursts.update(due for due, count in Counter(due_times).items() if due and count >= BURST)

    def start_over(self) -> None:
        """Make the next scan a full one."""
        self._began_at = 0

    async def pages(self, shard: int | None, *, behind_backlog: bool) -> AsyncIterator[Page]:
        now = self._engine.now()
        if not behind_backlog or now >= self._began_at + START_OVER_EVERY:
            self._began_at, self._position, self._bursts = now, None, set()
        while True:
            burst = min((due for due in self._bursts if due < now), default=None)
            scan = due_by(DUE_EXECUTIONS, now if burst is None else burst - 1, shard).past(self._position)
            async with self._engine.capacity.reading_pages:
                page = await read_page(self._engine, scan, PAGE)
            if page.records:
                self._position = scan.position(page.records[-1])
                # Drop bursts noted during the read: their executions are queued, or even leased, already.
                bursts = tuple(map(sortable, self._bursts - {now}))
                page = Page([each for each in page.records if not scan.position(each).startswith(bursts)], page.more)
                yield page
            if page.more:
                continue
            if burst is None:
                return
            self._bursts.discard(burst)
            self._position = max(self._position or "", sortable(burst + 1))
