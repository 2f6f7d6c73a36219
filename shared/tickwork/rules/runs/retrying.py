"""Which ended executions may be retried, and how a retry joins its schedule."""

from msgspec.structs import replace

from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.execution import Execution
from tickwork.model.spec import OverlapPolicy
from tickwork.model.text.jsontext import JsonText
from tickwork.model.workflow import AttemptedStep, CallStep
from tickwork.rules.runs.calling import RETRY_SUFFIX


def overlap_for_retry(policy: OverlapPolicy) -> OverlapPolicy:
    """A retry is never skipped and cancels nothing: it waits its turn, unless the schedule allows overlap."""
    return "allow" if policy == "allow" else "buffer_all"


def through_queue(retry: Execution, queue: str) -> Execution:
    """Set `queue` on each url or script step that does not name a queue."""
    fields = retry.stored.value()
    for stored, step in zip(fields["steps"], retry.plan, strict=True):
        if isinstance(step, AttemptedStep):
            stored.setdefault("queue", queue)
    return replace(retry, stored=JsonText.of(fields))


def earlier_tries(execution: Execution) -> list[str]:
    """The ids of the executions that this one retries, oldest first."""
    if execution.original_id is None:
        return []
    retries = execution.id.removeprefix(execution.original_id).count(RETRY_SUFFIX)
    return [execution.original_id + RETRY_SUFFIX * count for count in range(retries)]


def parent_ids_of_children(execution: Execution) -> list[str]:
    """The ids that this execution's children may have as `parent_id`. Inherited children keep an earlier try's id."""
    has_called = any(isinstance(step, CallStep) for step in execution.plan[: len(execution.steps)])
    return [*earlier_tries(execution), execution.id] if has_called else []


def check_retryable(stopped: Execution, kept_since: int) -> None:
    if not stopped.was_stopped:
        message = f'"{stopped.id}" is {stopped.status}; only a failed, cancelled or timed-out run can be retried'
        raise Refusal("CONFLICT", message)
    if stopped.due_at is not None:
        raise Refusal("CONFLICT", f'the children of "{stopped.id}" are still being cancelled; retry in a moment')
    if any(run.children and run.started_at < kept_since for run in stopped.steps[stopped.step_index :]):
        message = "its children are older than TICKWORK_RETENTION, so a retry could repeat them; start a new run"
        raise Refusal("CONFLICT", message, reason="children_too_old")
    if stopped.id.count(RETRY_SUFFIX) >= limits.RETRIES:
        raise Refusal("CONFLICT", f"it has been retried {limits.RETRIES} times; start a new run")
