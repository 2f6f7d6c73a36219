"""Google's retry settings as a step's. Durations are milliseconds."""

from typing import NamedTuple

from tickwork.cli.importing.result import Form
from tickwork.model import limits
from tickwork.timing import HOUR, SECOND, format_duration


class Retries(NamedTuple):
    limit: int = 0
    duration: int = 0
    backoff: int | None = None
    max_backoff: int | None = None
    doublings: int | None = None


def retry_of(retries: Retries) -> tuple[Form, list[str]]:
    """The step's `retry`, and how it differs. Google goes on until both the limit and the duration are used up."""
    first, longest = retries.backoff or 5 * SECOND, retries.max_backoff or HOUR
    attempts, waited, pause = 1, 0, min(first, longest)
    while (attempts <= retries.limit or waited + pause <= retries.duration) and attempts < limits.STEP_ATTEMPTS:
        attempts, waited, pause = attempts + 1, waited + pause, min(2 * pause, longest)
    if attempts == 1 and not retries.duration:
        return {"attempts": 1}, []
    changes = ["only 408, 425, 429, 5xx and no answer are retried, not every failure, and the pauses have jitter"]
    if retries.duration:
        changes.append(f"retrying for {format_duration(retries.duration)} became {attempts} attempts")
    if attempts - 2 > (doublings := 5 if retries.doublings is None else retries.doublings):
        changes.append(f"the pause doubles up to {format_duration(longest)}, not just {doublings} times")
    return {"attempts": attempts, "backoff": format_duration(first), "max_backoff": format_duration(longest)}, changes
