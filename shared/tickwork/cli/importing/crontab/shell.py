"""Reads a command as the shell would, far enough to find a literal value in it and put a variable there."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

BREAK = "\0"
"""Stands for what ends a word: a space or an operator, outside quotes."""
EXPANSION = "\1"
"""Stands for a "$" or a backquote that the shell acts on."""
_SPECIAL = re.compile(r"""['"\\`$)]""")
_BREAKS = str.maketrans(dict.fromkeys(" \t;&|<>()", BREAK))


class Character(NamedTuple):
    value: str
    start: int
    end: int
    quote: str
    """The quote that it is inside, if any."""


class _Stretch(NamedTuple):
    """Characters that stand for themselves or for a `BREAK`, or a single character with a special meaning."""

    text: str
    start: int
    end: int
    quote: str

    @property
    def is_escape(self) -> bool:
        return self.end - self.start > len(self.text)


def characters(command: str) -> Iterator[Character]:
    """Without the quotes and backslashes that the shell removes."""
    for each in _stretches(command):
        for start, value in enumerate(each.text, each.start):
            yield Character(value, start, each.end if each.is_escape else start + 1, each.quote)


def unquoted(command: str) -> str:
    """The values of `characters`, as text."""
    return "".join([each.text for each in _stretches(command)])


def outside_quotes(command: str) -> str:
    """With "x" in place of each character that is quoted or escaped."""
    return "".join(
        "x" * len(each.text) if each.quote or each.is_escape else command[each.start : each.end]
        for each in _stretches(command)
    )


@lru_cache(maxsize=8)  # Several checks read each command in turn.
def _stretches(command: str) -> tuple[_Stretch, ...]:
    stretches = []
    quote, end = "", 0
    outer: list[tuple[str, str]] = []  # For each open substitution, what closes it and the quote around it.
    while (start := end) < len(command):
        special = _SPECIAL.search(command, start)
        if (end := special.start() if special else len(command)) > start:
            text = command[start:end]
            stretches.append(_Stretch(text if quote else text.translate(_BREAKS), start, end, quote))
            continue
        value, following, end = command[start], command[start + 1 : start + 2], start + 1
        if value == quote or (not quote and value in "\"'"):
            quote = "" if quote else value
            continue
        if quote == "'":
            pass
        elif value == "\\" and following and (not quote or following in '$`"\\'):
            value, end = following, end + 1
        elif not quote and outer and value == outer[-1][0]:
            value, quote = BREAK, outer.pop()[1]
        elif value == "`" or value + following == "$(":
            outer.append(("`" if value == "`" else ")", quote))
            value, quote = EXPANSION, ""
        elif value == "$" and (following.isalnum() or (following and following in "_{$?!#@*-")):
            value = EXPANSION
        elif not quote and value == ")":
            value = BREAK
        stretches.append(_Stretch(value, start, end, quote))
    return tuple(stretches)


def reference(name: str, command: str, first: Character, last: Character) -> tuple[int, int, str]:
    """Which part of the command to replace, and with what, to have the variable's value for `first` to `last`."""
    start, end = first.start, last.end
    if first.quote == last.quote == '"':
        return start, end, f"${{{name}}}"
    before, after = first.quote, last.quote
    # A pair of quotes with nothing left between them would only be harder to read.
    if before == "'" == command[start - 1]:
        before, start = "", start - 1
    if after == "'" == command[end : end + 1]:
        after, end = "", end + 1
    return start, end, f'{before}"${name}"{after}'
