"""Limits the memory that requests take, and their time on the event loop, which the tick may share."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from tickwork.model.errors import Refusal
from tickwork.model.limits import KIB
from tickwork.timing import SECOND

MIB = 1024 * KIB
COPIES = 4
"""A body is in memory about this many times over: as it came, as text, as values, and as records."""
SMALL_BODY_BYTES = 64 * KIB
RESERVE_BYTES = 16 * MIB
"""Added to each pool for small requests only, so that large ones cannot keep them out."""
SLOW_UPLOAD = 5 * SECOND
"""The same as `Retry-After`, so that a caller who was kept out by a stalled upload gets in at the next try."""
LISTS_AT_ONCE = 3
"""A list's size is not known until it has been read, and each may read 8 MiB of records at a time."""
LIST_WAIT_SECONDS = 20


def busy() -> Refusal:
    return Refusal("UNAVAILABLE", "too many large requests are under way, and this one did nothing; try again shortly")


@dataclass(eq=False)
class Reservation:
    """The memory that one request has reserved in a pool."""

    pool: "Pool"
    is_small: bool
    began_at: int
    held: int = 0
    upload: bytearray = field(default_factory=bytearray)
    refused: bool = False

    def receive(self, chunk: bytes, copies: int = COPIES) -> None:
        """Bytes count as they arrive, so declaring a length and sending nothing reserves nothing."""
        if self._try_to_hold(copies * len(chunk)):
            self.pool.uploading[self] = None
            self.upload += chunk

    def received(self) -> bytes:
        if self.refused:
            raise busy()
        self.pool.uploading.pop(self, None)
        body, self.upload = bytes(self.upload), bytearray()
        return body

    def hold(self, size: int) -> None:
        if not self._try_to_hold(size):
            raise busy()

    def release(self) -> None:
        self.pool.uploading.pop(self, None)
        self.pool.used -= self.held
        self.held, self.upload, self.refused = 0, bytearray(), True

    def _try_to_hold(self, size: int) -> bool:
        if self.refused or not self.pool.make_room(self, size):
            self.release()
            return False
        self.held += size
        self.pool.used += size
        return True

    async def take_turn(self) -> None:
        """Call before work that blocks the event loop. After the work, the next caller waits as long as the work took.

        Merely yielding between such jobs would leave a tick late, since it needs the loop dozens of times.
        """
        turns, loop = self.pool.turns, asyncio.get_running_loop()
        await turns.acquire()
        began = time.monotonic()
        loop.call_soon(lambda: loop.call_later(time.monotonic() - began, turns.release))


@dataclass
class Pool:
    """The bytes of memory that one kind of caller's requests may take together."""

    size: int
    turns: asyncio.Lock
    now: Callable[[], int]
    used: int = 0
    uploading: dict[Reservation, None] = field(default_factory=dict)
    """The requests whose bodies are still arriving, oldest first."""

    @contextmanager
    def reserve(self, declared_length: str) -> Iterator[Reservation]:
        is_small = declared_length.isdecimal() and int(declared_length) <= SMALL_BODY_BYTES
        request = Reservation(self, is_small, self.now())
        try:
            yield request
        finally:
            request.release()

    def make_room(self, request: Reservation, size: int) -> bool:
        """Whether `size` more bytes fit. Evicts unfinished uploads: any for a small request, else only slow ones."""
        limit = self.size + (RESERVE_BYTES if request.is_small else 0)
        while size and self.used + size > limit and self.used > request.held:
            oldest = next((other for other in self.uploading if other is not request), None)
            if oldest is None or not (request.is_small or self.now() - oldest.began_at >= SLOW_UPLOAD):
                return False
            oldest.release()
        return True


class Pools:
    """A pool for each kind of caller, so that none can starve another. The API is deployed with 512 MiB."""

    def __init__(self, now: Callable[[], int]) -> None:
        turns = asyncio.Lock()
        self.token_holders = Pool(96 * MIB, turns, now)
        self.anonymous = Pool(48 * MIB, turns, now)
        self.ticks = Pool(64 * MIB, asyncio.Lock(), now)
        self._lists = asyncio.Semaphore(LISTS_AT_ONCE)

    @asynccontextmanager
    async def listing(self) -> AsyncIterator[None]:
        try:
            await asyncio.wait_for(self._lists.acquire(), LIST_WAIT_SECONDS)
        except TimeoutError:
            raise busy() from None
        try:
            yield
        finally:
            self._lists.release()
