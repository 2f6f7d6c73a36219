"""YAML text as a tree of nodes. libyaml parses it, and plain scalars get their YAML 1.2 meanings."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.reader import Reader

from tickwork.model.text.jsontext import MAX_DEPTH

TAG = "tag:yaml.org,2002:"
_STR, _FLOAT = f"{TAG}str", f"{TAG}float"
_TAG_OF_WORD = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), f"{TAG}null"),
    **dict.fromkeys(("true", "True", "TRUE", "false", "False", "FALSE"), f"{TAG}bool"),
    "<<": f"{TAG}merge",
}
_DEEPEST = 300
"""Far beyond `MAX_DEPTH`, which is checked later by field. It leaves later steps room on Python's stack."""
JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?\Z")
_BARE_CRON = re.compile(r"\*[/ ,\t].*|@.*")
_PASTED_SPACE = re.compile(r"^ *(?:- +)?([\w.-]+:|-)?\xa0", re.MULTILINE)

# libyaml refuses JSON's surrogate escapes, such as "\ud83d\ude00", and takes three Unicode separators for line breaks.
# Both are text in YAML 1.2, so they pass through the parser as hex between two Unicode noncharacters.
# So does the first of those noncharacters, or the user's text could be mistaken for such hex.
_TO_PROTECT = re.compile(r"\\\\|\\u(?i:d[89a-f][0-9a-f]{2}|fdd0)|[\x85\u2028\u2029\ufdd0]")
_PROTECTED = re.compile("\ufdd0((?:5c75(?:[3-6][0-9]){4})|c285|e280a[89]|efb790)\ufdef")


class Fault(NamedTuple):
    line: int
    field: str
    message: str


class Unparsable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.fault = Fault(line, "", message)


class _Composer:
    """Builds the tree from libyaml's events.

    PyYAML's composer in C crashes the process on a deeply nested file. Its composer in Python is slow, and does not
    let an anchor be defined again.
    """

    def __init__(self, text: str, most_values: int | None) -> None:
        self._next_event: Callable[[], Any] = CParser(text).get_event
        self._anchors: dict[str, yaml.Node] = {}
        self._most, self._count = most_values, 0

    def only_document(self) -> yaml.Node | None:
        self._next_event()  # The start of the stream.
        if isinstance(self._next_event(), yaml.StreamEndEvent):
            return None
        root = self._node(self._next_event())
        self._next_event()  # The end of the document.
        if not isinstance(after := self._next_event(), yaml.StreamEndEvent):
            context = "expected a single document in the stream"
            raise yaml.MarkedYAMLError(context, root.start_mark, "but found another document", after.start_mark)
        return root

    def _node(self, event: Any, depth: int = 0) -> yaml.Node:
        self._count += 1
        if self._most is not None and self._count > self._most:
            message = f"it has more than {self._most:,} keys and values; split it into parts"
            raise Unparsable(event.start_mark.line + 1, message)
        if depth > _DEEPEST:
            raise RecursionError
        node: yaml.Node
        if (kind := type(event)) is yaml.ScalarEvent:
            tag = _tag_of_plain(event.value) if event.implicit[0] else _tag_of(event, _STR)
            node = yaml.ScalarNode(tag, event.value, event.start_mark, None, event.style)
        elif kind is yaml.MappingStartEvent:
            node = yaml.MappingNode(_tag_of(event, f"{TAG}map"), [], event.start_mark)
        elif kind is yaml.SequenceStartEvent:
            node = yaml.SequenceNode(_tag_of(event, f"{TAG}seq"), [], event.start_mark)
        elif event.anchor in self._anchors:
            return self._anchors[event.anchor]
        else:
            raise yaml.MarkedYAMLError(None, None, f"found undefined alias {event.anchor!r}", event.start_mark)
        if event.anchor:
            self._anchors[event.anchor] = node
        if kind is yaml.MappingStartEvent:
            while type(key := self._next_event()) is not yaml.MappingEndEvent:
                node.value.append((self._node(key, depth + 1), self._node(self._next_event(), depth + 1)))
        elif kind is yaml.SequenceStartEvent:
            while type(item := self._next_event()) is not yaml.SequenceEndEvent:
                node.value.append(self._node(item, depth + 1))
        return node


def _tag_of(event: Any, default: str) -> str:
    return default if event.tag in (None, "!") else event.tag


def _tag_of_plain(text: str) -> str:
    """Only what JSON would take for a number is one. So dates, `no`, `09:30` and `007` stay text."""
    return _TAG_OF_WORD.get(text) or (_FLOAT if JSON_NUMBER.match(text) else _STR)


def parse(text: str, most_values: int | None) -> yaml.Node | None:
    """None if the text has no document. Read each scalar of the tree with `text_of`."""
    if control := Reader.NON_PRINTABLE.search(text):
        message = f"the control character U+{ord(control[0]):04X} is not allowed; remove it"
        raise Unparsable(text.count("\n", 0, control.start()) + 1, message)
    text = _TO_PROTECT.sub(
        lambda found: found[0] if found[0] == r"\\" else f"\ufdd0{found[0].encode().hex()}\ufdef", text
    )
    try:
        return _Composer(text, most_values).only_document()
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark
        line = min(error.problem_mark.line, text.count("\n")) + 1  # libyaml adds a line end to a file without one.
        raise Unparsable(line, _syntax_message(error, text)) from None
    except UnicodeDecodeError:
        raise Unparsable(1, "not valid YAML: a tag has a % escape that is not UTF-8") from None


def text_of(node: yaml.Node) -> str:
    def restore(found: re.Match[str]) -> str:
        written = bytes.fromhex(found[1]).decode()
        is_escape = written.startswith("\\") and isinstance(node, yaml.ScalarNode) and node.style == '"'
        return chr(int(written[2:], 16)) if is_escape else written

    text: str = node.value
    if text.isascii():
        return text
    # The round trip through UTF-16 joins each pair of surrogates into one character.
    return _PROTECTED.sub(restore, text).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _syntax_message(error: yaml.MarkedYAMLError, text: str) -> str:
    mark = error.context_mark if "alias" in (error.context or "") else error.problem_mark
    assert mark
    if bare := _BARE_CRON.match(text, mark.index):
        example = re.split(r" #|, |\}", bare[0])[0].strip()
        return f'YAML gives a leading {example[0]} its own meaning; put the value in quotes: "{example}"'
    if text.startswith("\t", mark.index):
        return "YAML does not allow a tab here; use spaces"
    if error.context == "while scanning an anchor":
        return "a leading & starts an anchor, whose name may have only letters, digits, - and _; rename or quote it"
    if "nesting depth" in str(error.problem):
        return f"it is nested more than {MAX_DEPTH} deep"
    if text.startswith("```", mark.index):
        return "this is a Markdown code fence; remove it"
    if pasted := _PASTED_SPACE.search(text, 0, mark.index + 2):
        line = text.count("\n", 0, pasted.end()) + 1
        return f"not valid YAML: line {line} has a no-break space (U+00A0), which YAML takes for text; retype it"
    begun = f" on line {error.context_mark.line + 1}" if error.context_mark else ""
    return f"not valid YAML or JSON: {error.problem}" + (f" ({error.context}{begun})" if error.context else "")
