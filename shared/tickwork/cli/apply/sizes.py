"""Limits on a file, checked before it is parsed. A parsed value takes far more time and memory than its text."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from tickwork.cli.common.files import MIB
from tickwork.model import limits
from tickwork.model.text.jsontext import MAX_DEPTH
from tickwork.model.yamltext.reading import Fault

FILE_BYTES = 32 * MIB
SEPARATORS = 1_000_000
"""Lines, commas and opening brackets. They stand for the number of values, and can be counted at once."""
VALUES = 3 * SEPARATORS
"""For what that count misses: lists nested on one line, as in `- - - 1`. A value takes about 500 bytes."""
SPLIT_IT = "split it into several files"


def size_fault(text: str) -> Fault | None:
    if (count := sum(map(text.count, "\n,[{"))) > SEPARATORS:
        message = f"it has {count:,} lines, commas and opening brackets, over the limit of {SEPARATORS:,}; {SPLIT_IT}"
        return Fault(0, "", message)
    if len(text) > limits.INPUT_BYTES:
        with suppress(yaml.YAMLError, ValueError):  # The parser proper says what is wrong.
            return _first_large_input(yaml.parse(text, yaml.CBaseLoader))
    return None


def _first_large_input(events: Iterator[Any]) -> Fault | None:
    """Stops as soon as an input is too large, so the rest of it costs nothing. The exact size is checked later."""
    keys: list[str | None] = []  # For each open collection, the key whose value is being read.
    line = size = 0
    for event in events:
        in_input = len(keys) >= 3 and keys[2] == "input" and keys[0] == "schedules"
        if isinstance(event, yaml.CollectionStartEvent):
            keys.append(None)
            size += 1
            if len(keys) > 2 * MAX_DEPTH:
                return None
        elif isinstance(event, yaml.CollectionEndEvent):
            keys.pop()
            if keys:
                keys[-1] = None
        elif isinstance(event, yaml.NodeEvent) and keys:
            text = getattr(event, "value", "")
            size += len(text) + 1
            keys[-1] = text if keys[-1] is None else None
        if not in_input:
            line, size = event.start_mark.line + 1, 0
        elif size > limits.INPUT_BYTES:
            advice = "keep large data elsewhere and pass a link"
            message = f"it is over the limit of {limits.INPUT_BYTES // limits.KIB} KiB; {advice}"
            return Fault(line, f"schedules.{keys[1]}.input", message)
    return None
