"""The four calls that the store makes to Firestore, as raw protobufs on a gRPC channel.

Google's client adds an interceptor, retry and timeout wrappers, and a wrapper object for each message of a stream.
"""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

import grpc  # type: ignore[import-untyped,unused-ignore]
from google.api_core.exceptions import from_grpc_error
from google.cloud.firestore_v1 import types

from tickwork.store.firestore.documents import Message

TIMEOUT_SECONDS = 10.0

_BatchGet = types.BatchGetDocumentsRequest.pb()
_BatchWrite = types.BatchWriteRequest.pb()
_Commit = types.CommitRequest.pb()


class Client:
    """Its calls raise `GoogleAPICallError`, and are never retried."""

    def __init__(self, channel: Any, database: str, *, is_emulated: bool) -> None:
        def method(kind: Any, name: str) -> Any:
            request, response = (getattr(types, f"{name}{part}").pb() for part in ("Request", "Response"))
            return kind(f"/google.firestore.v1.Firestore/{name}", request.SerializeToString, response.FromString)

        def metadata(routing: str) -> tuple[tuple[str, str], ...]:
            owner = [("authorization", "Bearer owner")] if is_emulated else []
            return ("google-cloud-resource-prefix", database), ("x-goog-request-params", routing), *owner

        self._channel = channel
        self._database = database
        self._by_database = metadata(f"database={quote(database)}")
        self._by_parent = metadata(f"parent={quote(database)}/documents")
        self._commit = method(channel.unary_unary, "Commit")
        self._batch_write = method(channel.unary_unary, "BatchWrite")
        self._batch_get = method(channel.unary_stream, "BatchGetDocuments")
        self._run_query = method(channel.unary_stream, "RunQuery")

    async def commit(self, writes: Sequence[Message]) -> Message:
        return await self._call(self._commit, _Commit(database=self._database, writes=writes))

    async def batch_write(self, writes: Sequence[Message]) -> Message:
        return await self._call(self._batch_write, _BatchWrite(database=self._database, writes=writes))

    async def batch_get_documents(self, names: Sequence[str], *, versions_only: bool = False) -> list[Message]:
        """The documents that exist, in any order."""
        mask = {"field_paths": ["format"]} if versions_only else None
        request = _BatchGet(database=self._database, documents=names, mask=mask)
        stream = self._batch_get(request, timeout=TIMEOUT_SECONDS, metadata=self._by_database)
        try:
            return [response.found async for response in stream if response.HasField("found")]
        except grpc.RpcError as error:
            raise from_grpc_error(error) from error  # type: ignore[no-untyped-call]

    async def run_query(self, request: Message, take: Callable[[Message], bool]) -> None:
        """Pass each document to `take`, for as long as it returns True."""
        stream = self._run_query(request, timeout=TIMEOUT_SECONDS, metadata=self._by_parent)
        try:
            async for response in stream:
                if response.HasField("document") and not take(response.document):
                    return
        except grpc.RpcError as error:
            raise from_grpc_error(error) from error  # type: ignore[no-untyped-call]
        finally:
            stream.cancel()

    async def close(self) -> None:
        await self._channel.close()

    async def _call(self, method: Any, request: Message) -> Message:
        try:
            return await method(request, timeout=TIMEOUT_SECONDS, metadata=self._by_database)
        except grpc.RpcError as error:
            raise from_grpc_error(error) from error  # type: ignore[no-untyped-call]
