"""Which failed runs still need attention, and how they are grouped by cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tickwork import wire
from tickwork.model.execution import Execution
from tickwork.model.requests.filters import ExecutionFilters
from tickwork.rules.schedules.overlap import REPLACED_BY
from tickwork.timing import DAY, HOUR, MINUTE, format_time

_LONG_NUMBER = re.compile(r"(?<![\w-])[\w-]*\d{4}(?:[\w:.-]*\w)?")
_ITEM_COUNTS = re.compile(r"(?<![\d,])[\d,]+ of [\d,]+ items")
_CAUSE_CHARACTERS = 200
_BARS = 30
_BAR_WIDTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY)


class Failure(NamedTuple):
    """The fields of a run that grouping needs. A thousand whole runs might not fit in memory."""

    created_at: int
    execution_id: str
    ended_at: int
    workflow: str
    cause: str
    schedule_id: str | None


def failure_of(run: Execution) -> Failure:
    ended_at = run.finished_at or run.created_at
    return Failure(run.created_at, run.id, ended_at, run.workflow, cause_of(run.error or run.status), run.schedule_id)


def needs_retry(run: Execution) -> bool:
    """Includes a retry that was cancelled by a later occurrence, since its work is still not done."""
    if run.status == "CANCELLED":
        return run.original_id is not None and (run.error or "").startswith(REPLACED_BY)
    return run.status in ("FAILED", "TIMED_OUT")


def cause_of(error: str) -> str:
    """The error without the ids, times and counts that differ between runs that failed alike."""
    if error.startswith(REPLACED_BY):
        return f"{REPLACED_BY}a later run"
    return _ITEM_COUNTS.sub("some items", _LONG_NUMBER.sub("…", error[:_CAUSE_CHARACTERS])).strip()


def matches(run: Execution, filters: ExecutionFilters) -> bool:
    """Apply the filters that need the run's body but no other record."""
    return (
        (not filters.unresolved or needs_retry(run))
        and (not filters.queue or filters.queue in run.definition.queues)
        and (not filters.error or cause_of(run.error or run.status) in (filters.error, cause_of(filters.error)))
    )


def groups_of(failures: Iterable[Failure]) -> list[wire.FailureGroup]:
    """Group failures by workflow and cause, largest group first."""
    groups = defaultdict(list)
    for failure in sorted(failures):
        groups[failure.workflow, failure.cause].append(failure)
    return [_group(members) for members in sorted(groups.values(), key=lambda each: (len(each), each[-1]))[::-1]]


def _group(members: Sequence[Failure]) -> wire.FailureGroup:
    oldest, newest = members[0], members[-1]
    span = {"created_after": format_time(oldest.created_at), "created_before": format_time(newest.created_at + 1)}
    return {
        "workflow": newest.workflow,
        "error": newest.cause,
        "count": len(members),
        "schedules": len({each.schedule_id for each in members} - {None}),
        "first_at": format_time(min(each.ended_at for each in members)),
        "last_at": format_time(max(each.ended_at for each in members)),
        "execution_id": newest.execution_id,
        "filter": {"workflow": newest.workflow, "error": newest.cause, "unresolved": True, **span},
    }


def counts_over_time(failures: Sequence[Failure], now: int) -> list[wire.FailureCount]:
    """A histogram of failures up to now, with the narrowest bars that still cover the first failure."""
    if not failures:
        return []
    times = [min(each.ended_at, now) for each in failures]
    least = (now - min(times)) / (_BARS - 1)
    width = next((each for each in _BAR_WIDTHS if each >= least), (int(least) // DAY + 1) * DAY)
    counts, last = Counter(time // width for time in times), now // width
    return [
        {"at": format_time(bar * width), "until": format_time((bar + 1) * width), "count": counts[bar]}
        for bar in range(max(last - _BARS + 1, 0), last + 1)
    ]
