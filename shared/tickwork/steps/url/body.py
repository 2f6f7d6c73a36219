"""Reads the body of an answer in bounded memory, and tells whether it came whole."""

import asyncio
import zlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Literal, NamedTuple

import aiohttp

from tickwork.model.limits import KIB

ENCODINGS = "gzip, deflate"
PIECE_BYTES = 256 * KIB
"""The most that is unpacked in one turn."""
UNPACED_BYTES = 16 * KIB
"""This much of a body is read without waiting for a turn, so that small answers never queue behind large ones."""

# aiohttp raises RuntimeError when it is asked for more of a body whose connection it has closed.
_BREAKS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, RuntimeError, zlib.error)


class Body(NamedTuple):
    start: bytes
    trouble: Literal["broke off", "timed out"] | None


Turn = Callable[[], AbstractAsyncContextManager[None]]


async def read_body(
    response: aiohttp.ClientResponse, turn: Turn, *, keep: int, deadline: float, to_end: bool = False, grace: float = 0
) -> Body:
    """Keep the first `keep` bytes. Waiting for turns is not the target's fault, so it adds up to `grace` of time."""
    content, encoding = response.content, response.headers.get("Content-Encoding", "").lower()
    # Most answers are small, and have come with their headers.
    if not encoding and content.is_eof() and not content.exception() and content.total_bytes <= UNPACED_BYTES:
        return Body(content.read_nowait()[:keep], None)
    protocol = response.connection.protocol if response.connection else None
    clock, unpacker = asyncio.get_running_loop().time, _Unpacker(encoding)
    start, unpaced, waited = bytearray(), UNPACED_BYTES, 0.0
    try:
        while to_end or len(start) < keep:
            extended = deadline + min(waited, grace)
            if clock() >= extended:
                raise TimeoutError
            if not unpacker.has_more:
                async with asyncio.timeout_at(extended):
                    if not (chunk := await content.readany()):
                        was_reset = protocol is not None and isinstance(protocol.exception(), OSError)
                        is_whole = unpacker.is_whole and not (was_reset and _ends_by_closing(response))
                        return Body(bytes(start), None if is_whole else "broke off")
                unpacker.feed(chunk)
            if unpaced > 0:
                piece = unpacker.take(unpaced)
                unpaced -= max(len(piece), KIB)  # Input that unpacks to nothing takes time too.
            else:
                asked_at = clock()
                async with turn():
                    waited += clock() - asked_at
                    piece = unpacker.take(PIECE_BYTES)
            start += piece[: keep - len(start)]
    except _BREAKS as error:
        return Body(bytes(start), "timed out" if isinstance(error, TimeoutError) else "broke off")
    return Body(bytes(start), None)


def _ends_by_closing(response: aiohttp.ClientResponse) -> bool:
    """Whether only the connection's close ends the body. aiohttp then mistakes a reset for a normal end."""
    return "Content-Length" not in response.headers and "Transfer-Encoding" not in response.headers


class _Unpacker:
    """Undoes gzip and deflate. aiohttp's own would bypass the pacer, and accepts a truncated gzip as complete."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._input = b""
        self._stream: zlib._Decompress | None = None
        self.has_more = self._has_ended = False

    @property
    def is_whole(self) -> bool:
        return self._stream is None

    def feed(self, chunk: bytes) -> None:
        self._input, self.has_more = chunk, True

    def take(self, most: int) -> bytes:
        if self._stream is None and not self._input.startswith(b"\x1f"):  # As each gzip stream does.
            if self._has_ended:
                self._input, self.has_more = b"", False  # Padding, such as a line end.
                return b""
            if self._encoding == "gzip":
                self._encoding = ""  # Labelled gzip but plain. The target may still have done its work.
        if self._encoding not in ("gzip", "deflate"):
            piece, self._input, self.has_more = self._input, b"", False
            return piece
        stream = self._stream or zlib.decompressobj(self._format())
        piece = stream.decompress(self._input, most)
        # Another stream may follow the one that has ended.
        self._stream, self._input = (None, stream.unused_data) if stream.eof else (stream, stream.unconsumed_tail)
        self._has_ended |= stream.eof
        self.has_more = bool(self._input) or (len(piece) == most and not stream.eof)
        return piece

    def _format(self) -> int:
        if self._encoding == "gzip":
            return 16 + zlib.MAX_WBITS
        # Some servers leave out the zlib header that "deflate" calls for.
        return zlib.MAX_WBITS if self._input[0] & 0xF == zlib.DEFLATED else -zlib.MAX_WBITS
