"""Records, writes and queries as Firestore's protobufs.

These are the raw messages: the client library's wrappers cost several times more than the rest of a write.
"""

import hashlib
import re
import string
from typing import Any
from urllib.parse import quote, unquote

from google.cloud.firestore_v1 import types

from tickwork.store.port import SHARDS, Expect, Key, Record, Write, shard_of
from tickwork.store.queries import Query

Message = Any
"""A raw protobuf. Its class is made at run time, so there is no type to name."""

_Write = types.Write.pb()
_RunQueryRequest = types.RunQueryRequest.pb()

_OWN_FIELDS = frozenset({"id", "shard", "format", "body", "expires_at", "nonce"})
_ALL_SHARDS = types.ArrayValue.pb()(values=[{"integer_value": each} for each in range(SHARDS)])
_UNESCAPED = string.punctuation.replace("/", "").replace("%", "")
_NEEDS_ESCAPING = re.compile("[^!-~]|[/%]")
_LONGEST_ESCAPED_ID = 1400
_VERSION = re.compile(r"([0-9]{1,11})\.([0-9]{6}000)")


def collection(kind: str) -> str:
    """Prefixed, so that Tickwork can share a database with an application."""
    return f"tickwork_{kind}"


def document_name(root: str, key: Key) -> str:
    # The hash spreads neighbouring ids over Firestore's servers, and rules out the reserved names `..` and `__x__`.
    digest = hashlib.sha256(key.id.encode()).hexdigest()
    escaped = quote(key.id, safe=_UNESCAPED) if _NEEDS_ESCAPING.search(key.id) else key.id
    # Escaping can take an id past the 1,500 bytes that a name may have. The whole hash then stands for it.
    name = f"{digest[:4]}-{escaped}" if len(escaped) <= _LONGEST_ESCAPED_ID else digest
    return f"{root}/{collection(key.kind)}/{name}"


def version_of(update_time: Message) -> str:
    return f"{update_time.seconds}.{update_time.nanos:09}"


def encode_write(root: str, write: Write, nonce: str) -> Message:
    message = _Write()
    if (record := write.record) is None:
        message.delete = document_name(root, write.key)
    else:
        message.update.name = document_name(root, write.key)
        fields = message.update.fields
        for name, value in record.fields.items():
            if isinstance(value, str):
                fields[name].string_value = value
            else:
                array = fields[name].array_value
                array.SetInParent()
                for member in value:
                    array.values.add(string_value=member)
        fields["id"].string_value = write.key.id
        fields["shard"].integer_value = shard_of(write.key.id)
        fields["format"].integer_value = record.format
        fields["body"].string_value = record.body
        # A write that changes nothing keeps its update time, which would let two racing writers both win.
        fields["nonce"].string_value = nonce
        if record.expires_at is not None:
            expiry = fields["expires_at"].timestamp_value
            expiry.seconds, expiry.nanos = divmod(record.expires_at * 1_000_000, 1_000_000_000)

    if write.expect is Expect.ABSENT:
        message.current_document.exists = False
    elif isinstance(write.expect, str):
        # Text that is no version of ours becomes a time at which nothing was written, and so conflicts.
        match = _VERSION.fullmatch(write.expect)
        expected = message.current_document.update_time
        expected.seconds, expected.nanos = (int(match[1]), int(match[2])) if match else (1, 0)
    return message


def name_of(write: Message) -> str:
    return str(write.delete or write.update.name)


def condition_holds(write: Message, document: Message | None) -> bool:
    condition = write.current_document
    if condition.HasField("update_time"):
        return document is not None and bool(document.update_time == condition.update_time)
    return document is None or not condition.HasField("exists")


def decode_record(kind: str, document: Message) -> Record:
    """Never fails: a damaged document gets an empty body, and the engine sets it aside as unreadable."""
    stored = document.fields
    fields: dict[str, str | list[str]] = {}
    for name in stored:
        if name not in _OWN_FIELDS:
            value = stored[name]
            if value.HasField("string_value"):
                fields[name] = value.string_value
            elif value.HasField("array_value"):
                fields[name] = [each.string_value for each in value.array_value.values if each.HasField("string_value")]

    # Reading a field that is missing adds an empty one, so this comes after the loop.
    format, body, expiry = stored["format"], stored["body"], stored["expires_at"]
    intact = format.HasField("integer_value") and body.HasField("string_value")
    # The name is the one part that cannot have been edited.
    _, has_id, escaped = document.name.rpartition("/")[2].partition("-")
    return Record(
        Key(kind, unquote(escaped) if has_id else stored["id"].string_value),
        format.integer_value if intact else 1,
        fields,
        body.string_value if intact else "",
        expiry.timestamp_value.ToMilliseconds() if expiry.HasField("timestamp_value") else None,
        version_of(document.update_time),
    )


def encode_scan(root: str, kind: str, after: str | None, limit: int) -> Message:
    """In the order of the documents' names, which needs no index and leaves out no document."""
    start_at = None if after is None else {"values": [{"reference_value": document_name(root, Key(kind, after))}]}
    return _request(root, Query(kind, "__name__"), limit, start_at=start_at)


def encode_query(
    root: str, query: Query, value: str | None, start: str | None, stop: str | None, shard: int | None, limit: int
) -> Message:
    filters = []
    if shard is not None:
        filters.append(_filter("shard", "EQUAL", integer_value=shard))
    elif query.sharded:
        filters.append(_filter("shard", "IN", array_value=_ALL_SHARDS))
    if query.where:
        filters.append(_filter(query.where, "ARRAY_CONTAINS" if query.contains else "EQUAL", string_value=value or ""))
    # Always bounded, because a range matches only text: a value of another type could not serve as a cursor.
    filters.append(_filter(query.order, "GREATER_THAN_OR_EQUAL", string_value=start or ""))
    if stop is not None:
        filters.append(_filter(query.order, "LESS_THAN", string_value=stop))
    return _request(root, query, limit, where={"composite_filter": {"op": "AND", "filters": filters}})


def _filter(name: str, operator: str, **value: object) -> dict[str, object]:
    return {"field_filter": {"field": {"field_path": name}, "op": operator, "value": value}}


def _request(root: str, query: Query, limit: int, **more: object) -> Message:
    order = {"field": {"field_path": query.order}, "direction": "DESCENDING" if query.descending else "ASCENDING"}
    # proto-plus renames the field `from`, which is a keyword.
    structured = {"from_": [{"collection_id": collection(query.kind)}], "order_by": [order], "limit": {"value": limit}}
    return _RunQueryRequest(parent=root, structured_query=structured | more)
