"""A parser for ordinary files that is many times quicker than ruamel's, and makes the same nodes.

libyaml follows YAML 1.1. So what it refuses, or might read otherwise, is left to ruamel, which words the errors.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tickwork.model.text.jsontext import MAX_DEPTH

_DOUBTFUL = re.compile(r"[\t\x85\u2028\u2029\ufeff]|\n%|\n\.\.\.|[|>][-+\d]*#")
"""Tabs, YAML 1.1's line breaks, a stray byte-order mark, directives, an end marker, or # against a block's header."""
_AFTER_ANCHOR = re.compile(r"[&*][\w-]+[?:%@`]")
"""Here libyaml ends an anchor's name, and YAML 1.2 goes on."""


class _Doubt(Exception):
    pass


class TooManyValues(Exception):
    """Its arguments are the line and the limit."""


def compose(text: str, most_values: int | None = None) -> Node | None:
    """None if ruamel must read it."""
    if not yaml.__with_libyaml__ or _DOUBTFUL.search(f"\n{text}"):
        return None
    try:
        return _Composer(text, most_values).document()
    except (_Doubt, yaml.YAMLError, ValueError):
        return None


class _Composer:
    """libyaml's own would crash the process on a deeply nested file."""

    def __init__(self, text: str, most_values: int | None) -> None:
        self._text, self._most, self._count = text, most_values, 0
        self._next: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, Node] = {}
        resolver = YAML(typ="safe", pure=True).resolver
        self._tag_of = cache(lambda kind, plain: resolver.resolve(kind, plain, (plain is not None, False)))

    def document(self) -> Node:
        self._next()
        if type(self._next()) is not yaml.DocumentStartEvent:
            raise _Doubt
        root = self._node(self._next(), 0)
        self._next()
        if type(self._next()) is not yaml.StreamEndEvent:
            raise _Doubt
        return root

    def _node(self, event: Any, depth: int) -> Node:
        kind, mark = type(event), event.start_mark
        self._count += 1
        if self._most is not None and self._count > self._most:
            raise TooManyValues(mark.line + 1, self._most)
        if event.anchor and _AFTER_ANCHOR.match(self._text, mark.index):
            raise _Doubt
        if kind is yaml.AliasEvent and event.anchor in self._anchors:
            return self._anchors[event.anchor]
        if kind is yaml.AliasEvent or event.tag or depth > MAX_DEPTH:
            raise _Doubt
        node: Node
        if kind is yaml.ScalarEvent:
            if event.style in ("|", ">") and event.value[:1] in ("", "\n"):  # Blank lines may decide its indentation.
                raise _Doubt
            node = ScalarNode(self._tag_of(ScalarNode, None if event.style else event.value), event.value, mark)
        else:
            shape = MappingNode if kind is yaml.MappingStartEvent else SequenceNode
            node = shape(self._tag_of(shape, None), [], mark)
        if event.anchor:
            self._anchors[event.anchor] = node
        if kind is not yaml.ScalarEvent:
            parts = []
            while not isinstance(event := self._next(), yaml.CollectionEndEvent):
                parts.append(self._node(event, depth + 1))
            if shape is MappingNode and not all(key.value for key in parts[::2]):  # In [&a :80], libyaml sees a key.
                raise _Doubt
            node.value = list(zip(parts[::2], parts[1::2], strict=True)) if shape is MappingNode else parts
        return node
