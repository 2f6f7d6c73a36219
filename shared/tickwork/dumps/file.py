"""The dump file, which is a stored format: every later release must read it.

It is lines of JSON: a header with the version, a line for each record, and the SHA-256 of all those lines.
"""

import codecs
import hashlib
from collections.abc import Iterator
from typing import IO

import msgspec

from tickwork.model.errors import Refusal
from tickwork.store.port import Key, Record

VERSION = 1

_LONGEST_LINE = 64 * 1024 * 1024
"""Far above any record. It keeps a file with no line ends from being read into memory whole."""
_GZIP = b"\x1f\x8b"


class _Header(msgspec.Struct):
    tickwork_dump: int


class _Entry(msgspec.Struct, tag="record", forbid_unknown_fields=True):
    kind: str
    id: str
    format: int
    fields: dict[str, str | list[str]]
    body: str
    expires_at: int | None


class _End(msgspec.Struct, tag="end"):
    sha256: str


_LINES: msgspec.json.Decoder[_Entry | _End] = msgspec.json.Decoder(_Entry | _End)


def line_of(record: Record) -> bytes:
    """The same for equal records, whatever store they come from."""
    fields = dict(sorted(record.fields.items()))
    return msgspec.json.encode(_Entry(*record.key, record.format, fields, record.body, record.expires_at)) + b"\n"


class DumpWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._hash = file, hashlib.sha256()
        self._write(msgspec.json.encode(_Header(VERSION)) + b"\n")

    def add(self, record: Record) -> None:
        self._write(line_of(record))

    def finish(self) -> None:
        """Until this is called, no restore accepts the file."""
        self._file.write(msgspec.json.encode(_End(self._hash.hexdigest())) + b"\n")
        self._file.flush()

    def _write(self, line: bytes) -> None:
        self._hash.update(line)
        self._file.write(line)


class DumpReader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.checksum = ""
        """Known once the records have been read to their end."""

    def records(self) -> Iterator[Record]:
        """Read from the start of the file. Truncation or tampering may be detected only after the last record."""
        self._file.seek(0)
        lines = self._lines()
        _check_header(header := next(lines, b"").removeprefix(codecs.BOM_UTF8))
        so_far = hashlib.sha256(header)
        for number, line in enumerate(lines, 2):
            try:
                entry = _LINES.decode(line)
            except (ValueError, RecursionError):
                if next(lines, None) is None:
                    break
                raise _refusal(f"The dump is damaged at line {number}. Copy it again, or make a new one.") from None
            if isinstance(entry, _End):
                if entry.sha256 != so_far.hexdigest() or any(each.strip() for each in lines):
                    raise _refusal("The dump was altered after it was made. Copy it again, or make a new one.")
                self.checksum = entry.sha256
                return
            so_far.update(line)
            yield Record(Key(entry.kind, entry.id), entry.format, entry.fields, entry.body, entry.expires_at)
        raise _refusal("The dump is cut short. Copy it again, or make a new one.")

    def _lines(self) -> Iterator[bytes]:
        while line := self._file.readline(_LONGEST_LINE):
            yield line.rstrip(b"\r\n") + b"\n"  # A copy made as text may have CRLF.


def _check_header(line: bytes) -> None:
    if line.startswith(_GZIP):
        raise _refusal("The file is compressed. Unpack it: gunzip -c FILE | tickwork restore -")
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _refusal("The file is UTF-16, and a dump is UTF-8. Make it with `tickwork dump FILE`, with no `>`.")
    try:
        version = msgspec.json.decode(line, type=_Header).tickwork_dump
    except (ValueError, RecursionError):
        what = "is not one that `tickwork dump` made" if line else "is empty"
        raise _refusal(f"The file {what}. For the output of `tickwork export`, use `tickwork apply`.") from None
    if version > VERSION:
        raise _refusal(
            f"The dump was made by a newer Tickwork (version {version}; this one reads {VERSION}). Upgrade Tickwork."
        )


def _refusal(message: str) -> Refusal:
    return Refusal("INVALID_REQUEST", message)
