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
        text = "\n".join(value) if isinstance(value, dict) else value
        if isinstance(text, str) and MASKED in text:
            parts = (f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in path)
            return "".join(parts).removeprefix(".")
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            left += [((*path, name), each) for name, each in members if _may_hold_mask(each)][::-1]
    return None


def _may_hold_mask(value: Any) -> bool:
    return MASKED in value if isinstance(value, str) else isinstance(value, (dict, list))


def refuse_masked(value: Any) -> None:
    if (field := masked_field(value)) is not None:
        raise Refusal("INVALID_REQUEST", _HOLDS_MASK, field)


def unmasked(value: JsonText) -> JsonText:
    """The same check, for a field of a request."""
    if MASKED in value.encoded_json:
        raise ValueError(_HOLDS_MASK)
    return value
