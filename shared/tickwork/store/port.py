"""What the engine needs from a database: read by key, run a listed query, write on a condition."""

import enum
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from tickwork.store.queries import Query

Value = TypeVar("Value")

SHARDS = 16

PAGE_BYTES = 8 * 1024 * 1024
"""A page of a query ends early once its bodies reach this size."""


class Key(NamedTuple):
    kind: str
    id: str
    """Printable ASCII, at most 1,200 characters."""


class Record(NamedTuple):
    key: Key
    format: int
    fields: Mapping[str, str | list[str]]
    """What queries filter and order by. The field `id` is always the key's, and is not listed here."""
    body: str
    expires_at: int | None = None
    """Unix milliseconds after which the store may delete it."""
    version: str = ""
    """Set by the store. Every write gives a new one, even if it changes nothing or follows a delete."""


@dataclass(slots=True)
class Stored(Generic[Value]):
    """A value as read or written. `version` is None until its write is known to have landed."""

    value: Value
    version: str | None = None


class Expect(enum.Enum):
    ABSENT = "absent"
    ANYTHING = "anything"


class Write(NamedTuple):
    key: Key
    record: Record | None
    """Replaces the whole record. None deletes it."""
    expect: str | Expect
    """The version that the record must still have."""


class Unwritten(enum.Enum):
    CONFLICT = "conflict"
    """A condition failed, and nothing in the group was written."""
    UNKNOWN = "unknown"
    """No answer came. The group was written whole, or not at all, or may yet be."""


Outcome = list[str] | Unwritten
"""For a written group, the new version of each write in turn (empty text for a delete)."""


class Page(NamedTuple):
    records: list[Record]
    more: bool
    """The page ended at its limit of records or bytes, so others may follow."""


class StoreUnavailable(Exception):
    """The store cannot be reached or used. The message names the cause and holds no secret."""


class StoreFull(StoreUnavailable):
    """The store's disk is full. A purge may free space."""


class Store(Protocol):
    record_writes_per_second: int
    """How many writes a second the store sustains to one record."""

    async def read(self, keys: Sequence[Key]) -> list[Record | None]:
        """One answer for each key, in order."""

    async def query(
        self,
        query: Query,
        value: str | None = None,
        *,
        start: str | None = None,
        stop: str | None = None,
        shard: int | None = None,
        limit: int,
    ) -> Page:
        """Records whose `where` field matches `value`, with `start <= order field < stop`, in one shard or all."""

    async def scan(self, kind: str, after: str | None, limit: int) -> Page:
        """All records of a kind, whatever their fields, in a stable order of the store's own.

        The page begins after the record with the id `after`, which need not exist any more.
        """

    async def write(self, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
        """One outcome for each group. Groups are atomic and independent, and no key is written twice in a call.

        A group holds at most 500 writes and 8 MiB. A call may hold any number of groups. Raises `StoreUnavailable`
        only if nothing was written.
        """

    async def purge(self, now: int) -> None:
        """Delete records that have expired, if the store does not do so by itself."""

    def time_of(self, version: str) -> int | None:
        """When that version was written, by the store's own clock. None if the store has no clock."""

    async def close(self) -> None: ...


def shard_of(record_id: str) -> int:
    # A checksum would clump ids that differ only in a number.
    return hashlib.blake2b(record_id.encode(), digest_size=1).digest()[0] % SHARDS
