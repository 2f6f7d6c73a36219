"""Fills an empty store from a dump."""

from collections.abc import Iterator
from typing import IO

from tickwork.dumps.contents import CARRIED, PAGE, Fingerprint, Track, pages_of
from tickwork.dumps.file import DumpReader, line_of
from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import shown
from tickwork.records.marks import MOVED, RESTORING, refuse_marked_store
from tickwork.store.batching import batched
from tickwork.store.port import PAGE_BYTES, Expect, Record, Store, StoreUnavailable, Unwritten, Write

TRIES = 3
"""How often to try a write that gets no answer."""


async def restore(store: Store, file: IO[bytes], now: int, track: Track) -> dict[str, int]:
    """Returns how many records of each kind the dump has. The file is read twice, so it must be able to seek."""
    reader = DumpReader(file)
    counts, expected = _survey(reader, now, track)
    total = sum(counts.values())

    async def store_matches() -> bool:
        found, advance = Fingerprint(now), track("Comparing the store with the dump", total)
        async for page in pages_of(store, CARRIED):
            for record in page:
                found.add(record, line_of(record))
            advance(len(page))
        return found == expected

    await refuse_marked_store(store, (MOVED,))
    [mark] = await store.read([RESTORING])
    if mark is None:
        if held := [kind for kind in CARRIED if (await store.scan(kind, None, 1)).records]:
            # An earlier restore may have finished, and died before it could say so.
            if expected.total and await store_matches():
                return counts
            raise _needs_empty_store(f"The store already holds {', '.join(held)}, and nothing was written.")
        await _write(store, [Write(RESTORING, Record(RESTORING, 1, {}, reader.checksum), Expect.ABSENT)])
        [mark] = await store.read([RESTORING])  # Another restore may have written its own first.
    if mark is None or mark.body != reader.checksum:
        raise _needs_empty_store("A restore of another dump was begun in this store. Only that dump can finish it.")

    # Dying from here on leaves the mark, which keeps servers off the store and lets this dump be restored again.
    advance = track("Restoring", total)
    for batch in _batches(reader):
        # A conflict means that an earlier try wrote the record. The condition also keeps a write that lands late
        # from undoing the work of a server that has started since.
        await _write(store, [Write(record.key, record, Expect.ABSENT) for record in batch])
        advance(len(batch))
    if not await store_matches():
        raise _needs_empty_store("The store differs from the dump, so something else wrote to it. Stop that.")
    await _write(store, [Write(RESTORING, None, Expect.ANYTHING)])
    return counts


def _survey(reader: DumpReader, now: int, track: Track) -> tuple[dict[str, int], Fingerprint]:
    counts, fingerprint = dict.fromkeys(CARRIED, 0), Fingerprint(now)
    advance = track("Checking the file", None)
    unknown = None
    for batch in _batches(reader):
        for record in batch:
            fingerprint.add(record, line_of(record))
            if record.key.kind in counts:
                counts[record.key.kind] += 1
            else:
                unknown = record.key.kind
        advance(len(batch))
    # Raised only after the checksum has passed, since the unknown kind could have been damage.
    if unknown is not None:
        raise Refusal(
            "INVALID_REQUEST", f"The dump holds {shown(unknown)}, which only a newer Tickwork knows. Upgrade Tickwork."
        )
    return counts, fingerprint


def _batches(reader: DumpReader) -> Iterator[list[Record]]:
    return batched(reader.records(), PAGE, PAGE_BYTES, lambda record: len(record.body))


async def _write(store: Store, writes: list[Write]) -> None:
    for _ in range(TRIES):
        outcomes = await store.write([[write] for write in writes])
        writes = [write for write, outcome in zip(writes, outcomes, strict=True) if outcome is Unwritten.UNKNOWN]
        if not writes:
            return
    raise StoreUnavailable(f"the store does not confirm the write of {shown('/'.join(writes[0].key))}")


def _needs_empty_store(why: str) -> Refusal:
    return Refusal("CONFLICT", f"{why} Restore into an empty store.")
