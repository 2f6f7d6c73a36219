"""YAML 1.2 or JSON text as JSON values that keep their spelling, and the line that each came from."""

import re
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tickwork.model.text.jsontext import MAX_DEPTH, JsonText, shown
from tickwork.model.yamltext.parsing import JSON_NUMBER, TAG, parse, text_of
from tickwork.model.yamltext.parsing import Fault as Fault
from tickwork.model.yamltext.parsing import Unparsable as Unparsable

MAX_GROWTH = 16 * 1024 * 1024
"""What aliases may add, in characters. Each value counts for `_VALUE_SIZE` more than its text."""
_VALUE_SIZE = 16

_KINDS = ("str", "int", "float", "bool", "null", "timestamp", "merge", "value", "map", "seq")
_KIND_OF_TAG = {f"{TAG}{kind}": kind for kind in _KINDS}
_STR, _MERGE = f"{TAG}str", f"{TAG}merge"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


class YamlDocument:
    """Raises Unparsable if the text cannot be parsed. Errors that do not stop the parsing are collected in `faults`."""

    IF_EMPTY = 'this is empty; expected fields such as "url:"'

    def __init__(self, text: str, *, most_values: int | None = None, most_growth: int = MAX_GROWTH) -> None:
        self.faults: list[Fault] = []
        self._values: dict[int, Any] = {}
        self._sizes: dict[int, int | None] = {}
        self._entries: dict[int, dict[str, tuple[Node, Node]]] = {}
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._most = most_growth + len(text) * _VALUE_SIZE
        try:
            if (root := parse(text, most_values)) is None or root.value == "":
                raise Unparsable(1, self.IF_EMPTY)
            self._root = root
            if "&" in text:  # Without an anchor, nothing can grow.
                self._measure(self._root)
            self.value = self._convert(self._root, "")
        except RecursionError:
            raise Unparsable(1, f"it is nested more than {MAX_DEPTH} deep") from None

    def report(self, field: str, message: str) -> None:
        self.faults.append(Fault(self.line_of(field), field, message))

    def line_of(self, field: str) -> int:
        """The line of a field such as `workflows.a.steps[0].url`, or of the nearest thing that holds it."""
        node, line, rest = self._root, _line(self._root), f".{field}"
        while True:
            if isinstance(node, SequenceNode):
                places = [int(each) for each in re.findall(r"^\[([0-9]+)]", rest) if int(each) < len(node.value)]
                inner = {f"[{place}]": (node.value[place],) * 2 for place in places}
            else:
                inner = {f".{name}": entry for name, entry in self._entries.get(id(node), {}).items()}
            # Names may hold dots, so the longest match wins.
            found = [part for part in inner if f"{rest}.".startswith((f"{part}.", f"{part}["))]
            if not found:
                return line
            key, node = inner[part := max(found, key=len)]
            line, rest = _line(key), rest.removeprefix(part)

    def _measure(self, node: Node) -> int:
        """The size with aliases expanded. Each node is visited once, so nested aliases cannot make this slow."""
        if id(node) not in self._sizes:
            self._sizes[id(node)] = None
            if isinstance(node, ScalarNode):
                inner = len(node.value)
            else:
                parts = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
                inner = sum(map(self._measure, parts))
            self._sizes[id(node)] = _VALUE_SIZE + inner
        if (size := self._sizes[id(node)]) is None:
            raise Unparsable(_line(node), "this value holds an alias of itself, so it never ends")
        if size > self._most:
            raise Unparsable(_line(node), "its aliases expand to too much data; repeat less")
        return size

    def _convert(self, node: Node, field: str) -> Any:
        if node.tag == _STR and isinstance(node.value, str) and node.value.isascii():  # Most nodes need no work.
            return node.value
        if id(node) not in self._values:
            if (kind := _KIND_OF_TAG.get(node.tag)) is None:
                message = f"the tag {node.tag} is not supported; quote or remove it"
                self.faults.append(Fault(_line(node), field, message))
            if isinstance(node, MappingNode):
                value: Any = self._mapping(node, field)
            elif isinstance(node, SequenceNode):
                value = [self._convert(item, f"{field}[{place}]") for place, item in enumerate(node.value)]
            else:
                value = _scalar(kind, text_of(node))
            self._values[id(node)] = value
        return self._values[id(node)]

    def _mapping(self, node: Node, field: str) -> dict[str, Any]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self.faults.append(Fault(_line(key), field, "a key must be text; put quotes around {{ }} or [ ]"))
            elif key.tag == _MERGE:
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(self._convert(source, field), dict):
                        self.faults.append(Fault(_line(key), field, '"<<" takes a mapping, or a list of mappings'))
                    merged = self._entries.get(id(source), {}) | merged
            elif (name := text_of(key)) in own:
                message = f"duplicate key {shown(name)}, first on line {_line(own[name][0])}; keep one"
                self.faults.append(Fault(_line(key), field, message))
            else:
                own[name] = key, value
        entries = self._entries[id(node)] = merged | own
        return {
            name: self._convert(value, f"{field}.{name}" if field else name) for name, (_, value) in entries.items()
        }


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _scalar(kind: str | None, text: str) -> Any:
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("int", "float") and JSON_NUMBER.match(text):
        return int(text) if _PLAIN_INTEGER.fullmatch(text) else JsonText(text)
    return text
