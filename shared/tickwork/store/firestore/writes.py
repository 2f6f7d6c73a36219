"""Sends independent groups of writes in few requests, and works out what became of each group."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from google.api_core.exceptions import GoogleAPICallError
from google.rpc import code_pb2 as codes  # type: ignore[import-untyped,unused-ignore]

from tickwork.store.batching import batched
from tickwork.store.firestore.client import Client
from tickwork.store.firestore.documents import Message, condition_holds, name_of, version_of
from tickwork.store.port import Outcome, StoreUnavailable, Unwritten

log = logging.getLogger(__name__)

CONCURRENT_REQUESTS = 8
REQUEST_WRITES = 500
REQUEST_BYTES = 3 * 1024 * 1024
"""Firestore takes 10 MiB, but its emulator only 4. A group that is larger than this goes alone."""

FEW_GROUPS = 4
"""With more groups than this, reading their versions finds the conflicts in fewer requests than bisection."""

PATIENCE_SECONDS = 20.0
"""No request is sent later than this into a call, however often Firestore has asked us to back off."""

_CONFLICT = {codes.FAILED_PRECONDITION, codes.ALREADY_EXISTS, codes.NOT_FOUND}
_BUSY = {codes.ABORTED, codes.RESOURCE_EXHAUSTED}
_REFUSED = {codes.INVALID_ARGUMENT, codes.PERMISSION_DENIED, codes.UNAUTHENTICATED}


@dataclass(slots=True)
class _Group:
    writes: Sequence[Message]
    outcome: Outcome | None = None
    """None while it is certain that nothing was written."""


_BorrowClient = Callable[[], AbstractAsyncContextManager[Client]]
"""Lends a client for one request."""

_Send = Callable[[Client, list[_Group]], Awaitable[list[_Group]]]
"""Makes one request, and returns the groups that Firestore was too busy for."""


class WriteCall:
    """One call of `Store.write`. Retries only certain failures, since a write could conflict with its own first try."""

    def __init__(self, borrow_client: _BorrowClient) -> None:
        self._borrow_client = borrow_client
        self._semaphore = asyncio.Semaphore(CONCURRENT_REQUESTS)
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self._problem = "no answer in time"

    async def run(self, writes: Sequence[Sequence[Message]]) -> list[Outcome]:
        groups = [_Group(each, None if each else []) for each in writes]
        await asyncio.gather(
            *(self._deliver(self._batch_write, each) for each in _batches([g for g in groups if len(g.writes) == 1])),
            *(self._deliver(self._commit, each) for each in _batches([g for g in groups if len(g.writes) > 1])),
        )
        if unsent := sum(group.outcome is None for group in groups):
            if unsent == len(groups):
                raise StoreUnavailable(f"Firestore did not take the write: {self._problem}")
            log.warning("Firestore did not take %d of %d groups of writes: %s", unsent, len(groups), self._problem)
        return [Unwritten.UNKNOWN if group.outcome is None else group.outcome for group in groups]

    async def _deliver(self, send: _Send, batch: list[_Group]) -> None:
        """Send a batch, and send again those of its groups that Firestore was too busy for."""
        pause = 0.05
        while True:
            try:
                async with self._semaphore, self._borrow_client() as client:
                    if time.monotonic() > self._deadline:
                        return
                    batch = await send(client, batch)
            except GoogleAPICallError as error:
                code = error.grpc_status_code.value[0] if error.grpc_status_code else codes.UNKNOWN
                if _is_permanent(code, error.message):
                    self._problem = error.message
                    return
                if len(batch) > FEW_GROUPS and code in _CONFLICT and await self._find_conflicts(batch):
                    if batch := [group for group in batch if group.outcome is None]:
                        continue
                    return
                if len(batch) > 1 and (code in _CONFLICT or code == codes.INVALID_ARGUMENT):
                    # Nothing was written, and the error does not say which group is at fault.
                    half = len(batch) // 2
                    await asyncio.gather(self._deliver(send, batch[:half]), self._deliver(send, batch[half:]))
                    return
                batch = [group for group in batch if self._record_error(group, code, error.message)]
            if not batch:
                return
            await asyncio.sleep(random.uniform(pause / 2, pause))
            pause = min(pause * 2, 2.0)

    async def _find_conflicts(self, batch: list[_Group]) -> bool:
        """Mark the groups whose conditions do not hold, and say whether there were any."""
        names = [name_of(write) for group in batch for write in group.writes if write.HasField("current_document")]
        try:
            async with self._semaphore, self._borrow_client() as client:
                found = {each.name: each for each in await client.batch_get_documents(names, versions_only=True)}
        except GoogleAPICallError:
            return False
        for group in batch:
            if not all(condition_holds(write, found.get(name_of(write))) for write in group.writes):
                group.outcome = Unwritten.CONFLICT
        return any(group.outcome is Unwritten.CONFLICT for group in batch)

    def _record_error(self, group: _Group, code: int, message: str) -> bool:
        """Record what an error means for a group, and say whether to send it again."""
        if code in _CONFLICT:
            group.outcome = Unwritten.CONFLICT
        elif code in _BUSY or code in _REFUSED:
            self._problem = message
        else:
            group.outcome = Unwritten.UNKNOWN
        return code in _BUSY

    async def _batch_write(self, client: Client, batch: list[_Group]) -> list[_Group]:
        response = await client.batch_write([group.writes[0] for group in batch])
        busy = []
        for group, status, result in zip(batch, response.status, response.write_results, strict=True):
            if status.code == codes.OK:
                group.outcome = [_new_version(group.writes[0], result)]
            elif self._record_error(group, status.code, status.message):
                busy.append(group)
        return busy

    async def _commit(self, client: Client, batch: list[_Group]) -> list[_Group]:
        results = iter((await client.commit([write for group in batch for write in group.writes])).write_results)
        for group in batch:
            group.outcome = [_new_version(write, next(results)) for write in group.writes]
        return []


def _is_permanent(code: int, message: str) -> bool:
    """Whether retrying is useless. Only the message tells these errors from overload or a failed condition."""
    if code == codes.RESOURCE_EXHAUSTED:
        return "exceeds maximum size" in message
    # The database is missing, or is in Datastore mode.
    return code in _CONFLICT and message.startswith(("The database ", "The Cloud Firestore API ", "This project "))


def _new_version(write: Message, result: Message) -> str:
    return "" if write.delete else version_of(result.update_time)


def _batches(groups: list[_Group]) -> Iterator[list[_Group]]:
    return batched(groups, REQUEST_WRITES, REQUEST_BYTES, _size_of, lambda group: len(group.writes))


def _size_of(group: _Group) -> int:
    return sum(write.ByteSize() for write in group.writes)
