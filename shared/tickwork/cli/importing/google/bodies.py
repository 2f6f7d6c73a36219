"""Spots a credential in a request's body, where no secret can stand in for it."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from tickwork.cli.importing.result import LeftOut
from tickwork.model.text.jsontext import loads
from tickwork.rules.security.credentials import address_holds_credential, header_holds_credential

_SHORTEST_KEY = 16


def refuse_credentials(body: str) -> None:
    try:
        value = loads(body)
    except ValueError:
        value = dict(parse_qsl(body)) or body
    for name, text in _fields(value):
        # A field called "key" is more often the name of something.
        is_a_name = name.lower() == "key" and len(text) < _SHORTEST_KEY
        if address_holds_credential(text) or (header_holds_credential(name, text) and not is_a_name):
            where = f' in "{name}"' if name.replace("-", "_").isidentifier() else ""
            raise LeftOut(f"its body seems to hold a credential{where}, and a body cannot use a secret; use a header")


def _fields(value: Any) -> Iterator[tuple[str, str]]:
    left = [("", value)]
    while left:
        name, value = left.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, list):
            left += [(name, item) for item in value]
        elif isinstance(value, dict):
            left += value.items()
            if isinstance(value.get("name"), str):  # As Cloud Run writes a variable.
                left.append((value["name"], value.get("value")))
