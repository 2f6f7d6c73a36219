"""Finding records by id, and by the filters of a list."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tickwork.engine.context import Engine
from tickwork.records.formats import KIND_OF
from tickwork.records.paging import Scan
from tickwork.store.port import Key, Record
from tickwork.store.queries import Query


async def read_by_id(engine: Engine, stored_type: type, ids: Iterable[str]) -> dict[str, Record]:
    """Those that exist."""
    keys = [Key(KIND_OF[stored_type], each) for each in dict.fromkeys(ids)]
    return {record.key.id: record for record in (await engine.store.read(keys) if keys else ()) if record}


def scans_for(all_of: Query, by: Mapping[str, Query], wanted: Mapping[str, Any]) -> list[Scan]:
    """The store applies the first filter that is given, with a scan for each of its values. The caller checks all."""
    for name, value in wanted.items():
        if value:
            return [Scan(by[name], each) for each in ([value] if isinstance(value, str) else sorted(set(value)))]
    return [Scan(all_of)]


def has_fields(record: Record, **wanted: str | Sequence[str] | None) -> bool:
    return all(
        record.fields.get(name) in ([value] if isinstance(value, str) else value)
        for name, value in wanted.items()
        if value
    )


def has_labels(record: Record, labels: Sequence[str]) -> bool:
    return all(each in record.fields.get("label", ()) for each in labels)
