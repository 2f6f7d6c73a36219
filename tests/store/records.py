"""Short ways to make records and writes."""

from contextlib import asynccontextmanager

from tickwork.store import open_store
from tickwork.store.port import Expect, Key, Record, Store, Write

A, B, C = (Key("schedules", name) for name in "abc")


def put(key: Key, body: str = "{}", expect: str | Expect = Expect.ANYTHING, **fields: str | list[str]) -> Write:
    return Write(key, Record(key, 1, fields, body), expect)


def delete(key: Key, expect: str | Expect = Expect.ANYTHING) -> Write:
    return Write(key, None, expect)


async def save(store: Store, *writes: Write) -> list[str]:
    """Write each on its own, and return the new versions."""
    versions = []
    for outcome in await store.write([[write] for write in writes]):
        assert isinstance(outcome, list), outcome
        versions += outcome
    return versions


async def bodies(store: Store, *keys: Key) -> list[str | None]:
    return [record.body if record else None for record in await store.read(keys)]


@asynccontextmanager
async def using(url):
    store = open_store(url)
    try:
        yield store
    finally:
        await store.close()
