"""JSON values as YAML that reads back as the same values, here and in tools that follow YAML 1.1."""

import re
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tickwork.model.text.jsontext import dumps, loads
from tickwork.model.yamltext.parsing import TAG

_PLAIN = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)([^\W\d_].*|(\d+(ms|[smhd]))+)")


class _Dumper(yaml.BaseDumper):
    """Has no resolvers, so every scalar is tagged as text and only its style decides how it reads back."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # Indent a list under its key.

    def analyze_scalar(self, scalar: str) -> Any:
        # `_text` has checked each block. PyYAML would quote a whole script because of one tab or trailing space.
        is_block = isinstance(self.event, yaml.ScalarEvent) and self.event.style == "|"
        analysis = super().analyze_scalar("a\nb" if is_block else scalar)
        analysis.scalar = scalar
        return analysis

    def write_literal(self, text: str) -> None:
        """Writes whole lines. PyYAML's loop over each character takes seconds for thousands of scripts."""
        self.write_indicator("|" if text.endswith("\n") else "|-", True)
        indent = " " * (self.indent or 0)
        self.stream.write("".join(f"\n{line and indent}{line}" for line in text.removesuffix("\n").split("\n")))
        self.write_line_break()


def to_yaml(value: Any) -> str:
    text: str = yaml.serialize(_node(value), Dumper=_Dumper, allow_unicode=True, width=sys.maxsize)
    return text


def fields_to_yaml(fields: Mapping[str, Any]) -> str:
    """The same text as `to_yaml`, cached by field, since thousands of definitions mostly repeat each other's fields."""
    return "".join(_json_to_yaml(dumps({name: value})) for name, value in fields.items())


@lru_cache(maxsize=1024)
def _json_to_yaml(json: str) -> str:
    return to_yaml(loads(json))


def _node(value: Any) -> Node:
    if isinstance(value, dict):
        return MappingNode(f"{TAG}map", [(_text(key, block=False), _node(inner)) for key, inner in value.items()])
    if isinstance(value, list):
        return SequenceNode(f"{TAG}seq", [_node(item) for item in value])
    return _text(value, block=True) if isinstance(value, str) else ScalarNode(f"{TAG}str", dumps(value))


def _text(text: str, *, block: bool) -> Node:
    style: str | None = '"'
    if text.isprintable() and _PLAIN.fullmatch(text):
        style = None
    elif text.isprintable() and max(text, default="") > "\uffff":
        style = "'"  # In double quotes, PyYAML would write an emoji as an escape.
    elif block and _suits_a_block(text):
        style = "|"
    return ScalarNode(f"{TAG}str", text, style=style)


def _suits_a_block(text: str) -> bool:
    """Not if it starts or ends with white space: YAML's markers for that break when an editor trims the file."""
    visible = text.replace("\n", "").replace("\t", "").isprintable()
    return "\n" in text and visible and text.removesuffix("\n") == text.strip() != ""
