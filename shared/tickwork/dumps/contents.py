"""Which records a dump includes, and how two sets of records are compared in constant memory."""

import hashlib
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass

from tickwork.store.port import Record, Store
from tickwork.store.queries import KINDS

SERVERS = "replicas"
LEFT_BEHIND = ("heartbeats", SERVERS)
"""These describe the processes that use a store, and their clocks. On another store they would be untrue."""
CARRIED = tuple(kind for kind in KINDS if kind not in LEFT_BEHIND)

PAGE = 500

Track = Callable[[str, int | None], Callable[[int], object]]
"""A progress callback, called with each stage's name and total, if known. Returns a function that adds progress."""


async def pages_of(store: Store, kinds: Iterable[str]) -> AsyncIterator[list[Record]]:
    for kind in kinds:
        after, more = None, True
        while more:
            records, more = await store.scan(kind, after, PAGE)
            if records:
                after = records[-1].key.id
                yield records


@dataclass
class Fingerprint:
    """An order-independent hash of records. It ignores expired records, which a store may delete at any moment."""

    now: int
    total: int = 0

    def add(self, record: Record, content: bytes) -> None:
        if record.expires_at is None or record.expires_at > self.now:
            self.total += int.from_bytes(hashlib.sha256(content).digest())
