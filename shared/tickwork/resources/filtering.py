"""Applying the filters of a list to the indexed fields of records."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

from tickwork.records.paging import Scan
from tickwork.store.port import Record
from tickwork.store.queries import Query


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


def has_labels(record: Record | None, labels: Sequence[str]) -> TypeGuard[Record]:
    return record is not None and all(each in record.fields.get("label", ()) for each in labels)
