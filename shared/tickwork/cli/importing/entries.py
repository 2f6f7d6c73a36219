"""Reads a source's entries one at a time, so that a bad entry does not stop the import."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.result import Found, LeftOut, check_count
from tickwork.model.text.jsontext import loads
from tickwork.timing import TimingError

Entry = TypeVar("Entry")


def json_of(text: str, expected: str, things: str) -> Any:
    """The entries are the file's list, or its list under the key `things`. They are counted before they are parsed."""
    with suppress(msgspec.DecodeError, RecursionError):
        listed = msgspec.json.decode(text, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        if isinstance(listed, dict):
            listed = msgspec.json.decode(listed.get(things, b"[]"), type=list[msgspec.Raw])
        check_count(len(listed), things)
    try:
        return loads(text)
    except ValueError as error:
        raise UserError(f"not valid JSON ({error}); expected {expected}") from None


def entry_as(kind: type[Entry], data: Any) -> Entry:
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:  # It names fields and types, and quotes no value.
        raise LeftOut(str(error).replace("`$.", "`").replace("`", '"')) from None


@contextmanager
def leaving_out(found: Found, place: str) -> Iterator[None]:
    try:
        yield
    except (LeftOut, TimingError) as error:
        found.leave_out(place, str(error))
