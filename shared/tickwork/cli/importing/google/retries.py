"""Google's retry settings as a step's. Durations are milliseconds."""

from tickwork.cli.importing.result import Form
from tickwork.model import limits
from tickwork.timing import HOUR, SECOND, format_duration


def retry_of(limit: int, duration: int, first: int, longest: int, doublings: int | None, changes: list[str]) -> Form:
    """Adds to `changes` how the step's `retry` differs. Google goes on until both limit and duration are used up."""
    first, longest = first or 5 * SECOND, longest or HOUR
    attempts, waited, pause = 1, 0, min(first, longest)
    while (attempts <= limit or waited + pause <= duration) and attempts < limits.STEP_ATTEMPTS:
        attempts, waited, pause = attempts + 1, waited + pause, min(2 * pause, longest)
    if attempts == 1 and not duration:
        return {"attempts": 1}
    changes.append("only 408, 425, 429, 5xx and no answer are retried, not every failure, and the pauses have jitter")
    if duration:
        changes.append(f"retrying for {format_duration(duration)} became {attempts} attempts")
    if attempts - 2 > (doublings := 5 if doublings is None else doublings):
        changes.append(f"the pause doubles up to {format_duration(longest)}, not just {doublings} times")
    return {"attempts": attempts, "backoff": format_duration(first), "max_backoff": format_duration(longest)}
