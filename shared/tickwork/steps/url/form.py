"""A run's input as an HTML form would send it."""

from typing import Any
from urllib.parse import urlencode

from tickwork.model.text.jsontext import JsonText, dumps
from tickwork.steps.failure import Failure

CONTENT_TYPE = "application/x-www-form-urlencoded"


def as_form(content: JsonText) -> tuple[bytes, str]:
    """The body and its type."""
    if not isinstance(fields := content.value(), dict):
        raise Failure('"send: form" needs an input that is an object; to send text as it is, use "send: input"')
    pairs = [
        (name, _text(each))
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
    ]
    return urlencode(pairs, errors="replace").encode(), CONTENT_TYPE


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else dumps(value)
