"""The first run in the line of each of many queues."""

from collections.abc import Sequence

from tickwork.engine.context import Engine
from tickwork.model.queue import Queue
from tickwork.records.paging import QUERIES_AT_ONCE, Scan, firsts, read_page
from tickwork.store.port import Record
from tickwork.store.queries import EXECUTIONS_BY, LINE

SHORT_LINE = 5
"""Reading this many records takes less time than making another query."""


async def first_in_lines(engine: Engine, queues: Sequence[Queue]) -> dict[str, Record | None]:
    """By the name of the queue. Many short lines are read whole, in one query."""
    names, waiting = [each.name for each in queues if each.waiting], sum(each.waiting for each in queues)
    if len(names) > QUERIES_AT_ONCE and waiting <= SHORT_LINE * len(names):
        page = await read_page(engine, Scan(EXECUTIONS_BY["waiting"], "queue"), SHORT_LINE * len(names) + 1)
        if not page.more:
            last_first = sorted(page.records, key=lambda record: str(record.fields.get("place")), reverse=True)
            return {str(record.fields.get("line")): record for record in last_first}
    return dict(zip(names, await firsts(engine, [Scan(LINE, name) for name in names]), strict=True))
