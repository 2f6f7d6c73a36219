"""YAML 1.2 or JSON text as JSON values that keep their spelling, and the line that each came from."""

import re
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from tickwork.model.text.jsontext import MAX_DEPTH, JsonText, shown

MAX_GROWTH = 16 * 1024 * 1024
"""What aliases may add, in characters. Each value counts for `_VALUE_SIZE` more than its text."""
_VALUE_SIZE = 16

_KINDS = ("str", "int", "float", "bool", "null", "timestamp", "merge", "value", "map", "seq")
_KIND_OF_TAG = {f"tag:yaml.org,2002:{kind}": kind for kind in _KINDS}
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_BARE_CRON = re.compile(r"\*[/ ,\t].*|@.*")
_PASTED_SPACE = re.compile(r"^ *(?:- +)?([\w.-]+:|-)?\xa0", re.MULTILINE)


class Fault(NamedTuple):
    line: int
    field: str
    message: str


class Unparsable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.fault = Fault(line, "", message)


def _too_many(line: int, most: int) -> Unparsable:
    return Unparsable(line, f"it has more than {most:,} keys and values; split it into parts")


class _CountingComposer(Composer):
    """Stops at a number of keys and values. The time that parsing takes follows that more than the text's length."""

    most: int | None = None
    _count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._count += 1
        if self.most is not None and self._count > self.most:
            raise _too_many(self.parser.peek_event().start_mark.line + 1, self.most)
        return super().compose_node(parent, index)


class YamlDocument:
    """Raises Unparsable if the text cannot be parsed. Faults that allow reading on are left in `faults`."""

    IF_EMPTY = 'this is empty; expected fields such as "url:"'
    USES_LIBYAML = True

    def __init__(self, text: str, *, most_values: int | None = None, most_growth: int = MAX_GROWTH) -> None:
        self.faults: list[Fault] = []
        self._values: dict[int, Any] = {}
        self._sizes: dict[int, int | None] = {}
        self._entries: dict[int, dict[str, tuple[Node, Node]]] = {}
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._most = most_growth + len(text) * _VALUE_SIZE
        try:
            self._root = self._compose(text, most_values)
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

    def _compose(self, text: str, most_values: int | None) -> Node:
        if self.USES_LIBYAML:
            from tickwork.model.yamltext import libyaml

            try:
                if (quick := libyaml.compose(text, most_values)) and quick.value != "":
                    return quick
            except libyaml.TooManyValues as error:
                raise _too_many(*error.args) from None
        yaml = YAML(typ="safe", pure=True)
        yaml.Composer = _CountingComposer
        yaml.composer.most = most_values
        yaml.composer.warn_double_anchors = False
        try:
            root: Node | None = yaml.compose(text)
        except ReaderError as error:
            message = f"the control character U+{error.character:04X} is not allowed; remove it"
            raise Unparsable(text.count("\n", 0, error.position) + 1, message) from None
        except MarkedYAMLError as error:
            if error.problem_mark is None:  # ruamel gives one fault of a block's indentation only as a context.
                error = MarkedYAMLError(problem=error.context, problem_mark=error.context_mark)
            raise Unparsable(error.problem_mark.line + 1, _syntax_message(error, text)) from None
        except (AssertionError, OverflowError, ValueError):  # From a bad \U escape or %YAML version.
            raise Unparsable(yaml.reader.line + 1, "not valid YAML: no such \\U character or %YAML version") from None
        if root is None or root.value == "":
            raise Unparsable(1, self.IF_EMPTY)
        return root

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
        if id(node) not in self._values:
            if (kind := _kind(node)) is None:
                self.faults.append(
                    Fault(_line(node), field, f"the tag {node.tag} is not supported; quote or remove it")
                )
            if isinstance(node, MappingNode):
                value: Any = self._mapping(node, field)
            elif isinstance(node, SequenceNode):
                value = [self._convert(item, f"{field}[{place}]") for place, item in enumerate(node.value)]
            else:
                value = _scalar(kind, _text(node))
            self._values[id(node)] = value
        return self._values[id(node)]

    def _mapping(self, node: Node, field: str) -> dict[str, Any]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                self.faults.append(Fault(_line(key), field, "a key must be text; put quotes around {{ }} or [ ]"))
            elif _kind(key) == "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(self._convert(source, field), dict):
                        self.faults.append(Fault(_line(key), field, '"<<" takes a mapping, or a list of mappings'))
                    merged = self._entries.get(id(source), {}) | merged
            elif (name := _text(key)) in own:
                message = f"duplicate key {shown(name)}, first on line {_line(own[name][0])}; keep one"
                self.faults.append(Fault(_line(key), field, message))
            else:
                own[name] = key, value
        entries = self._entries[id(node)] = merged | own
        return {
            name: self._convert(value, f"{field}.{name}" if field else name) for name, (_, value) in entries.items()
        }


def _kind(node: Node) -> str | None:
    return _KIND_OF_TAG.get(str(node.tag))


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _text(node: Node) -> str:
    # JSON escapes an emoji as two surrogates, which the YAML parser leaves apart.
    text = str(node.value)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _scalar(kind: str | None, text: str) -> Any:
    """Only what JSON would take for a number is one. So dates, `no`, `09:30` and `007` stay text."""
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("int", "float") and _JSON_NUMBER.fullmatch(text):
        return int(text) if _PLAIN_INTEGER.fullmatch(text) else JsonText(text)
    return text


def _syntax_message(error: MarkedYAMLError, text: str) -> str:
    mark = error.context_mark if "alias" in (error.context or "") else error.problem_mark
    if bare := _BARE_CRON.match(text, mark.index):
        example = re.split(r" #|, |\}", bare[0])[0].strip()
        return f'YAML gives a leading {example[0]} its own meaning; put the value in quotes: "{example}"'
    if text.startswith("\t", mark.index):
        return "YAML does not allow a tab here; use spaces"
    if text.startswith("```", mark.index):
        return "this is a Markdown code fence; remove it"
    if pasted := _PASTED_SPACE.search(text, 0, mark.index + 2):
        line = text.count("\n", 0, pasted.end()) + 1
        return f"not valid YAML: line {line} has a no-break space (U+00A0), which YAML takes for text; retype it"
    begun = f" on line {error.context_mark.line + 1}" if error.context_mark else ""
    return f"not valid YAML or JSON: {error.problem}" + (f" ({error.context}{begun})" if error.context else "")
