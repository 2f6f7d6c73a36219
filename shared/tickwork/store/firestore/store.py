"""The Firestore store: its connection, reads and queries."""

import asyncio
import os
import random
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import google.auth
import grpc  # type: ignore[import-untyped,unused-ignore]
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcAsyncIOTransport

from tickwork.store.firestore import documents
from tickwork.store.firestore.client import Client
from tickwork.store.firestore.documents import Message, decode_record, document_name
from tickwork.store.firestore.writes import CONCURRENT_REQUESTS, WriteCall
from tickwork.store.grpc_options import CHANNEL_OPTIONS
from tickwork.store.port import PAGE_BYTES, Key, Outcome, Page, Record, StoreUnavailable, Write
from tickwork.store.queries import Query

T = TypeVar("T")

READ_KEYS = 250
"""The most keys in one request."""

READ_RETRY_SECONDS = 1.0
"""How long to retry a read. Counted from its first failure, so that a read that failed slowly is retried too."""

_TRANSIENT = (
    exceptions.DeadlineExceeded,
    exceptions.ServiceUnavailable,
    exceptions.InternalServerError,
    exceptions.Aborted,
    exceptions.ResourceExhausted,
    exceptions.Unknown,
)


class FirestoreStore:
    record_writes_per_second = 10

    def __init__(self, project: str, database: str = "(default)") -> None:
        self._database = f"projects/{project}/databases/{database}"
        self._root = f"{self._database}/documents"
        self._emulator = os.environ.get("FIRESTORE_EMULATOR_HOST")
        self._credentials: Any = None
        self._clients: dict[asyncio.AbstractEventLoop, Client] = {}
        self._calls_under_way: Counter[Client] = Counter()

    async def read(self, keys: Sequence[Key]) -> list[Record | None]:
        names = [document_name(self._root, key) for key in keys]
        kinds = {name: key.kind for name, key in zip(names, keys, strict=True)}
        wanted = list(kinds)
        found: dict[str, Record] = {}
        semaphore = asyncio.Semaphore(CONCURRENT_REQUESTS)

        async def read_part(part: list[str]) -> None:
            async with semaphore:
                for document in await self._retrying(lambda client: client.batch_get_documents(part)):
                    found[document.name] = decode_record(kinds[document.name], document)

        parts = [asyncio.create_task(read_part(wanted[at : at + READ_KEYS])) for at in range(0, len(wanted), READ_KEYS)]
        try:
            await asyncio.gather(*parts)
        finally:
            for part in parts:
                part.cancel()
        return [found.get(name) for name in names]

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
        return await self._page(query.kind, documents.encode_query(self._root, query, value, start, stop, shard, limit))

    async def scan(self, kind: str, after: str | None, limit: int) -> Page:
        return await self._page(kind, documents.encode_scan(self._root, kind, after, limit), is_scan=True)

    async def _page(self, kind: str, message: Message, *, is_scan: bool = False) -> Page:
        async def fetch(client: Client) -> Page:
            records: list[Record] = []
            size = 0

            def take(document: Message) -> bool:
                nonlocal size
                records.append(decode_record(kind, document))
                # A scan goes on from the last record's id, so a wrong name would make it skip or repeat records.
                if is_scan and document.name != document_name(self._root, records[-1].key):
                    name = f"The Firestore document {document.name.removeprefix(f'{self._root}/')}"
                    raise StoreUnavailable(f"{name} was not named by Tickwork; move or delete it")
                size += len(records[-1].body.encode())
                return size < PAGE_BYTES

            await client.run_query(message, take)
            return Page(records, more=size >= PAGE_BYTES or len(records) == message.structured_query.limit.value)

        return await self._retrying(fetch)

    async def write(self, groups: Sequence[Sequence[Write]]) -> list[Outcome]:
        nonce = secrets.token_hex(12)
        messages = [[documents.encode_write(self._root, write, nonce) for write in group] for group in groups]
        await self._client()  # Missing credentials are found before any request is sent, and so fail the whole write.
        return await WriteCall(self._borrow_client).run(messages)

    async def purge(self, now: int) -> None:
        """Firestore's TTL policy on `expires_at` does this."""

    def time_of(self, version: str) -> int:
        return int(version.replace(".", "")) // 1_000_000  # A version is the update time, as seconds.nanoseconds.

    async def close(self) -> None:
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.close()

    async def _retrying(self, fetch: Callable[[Client], Awaitable[T]]) -> T:
        give_up_at = None
        while True:
            try:
                async with self._borrow_client() as client:
                    return await fetch(client)
            except exceptions.GoogleAPICallError as error:
                if isinstance(error, exceptions.FailedPrecondition) and "index" in error.message:
                    raise StoreUnavailable(
                        f"A Firestore index is missing or still building: {error.message}"
                    ) from error
                if not isinstance(error, _TRANSIENT) or (give_up_at and time.monotonic() > give_up_at):
                    raise StoreUnavailable(f"Firestore cannot be read: {error.message}") from error
            give_up_at = give_up_at or time.monotonic() + READ_RETRY_SECONDS
            await asyncio.sleep(random.uniform(0.1, 0.3))

    @asynccontextmanager
    async def _borrow_client(self) -> AsyncIterator[Client]:
        """Lend a client for one request. A timeout may mean a dead connection, so later requests get a new client."""
        client, loop = await self._client(), asyncio.get_running_loop()
        self._calls_under_way[client] += 1
        try:
            yield client
        except exceptions.DeadlineExceeded:
            if self._clients.get(loop) is client:
                del self._clients[loop]
            raise
        finally:
            self._calls_under_way[client] -= 1
            if not self._calls_under_way[client]:
                del self._calls_under_way[client]
                # Closing a replaced client any sooner would cancel the other calls on it, which may yet succeed.
                if self._clients.get(loop) is not client:
                    await client.close()

    async def _client(self) -> Client:
        """The client of the running event loop, since a channel works only on the loop that made it."""
        if not self._emulator and self._credentials is None:
            try:
                # This reads files and may call the metadata server.
                self._credentials, _ = await asyncio.to_thread(google.auth.default)
            except GoogleAuthError as error:
                raise StoreUnavailable(
                    f"Firestore needs Google credentials, or FIRESTORE_EMULATOR_HOST for the emulator: {error}"
                ) from error
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients = {other: client for other, client in self._clients.items() if not other.is_closed()}
            self._clients[loop] = Client(self._channel(), self._database, is_emulated=bool(self._emulator))
        return self._clients[loop]

    def _channel(self) -> Any:
        if self._emulator:
            return grpc.aio.insecure_channel(self._emulator, (*CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0)))
        return FirestoreGrpcAsyncIOTransport.create_channel(
            "firestore.googleapis.com:443", credentials=self._credentials, options=CHANNEL_OPTIONS
        )
