"""Splits a file's entries into requests that the server accepts."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tickwork.resources.batches.request import MOST_BYTES, MOST_ENTRIES, Entry, Named
from tickwork.resources.kinds import KINDS

FULL_ENTRIES = MOST_ENTRIES // 8
FULL_BYTES = MOST_BYTES // 4
"""A request is sent at either size. That keeps it quick, and leaves room for what its last entry refers to."""


def split(
    entries: Mapping[Named, Entry], *, repeat: bool, saved: Collection[Named] = ()
) -> Iterator[dict[Named, Entry]]:
    """An entry is sent with the entries that it needs, unless they are `saved`, or were sent and `repeat` is off.

    It does not need those that it calls. A chain of calls may be too long for one request.
    """
    position = {named: index for index, named in enumerate(entries)}
    batch: set[Named] = set()
    sent: set[Named] = set()
    new_entries = size = 0
    for named in entries:
        waiting = [] if named in sent else [named]
        while waiting:
            each = waiting.pop()
            if each in entries and each not in batch and (repeat or each not in sent):
                batch.add(each)
                size += entries[each].size
                new_entries += each not in sent
                waiting += [needed for needed in entries[each].needs if needed not in saved]
        is_full = new_entries >= FULL_ENTRIES or len(batch) >= MOST_ENTRIES // 2 or size >= FULL_BYTES
        if is_full or (batch and position[named] == len(entries) - 1):
            yield {each: entries[each] for each in sorted(batch, key=position.__getitem__)}
            sent |= batch
            batch, new_entries, size = set(), 0, 0


def body_of(batch: Mapping[Named, Entry], in_file: Collection[Named]) -> dict[str, Any]:
    body: dict[str, Any] = {
        kind.plural: {entry.name: entry.data for entry in batch.values() if entry.kind is kind}
        for kind in KINDS.values()
    }
    called = {(each.kind, each.name) for entry in batch.values() for each in entry.references if not each.must_exist}
    return body | {"other_workflows": sorted(name for kind, name in called - batch.keys() if (kind, name) in in_file)}
