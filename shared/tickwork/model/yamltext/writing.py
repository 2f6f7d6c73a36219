"""JSON values as YAML that reads back as the same values, here and in tools that follow YAML 1.1."""

import io
import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tickwork.model.text.jsontext import dumps, loads

_TAG = "tag:yaml.org,2002:"
_PLAIN = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)([^\W\d_].*|(\d+(ms|[smhd]))+)")
_WORDS = re.compile(r"[A-Za-z](?:[A-Za-z0-9_ ./@?=&%${}+-]|:(?=\S))*(?<! )")
_LONGEST_SIMPLE_KEY = 100


def to_yaml(value: Any) -> str:
    yaml, out = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.serialize(_node(yaml, value), out)
    return out.getvalue()


def fields_to_yaml(fields: Mapping[str, Any], indent: str = "") -> str:
    """The same text as `to_yaml`, but quick for thousands of definitions, whose fields mostly repeat or are simple."""
    return "".join(
        _simple(name, value, indent) or _indented(_remembered(dumps({name: value})), indent)
        for name, value in fields.items()
    )


@lru_cache(maxsize=1024)
def _remembered(json: str) -> str:
    return to_yaml(loads(json))


def _simple(name: str, value: Any, indent: str) -> str:
    """Empty unless it is a mapping, a whole number, or text that needs no escapes."""
    if not _is_words(name) or len(name) > _LONGEST_SIMPLE_KEY:
        return ""
    if isinstance(value, dict) and value:
        return f"{indent}{name}:\n{fields_to_yaml(value, f'{indent}  ')}"
    if isinstance(value, str) and value.endswith("\n") and _suits_a_block(value):
        return f"{indent}{name}: |\n{_indented(value, f'{indent}  ')}"
    return f"{indent}{name}: {value}\n" if type(value) is int or _is_words(value) else ""


def _indented(text: str, indent: str) -> str:
    return "".join(f"{indent}{line}\n" if line else "\n" for line in text.split("\n")[:-1])


def _is_words(value: Any) -> bool:
    return isinstance(value, str) and bool(_WORDS.fullmatch(value) and _PLAIN.fullmatch(value))


def _node(yaml: YAML, value: Any) -> Node:
    if isinstance(value, dict):
        pairs = [(_text(key, block=False), _node(yaml, inner)) for key, inner in value.items()]
        return MappingNode(f"{_TAG}map", pairs, flow_style=False)
    if isinstance(value, list):
        return SequenceNode(f"{_TAG}seq", [_node(yaml, item) for item in value], flow_style=False)
    if isinstance(value, str):
        return _text(value, block=True)
    spelling = dumps(value)
    return ScalarNode(yaml.resolver.resolve(ScalarNode, spelling, (True, False)), spelling)


def _text(text: str, *, block: bool) -> Node:
    style: str | None = '"'
    if text.isprintable() and _PLAIN.fullmatch(text):
        style = None
    elif block and _suits_a_block(text):
        style = "|"
    return ScalarNode(f"{_TAG}str", text, style=style)


def _suits_a_block(text: str) -> bool:
    """Not if it starts or ends with white space: YAML's markers for that break when an editor trims the file."""
    visible = text.replace("\n", "").replace("\t", "").isprintable()
    return "\n" in text and visible and text.removesuffix("\n") == text.strip() != ""
