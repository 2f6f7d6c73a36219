"""JSON values as YAML that reads back as the same values, here and in tools that follow YAML 1.1.

PyYAML's emitter is not used: it examines each character in Python, which takes seconds for thousands of definitions.
"""

import re
from functools import lru_cache
from typing import Any

from yaml.emitter import Emitter

from tickwork.model.text.jsontext import dumps

_LIKE_A_WORD = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)([^\W\d_].*|(\d+(ms|[smhd]))+)")
"""Text that no parser takes for a number, a date, a boolean or null."""
_TO_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe-\U0010ffff]')
_LONGEST_SIMPLE_KEY = 128
"""A longer key goes after a "?", since a parser looks only a limited way ahead for the colon."""


def to_yaml(value: Any) -> str:
    return f"{_written(value, '' if isinstance(value, dict | list) else '  ')}\n"


def _written(value: Any, indent: str) -> str:
    """The caller has indented the first line. Later lines start with `indent`."""
    if isinstance(value, str):
        return _block(value, indent) if "\n" in value and _suits_a_block(value) else _on_one_line(value)
    if isinstance(value, dict):
        return f"\n{indent}".join([_member(key, inner, indent) for key, inner in value.items()]) or "{}"
    if isinstance(value, list):
        return f"\n{indent}".join([f"- {_written(item, indent + '  ')}" for item in value]) or "[]"
    return str(value) if type(value) is int else dumps(value)


def _member(key: str, value: Any, indent: str) -> str:
    name, text = _on_one_line(key), _written(value, inner := f"{indent}  ")
    if len(name) > _LONGEST_SIMPLE_KEY:
        return f"? {name}\n{indent}: {text}"
    return f"{name}:\n{inner}{text}" if isinstance(value, (dict, list)) and value else f"{name}: {text}"


@lru_cache(maxsize=256)  # Keys, and many values, repeat in each definition.
def _on_one_line(text: str) -> str:
    if text.isprintable():
        is_word = _LIKE_A_WORD.fullmatch(text)
        if is_word and not (": " in text or " #" in text or text.endswith((":", " "))):
            return text
        if is_word or max(text, default="") > "\uffff":  # In double quotes, an emoji would be an escape.
            return "'" + text.replace("'", "''") + "'"
    return f'"{_TO_ESCAPE.sub(_escape, text)}"'


def _escape(found: re.Match[str]) -> str:
    if letter := Emitter.ESCAPE_REPLACEMENTS.get(found[0]):
        return f"\\{letter}"
    code = ord(found[0])
    return f"\\x{code:02X}" if code <= 0xFF else f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def _block(text: str, indent: str) -> str:
    lines = [line and indent + line for line in text.removesuffix("\n").split("\n")]
    return "\n".join(["|" if text.endswith("\n") else "|-", *lines])


def _suits_a_block(text: str) -> bool:
    """Not if it starts or ends with white space: YAML's markers for that break when an editor trims the file."""
    visible = text.replace("\n", "").replace("\t", "").isprintable()
    return visible and text.removesuffix("\n") == text.strip() != ""
