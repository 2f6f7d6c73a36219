"""How two definitions differ, as lines of YAML."""

import difflib
from collections.abc import Mapping
from itertools import takewhile
from operator import eq
from typing import Any

from tickwork.model.yamltext.writing import to_yaml

_CONTEXT = 3
_MOST_COMPARED = 2000
"""Lines. Matching them up takes quadratic time, so a longer stretch is shown as removed and added whole."""


def diff_lines(before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> list[str]:
    old, new = (to_yaml(dict(form)).split("\n")[:-1] if form else [] for form in (before, after))
    if not old:
        return [f"+ {line}" for line in new]
    head = max(_shared(old, new) - _CONTEXT, 0)
    tail = max(_shared(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > _MOST_COMPARED:
        return [*(f"- {line}" for line in old), *(f"+ {line}" for line in new)]
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines they begin with in common."""
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))
