"""Reading many records: a page for a caller, or all of them for the engine."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tickwork.engine.context import Engine
from tickwork.records.encoding import Unreadable, Value, decode, instant_of, sortable
from tickwork.records.page_tokens import position_in, token_for
from tickwork.store.port import PAGE_BYTES, Page, Record, Stored
from tickwork.store.queries import Query

PAGE = 250
PAGES_PER_LIST = 20
"""When no index serves a filter, a list request reads at most this many pages, and then returns a short page."""
QUERIES_AT_ONCE = 16

Takes = Callable[[Record], bool]
"""Returns whether this process should handle a due record, or leave it to another replica for now."""


class Scan(NamedTuple):
    query: Query
    value: str | None = None
    start: str | None = None
    stop: str | None = None
    shard: int | None = None

    def past(self, position: str | None) -> "Scan":
        if position is None:
            return self
        if self.query.descending:
            return self._replace(stop=min(position, self.stop or position))
        return self._replace(start=max(position + " ", self.start or ""))  # No printable character sorts lower.

    def position(self, record: Record) -> str:
        return record.key.id if self.query.order == "id" else str(record.fields[self.query.order])


def due_by(query: Query, now: int, shard: int | None = None) -> Scan:
    return Scan(query, stop=sortable(now + 1), shard=shard)


def within_prefixes(engine: Engine, scans: Sequence[Scan]) -> list[Scan]:
    """Narrow scans that are ordered by name to the prefixes that the caller may access."""
    prefixes = engine.caller.prefixes
    widest = [each for each in prefixes if not any(each != other and each.startswith(other) for other in prefixes)]
    # "~" sorts after every character of a name.
    cut = [
        scan._replace(start=max(scan.start or "", prefix), stop=min(scan.stop or "~", f"{prefix}~"))
        for scan in scans
        for prefix in widest
    ]
    return [scan for scan in cut if (scan.start or "") < (scan.stop or "")] if prefixes else list(scans)


async def read_page(engine: Engine, scan: Scan, size: int) -> Page:
    query, value, start, stop, shard = scan
    return await engine.store.query(query, value, start=start, stop=stop, shard=shard, limit=size)


async def pages(engine: Engine, scan: Scan, size: int = PAGE) -> AsyncIterator[list[Record]]:
    while (page := await read_page(engine, scan, size)).records:
        yield page.records
        if not page.more:
            return
        scan = scan.past(scan.position(page.records[-1]))


async def values(engine: Engine, scan: Scan, kind: type[Value]) -> AsyncIterator[Value]:
    async for page in pages(engine, scan):
        for value in map(decode, page):
            if isinstance(value, kind):  # Otherwise it is unreadable.
                yield value


async def first(engine: Engine, scan: Scan) -> Record | None:
    return next(iter((await read_page(engine, scan, 1)).records), None)


async def firsts(engine: Engine, scans: Sequence[Scan]) -> list[Record | None]:
    return [next(iter(page.records), None) for page in await _read_pages(engine, [(scan, 1) for scan in scans])]


def decode_each(records: list[Record], faults: dict[str, Exception]) -> list[Stored[Any]]:
    """Unreadable records are left out, and noted in `faults` by id."""
    values = [(record, decode(record)) for record in records]
    faults |= {record.key.id: value for record, value in values if isinstance(value, Unreadable)}
    return [Stored(value, record.version) for record, value in values if not isinstance(value, Unreadable)]


async def earliest_due(engine: Engine, scan: Scan) -> int | None:
    record = await first(engine, scan)
    return instant_of(record.fields["due"]) if record else None


async def list_page(
    engine: Engine, scan: Scan | list[Scan], limit: int, token: str | None, view: Callable[[Record, Any], Any]
) -> tuple[list[Any], str | None]:
    """One page of a list and its next token. `view` takes a record and its value, and returns None to filter it out."""

    async def views(records: list[Record]) -> Iterable[Any]:
        return (view(record, decode(record)) for record in records)

    return await list_merged_page(engine, scan if isinstance(scan, list) else [scan], limit, token, views)


async def list_merged_page(
    engine: Engine,
    scans: Sequence[Scan],
    limit: int,
    token: str | None,
    views: Callable[[list[Record]], Awaitable[Iterable[Any]]],
) -> tuple[list[Any], str | None]:
    """Like `list_page`, but merges scans with the same order. `views` takes many records, so it can batch reads."""
    start = position_in(engine, token)
    shown: list[Any] = []
    position, read, size = None, 0, 0
    async for page in _merged_pages(engine, [scan.past(start) for scan in scans], limit + 1):
        for record, each in zip(page, await views(page), strict=True):
            if len(shown) == limit:
                return shown, token_for(engine, position)
            position = scans[0].position(record)
            if each is not None:
                shown.append(each)
                if (size := size + len(record.body.encode())) >= PAGE_BYTES:
                    return shown, token_for(engine, position)
        if (read := read + len(page)) >= PAGES_PER_LIST * (limit + 1):
            return shown, token_for(engine, position)
    return shown, None


async def sparsest(engine: Engine, choices: Sequence[list[Scan]], limit: int, token: str | None) -> list[Scan]:
    """Of several ways to find the same records, newest first, the one whose next page reaches furthest back."""
    if len(choices) == 1:
        return choices[0]
    start, reached = position_in(engine, token), []
    for scans in choices:
        found: list[str] = []
        size = 0
        async for page in _merged_pages(engine, [scan.past(start) for scan in scans], limit + 1):
            found += map(scans[0].position, page)
            if len(found) > limit or (size := size + _size_of(page)) >= PAGE_BYTES:
                break
        else:
            return scans
        reached.append(found[: limit + 1][-1])
    return choices[reached.index(min(reached))]


def _size_of(records: Iterable[Record]) -> int:
    return sum(len(record.body) for record in records)


async def _merged_pages(engine: Engine, scans: Sequence[Scan], size: int) -> AsyncIterator[list[Record]]:
    # Each scan first reads its share of a page, and then twice as much each time that the merge uses up its records.
    unfinished = {source: (scan, -(-size // len(scans))) for source, scan in enumerate(scans)}
    held: list[tuple[str, int, Record]] = []
    ready: dict[str, Record] = {}  # By position, since a record can be in two scans.
    while unfinished:
        used_up = sorted(unfinished.keys() - {source for _, source, _ in held})
        reading = [unfinished.pop(source) for source in used_up]
        for source, (scan, share), page in zip(used_up, reading, await _read_pages(engine, reading), strict=True):
            held += [(scan.position(record), source, record) for record in page.records]
            if page.more:
                unfinished[source] = scan.past(held[-1][0]), min(2 * share, size)
        held.sort(key=lambda each: each[0], reverse=scans[0].query.descending)
        # Stop at the last record read from any unfinished scan, since that scan's next record may sort before the rest.
        lasts = {source: place for place, (_, source, _) in enumerate(held, 1) if source in unfinished}
        end = min(lasts.values(), default=len(held))
        while 0 < end < len(held) and held[end][0] == held[end - 1][0]:
            end += 1
        ready |= {place: record for place, _, record in held[:end]}
        held = held[end:]
        if ready and (not unfinished or len(ready) >= size or _size_of(ready.values()) >= PAGE_BYTES // 4):
            yield list(ready.values())
            ready = {}


async def _read_pages(engine: Engine, wanted: Sequence[tuple[Scan, int]]) -> list[Page]:
    """A page of the given size from each scan. Several queries are under way at once."""
    if len(wanted) == 1:
        return [await read_page(engine, *wanted[0])]
    found: list[Page] = []
    for at in range(0, len(wanted), QUERIES_AT_ONCE):
        found += await asyncio.gather(*(read_page(engine, *each) for each in wanted[at : at + QUERIES_AT_ONCE]))
    return found
