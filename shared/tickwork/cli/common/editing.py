"""Commands that change the fields that they name, and leave the rest."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from tickwork.cli.common.errors import UserError
from tickwork.client import TickworkError
from tickwork.client.transport import repeat_on_conflict, with_changes
from tickwork.model.text.jsontext import shown

View = TypeVar("View", bound=Mapping[str, Any])

Unset = Annotated[list[str] | None, typer.Option(metavar="FIELD", help="Restore a field's default. Repeatable.")]


def with_unset(fields: Mapping[str, Any], unset: Iterable[str] | None, known: Collection[str]) -> dict[str, Any]:
    """Adds None for each field to unset, which the API takes for its default."""
    changes = dict(fields)
    for name in unset or ():
        if (field := name.replace("-", "_")) not in known:
            raise UserError(f"--unset: got {shown(name)}; expected one of {', '.join(sorted(known))}")
        if changes.setdefault(field, None) is not None:
            raise UserError(f"{name} is both set and unset; give one of the two")
    return changes


def create_or_change(
    get: Callable[[str], View], put: Callable[..., View], name: str, changes: Mapping[str, Any]
) -> tuple[View | None, View]:
    """The definition before and after."""

    def attempt() -> tuple[View | None, View]:
        try:
            old = get(name)
        except TickworkError as error:
            if error.code.endswith("_NOT_FOUND"):
                return None, put(name, if_none_match="*", **changes)
            if error.code == "CONFLICT":  # The record is damaged, and saving is the way to repair it.
                return None, put(name, **changes)
            raise
        return old, put(name, if_match=old["etag"], **with_changes(old, changes))

    return repeat_on_conflict(attempt)
