"""A flag for each described field of a request model."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from tickwork.cli.common.errors import UserError
from tickwork.cli.common.filters import several
from tickwork.cli.common.options import Command, read_json, read_label, with_options
from tickwork.model.requests.described import Described
from tickwork.model.text.jsontext import shown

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


def read_flags(fields: Mapping[str, Described], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the API takes them."""
    return {name: _read(name, fields[name], value) for name, value in flags.items() if value is not None}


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
