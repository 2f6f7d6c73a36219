"""Compares a value that a user wrote, in `expect.json` or a webhook's `only`, with a parsed JSON value."""

from decimal import Decimal
from typing import Any

from tickwork.model.text.jsontext import JsonText


def is_same(expected: Any, found: Any) -> bool:
    # By exact type, since to Python true is a number, and equals 1.
    if type(expected) not in (int, float) or type(found) not in (int, JsonText):
        return isinstance(expected, str | bool | None) and type(expected) is type(found) and expected == found
    try:
        return Decimal(repr(expected)) == Decimal(found.encoded_json if isinstance(found, JsonText) else found)
    except ArithmeticError:  # An exponent too large for a decimal.
        return False
