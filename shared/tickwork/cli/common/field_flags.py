"""A flag for each described field of a request model, and saving the fields that were named."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from tickwork.cli.common.errors import UserError
from tickwork.cli.common.filters import several
from tickwork.cli.common.options import Command, read_json, read_label, with_options
from tickwork.client import TickworkError
from tickwork.client.transport import repeat_on_conflict, with_changes
from tickwork.model.requests.described import Described
from tickwork.model.text.jsontext import shown

View = TypeVar("View", bound=Mapping[str, Any])

Unset = Annotated[list[str] | None, typer.Option(metavar="FIELD", help="Restore a field's default. Repeatable.")]

_FLAG_TYPES: dict[str, Any] = {"int": int, "bool": bool, "list": list[str], "dict": list[str]}
"""Any other value is given as text, which the server checks."""


def with_flags(fields: Mapping[str, Described]) -> Callable[[Command], Command]:
    return with_options({name: _option(name, field) for name, field in fields.items()})


def _option(name: str, field: Described) -> Any:
    flag, value = _flag(name, field), _FLAG_TYPES.get(field.type, str) | None
    if field.type == "bool":
        flag += f"/--no-{flag[2:]}"
    return Annotated[value, typer.Option(flag, metavar=field.kind, help=_help(field))]


def _flag(name: str, field: Described) -> str:
    """A mapping's flag gives one entry, so `labels` is set with `--label`."""
    return "--" + (name.removesuffix("s") if field.type == "dict" else name).replace("_", "-")


def _help(field: Described) -> str:
    sentences = (
        field.description,
        f"One of {', '.join(field.choices)}." if field.choices else None,
        f"By default, {field.default}." if field.default else None,
        "Repeatable." if field.type in ("list", "dict") else None,
    )
    return " ".join(filter(None, sentences))


def read_flags(
    fields: Mapping[str, Described], flags: Mapping[str, Any], unset: Iterable[str] | None = None
) -> dict[str, Any]:
    """The flags that were given, as the API takes them. A field to unset is None, which stands for its default."""
    changes = {name: _read(name, fields[name], value) for name, value in flags.items() if value is not None}
    for name in unset or ():
        if (field := name.replace("-", "_")) not in fields:
            raise UserError(f"--unset: got {shown(name)}; expected one of {', '.join(sorted(fields))}")
        if changes.setdefault(field, None) is not None:
            raise UserError(f"{name} is both set and unset; give one of the two")
    return changes


def _read(name: str, field: Described, value: Any) -> Any:
    if field.type == "JsonText":
        return read_json(value, _flag(name, field))
    if field.type == "dict":
        return dict(_entry(_flag(name, field), text) for text in value)
    return several(value) if field.type == "list" else value


def _entry(flag: str, text: str) -> tuple[str, str]:
    if (entry := read_label(text)) is None:
        raise UserError(f"{flag}: got {shown(text)}; expected KEY=VALUE")
    return entry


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
