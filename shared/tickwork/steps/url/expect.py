"""Whether an answer is the one that a step expects."""

from typing import Any

from tickwork.model import limits
from tickwork.model.text.jsontext import loads_keys, shown
from tickwork.model.text.matching import is_same
from tickwork.model.workflow import UrlStep
from tickwork.rules.webhooks.bodies import text_of

_BODILESS = (204, 304)
_ABSENT = object()


def listed_statuses(step: UrlStep) -> list[int]:
    return (step.expect and step.expect.status) or []


def is_success(step: UrlStep, status: int) -> bool:
    return status in listed if (listed := listed_statuses(step)) else 200 <= status < 300


def expected_values(step: UrlStep, status: int) -> dict[str, Any] | None:
    """The JSON values to check. None for a status that has no body, if the step lists that status."""
    if not step.expect or (status in _BODILESS and status in listed_statuses(step)):
        return None
    return step.expect.json


def json_fault(expected: dict[str, Any], body: bytes, charset: str) -> str | None:
    """How the body differs from `expected`, if it does. Never quotes the body, since errors reach logs and alerts."""
    if len(body) > limits.OUTPUT_BYTES:
        return f'The answer is too large: "expect" reads up to {limits.OUTPUT_BYTES // limits.KIB} KiB'
    try:
        answer = loads_keys(text_of(body, charset).encode(), list(expected))
    except ValueError:
        return 'The answer is not JSON, which "expect" needs'
    if not isinstance(answer, dict):
        return 'The answer is not a JSON object, which "expect" needs'
    return _difference(expected, answer, "")


def _difference(expected: Any, found: Any, path: str) -> str | None:
    if isinstance(expected, dict) and isinstance(found, dict):
        parts = [(each, found.get(key, _ABSENT), f"{path}.{key}") for key, each in expected.items()]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        parts = [(each, found[place], f"{path}[{place}]") for place, each in enumerate(expected)]
    elif is_same(expected, found):
        return None
    else:
        fault = "is missing; expected" if found is _ABSENT else "is not"
        return f"The answer's {shown(path.removeprefix('.'))} {fault} {shown(expected)}"
    return next(filter(None, (_difference(*part) for part in parts)), None)
