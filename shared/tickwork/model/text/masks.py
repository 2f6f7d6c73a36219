"""The mark that an answer has in place of a credential, and the check that keeps it from being saved."""

from typing import Any

from tickwork.model.errors import Refusal
from tickwork.model.text.jsontext import JsonText

MASKED = "***masked***"
"""Longer than the `***` in a step's output, which users also write themselves."""
_HOLDS_MASK = (
    f"this has {MASKED} in place of a credential; write the real value, or use a secret: "
    '${secret:NAME} in a url or a header, and "secrets" in a script'
)


def masked_field(value: Any) -> str | None:
    """The path of the first text that has the mark, such as `steps[0].url`."""
    left: list[tuple[tuple[str | int, ...], Any]] = [((), value)]
    while left:
        path, value = left.pop()
        if isinstance(value, str | dict) and _has_mark(value):
            return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in path).removeprefix(
                "."
            )
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            left += [((*path, name), each) for name, each in members][::-1]
    return None


def _has_mark(text_or_object: str | dict[str, Any]) -> bool:
    return MASKED in (text_or_object if isinstance(text_or_object, str) else "\n".join(text_or_object))


def refuse_masked(value: Any) -> None:
    if (field := masked_field(value)) is not None:
        raise Refusal("INVALID_REQUEST", _HOLDS_MASK, field)


def unmasked(value: JsonText) -> JsonText:
    """The same check, for a field of a request."""
    if MASKED in value.encoded_json:
        raise ValueError(_HOLDS_MASK)
    return value
