"""A request's body as its headers declare it: compression, charset and form fields."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from urllib.parse import parse_qsl

from python_multipart.multipart import Field, File, FormParser

from tickwork.model.errors import Refusal
from tickwork.model.limits import KIB
from tickwork.model.text.jsontext import shown

_NO_COMPRESSION = re.compile(r"|identity|none|utf-?8|us-ascii|iso-8859-\d+|windows-\d+")
"""Some senders put their charset in Content-Encoding."""
_MOST_COMPRESSIONS = 3
_MOST_FIELDS = 1000
_HEADER_BYTES = KIB
"""The standard library takes quadratic time over a header's parameters."""
_NOT_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
"""Python has these among its codecs, and some would take minutes over a large body."""
_DEFAULT_LABELS = ("ascii", "iso8859-1", None)
"""Many servers label UTF-8 as one of these, or with an unknown name. Real Latin-1 is almost never valid UTF-8."""

# The parser would log each malformed form as well as raise.
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def unpacked(body: bytes, content_encoding: str, limit: int) -> bytes:
    names = [
        name for name in map(str.strip, content_encoding.lower().split(",")) if not _NO_COMPRESSION.fullmatch(name)
    ]
    if len(names) > _MOST_COMPRESSIONS or not set(names) <= {"gzip", "x-gzip", "deflate"}:
        raise Refusal("INVALID_REQUEST", f"got {shown(content_encoding)}; expected gzip or deflate", "Content-Encoding")
    for name in reversed(names):
        try:
            body = _inflated(body, name, limit + 1)
        except (OSError, EOFError, zlib.error):
            raise Refusal("INVALID_REQUEST", f"the body is cut short, or is not {name}", "Content-Encoding") from None
        if len(body) > limit:
            message = f"unpacked, the request is over the limit of {limit // KIB**2} MiB; send less at once"
            raise Refusal("PAYLOAD_TOO_LARGE", message)
    return body


def _inflated(body: bytes, compression: str, most: int) -> bytes:
    if compression != "deflate":
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
    stream = zlib.decompressobj()
    inflated = stream.decompress(body, most)
    if len(inflated) < most and (not stream.eof or stream.unused_data):
        raise EOFError
    return inflated


def media_of(content_type: str) -> Message:
    media = Message()
    media["Content-Type"] = content_type[:_HEADER_BYTES]
    return media


def charset_of(media: Message, default: str = "utf-8") -> str:
    charset = media.get_param("charset")
    return charset if charset and isinstance(charset, str) else default


def text_of(data: bytes, charset: str, errors: str = "strict") -> str:
    """Raises ValueError if the charset is unknown or, by default, if the data is not valid in it."""
    name = None
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset).name
    if name in _DEFAULT_LABELS:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    try:
        if name in _NOT_CHARSETS:
            raise LookupError
        return data.decode(charset, errors).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"the charset {shown(charset)} is not known") from None


def form_fields(body: bytes, charset: str) -> Iterator[tuple[str, str]]:
    # Latin-1 keeps each byte as it is until the escapes are undone, since a character may be only partly escaped.
    for name, value in parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1"):
        yield text_of(name.encode("latin-1"), charset), text_of(value.encode("latin-1"), charset)


def multipart_fields(body: bytes, media: Message) -> Iterator[tuple[str, str]]:
    """Raises ValueError unless the form is whole, and all its parts are fields of text."""
    fields: list[Field] = []
    ended: list[bool] = []
    config = {"MAX_FIELDS": _MOST_FIELDS, "MAX_MEMORY_FILE_SIZE": len(body), "UPLOAD_ERROR_ON_BAD_CTE": True}
    boundary, charset = media.get_boundary(), charset_of(media)
    parser = FormParser(
        "multipart/form-data", fields.append, _refuse_file, lambda: ended.append(True), boundary, config=config
    )
    parser.write(body)
    if not ended:
        raise ValueError("the form is cut short")
    for field in fields:
        own_charset = charset_of(media_of(field.content_type or ""), charset)
        yield text_of(field.field_name or b"", charset), text_of(field.value or b"", own_charset)


def _refuse_file(file: File) -> None:
    raise ValueError("the form has a file")
