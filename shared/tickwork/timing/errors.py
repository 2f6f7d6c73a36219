"""The one error that this package raises."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_QUOTE = 60


class TimingError(ValueError):
    """Says what was received, what was expected, and a spelling that works. `reason` is the API's, if it has one."""

    def __init__(self, message: str, field: str | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.field = field
        self.reason = reason


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Attach the field's name to a `TimingError` from a parser, which is given only the field's text."""
    try:
        yield
    except TimingError as error:
        error.field = field
        raise


def quoted(text: str) -> str:
    # Escaping shows up look-alike characters, and keeps a lone surrogate from breaking the response.
    return json.dumps(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
