from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.requests.actions import StartRequest
from tickwork.model.requests.checks import Duration, lasting, parse
from tickwork.model.requests.filters import ExecutionFilters
from tickwork.model.runs.execution import Execution
from tickwork.resources.incidents.dismissing import dismiss
from tickwork.resources.incidents.request import ReleaseRequest
from tickwork.resources.runs import operations, starts
from tickwork.resources.runs.batches import parse_starts, starts_in
from tickwork.resources.runs.lists import listing
from tickwork.resources.runs.logs import POSITION, read_log
from tickwork.resources.runs.request import (
    BatchRequest,
    CallbackRequest,
    CancelRequest,
    DismissRequest,
    RetryRunRequest,
    ReviewRequest,
)
from tickwork.resources.runs.retries import retries_of, retry
from tickwork.resources.runs.reviews_and_callbacks import call_back, review
from tickwork.resources.runs.starts import Start
from tickwork.resources.runs.view import add_queue_deadlines, execution_summary, execution_view
from tickwork.resources.schedules.dependencies import refresh_missing
from tickwork.routing import inputs
from tickwork.routing.access import log_refusal
from tickwork.routing.answers import answer
from tickwork.routing.auth import authenticate
from tickwork.routing.failures import as_refusal
from tickwork.routing.inputs import Body, PageParams, Params
from tickwork.routing.policy import Router
from tickwork.routing.shapes import CalledBack
from tickwork.timing import parse_duration

router = Router(tags=["executions"])


class ExecutionParams(ExecutionFilters, PageParams):
    pass


class LogParams(Params):
    after: str | None = Field(None, pattern=POSITION, description="The `next` of an earlier answer.")


class WaitParams(Params):
    timeout: Annotated[Duration, lasting("0s", "5m")] = "30s"


@router.on(
    "POST /v1/executions",
    "operate",
    "operation",
    wire.Started | wire.BatchStarted,
    StartRequest,
    BatchRequest,
    created=wire.Started,
)
async def start_executions(engine: Engine, request: Request) -> Response:
    """Starts a run, or a batch.

    A new run gets 201, and a repeated `execution_id` gets 200. A batch has a result or an `error` for each start.
    """
    raw = await inputs.read_utf8(request, limits.BATCH_BYTES)
    if len(raw) > limits.REQUEST_BYTES:
        await inputs.reservation_of(request).take_turn()
        return answer({"results": await _start_batch(engine, request, starts_in(raw))})
    await inputs.make_room_to_parse(request, raw)
    if isinstance(body := inputs.parse_json(raw), dict) and "executions" in body:
        return answer({"results": await _start_batch(engine, request, parse(BatchRequest, body).executions)})
    started = await starts.start_one(engine, starts.parse_start(engine, body))
    return answer(started, 201 if started["created"] else 200)


async def _start_batch(engine: Engine, request: Request, requests: Iterable[Any]) -> list[dict[str, Any]]:
    parsed = await parse_starts(engine, inputs.reservation_of(request), requests)
    errors = (each["error"] for each in parsed if not isinstance(each, Start))
    if forbidden := next((each for each in errors if each["code"] == "FORBIDDEN"), None):
        log_refusal(request, Refusal("FORBIDDEN", forbidden["message"]))  # One line, however long the batch is.
    answers = iter(await starts.start_many(engine, [each for each in parsed if isinstance(each, Start)]))
    results = []
    for each in parsed:
        if isinstance(each, Start):
            started = next(answers)
            outcome = as_refusal(started).body() if isinstance(started, Exception) else started
            each = {"execution_id": each.execution_id, **outcome}
        results.append(each)
    return results


@router.on("GET /v1/executions", "read", "operation", wire.ExecutionPage)
async def list_executions(engine: Engine, params: ExecutionParams) -> Response:
    """Lists runs, newest first.

    Filters combine. The store serves the times and one other filter. The rest are checked on at most 20 times `limit`
    records, so a page may be short or empty and still have a token. `created_after` makes any search faster.
    """
    views, token = await listing.list_executions(engine, params, params.limit, params.page_token, execution_summary)
    await add_queue_deadlines(engine, views)
    await refresh_missing(engine, views)
    return answer({"executions": views, "next_page_token": token})


async def _shown(engine: Engine, execution: Execution) -> Response:
    view = await execution_view(engine, execution, (await retries_of(engine, [execution])).get(execution.id))
    await add_queue_deadlines(engine, [view])
    await refresh_missing(engine, [view])
    return answer(view)


@router.on("GET /v1/executions/{execution_id}", "read", "execution", wire.Execution)
async def get_execution(engine: Engine, execution_id: str) -> Response:
    """Returns the run."""
    return await _shown(engine, await operations.get_execution(engine, execution_id))


@router.on("GET /v1/executions/{execution_id}/logs", "read", "execution", wire.Logs)
async def get_logs(engine: Engine, execution_id: str, params: LogParams) -> Response:
    """Returns the run's log.

    A log keeps 1 MiB, from its start and its end. To get only new lines, pass the last answer's `next` as `after`.
    """
    return answer(await read_log(engine, await operations.get_execution(engine, execution_id), params.after))


@router.on("GET /v1/executions/{execution_id}/wait", "read", "execution", wire.Execution)
async def wait_for_execution(engine: Engine, request: Request, execution_id: str, params: WaitParams) -> Response:
    """Waits up to `timeout` for the end.

    `timeout` is 30s by default, and at most 5m. If the time runs out, the answer is the run as it is then.
    """
    timeout_ms = parse_duration(params.timeout)
    execution = await operations.wait_for_execution(engine, execution_id, timeout_ms)
    await authenticate(request)  # The key may have been revoked while this waited.
    return await _shown(engine, execution)


@router.on("POST /v1/executions/{execution_id}/cancel", "operate", "execution", wire.Execution, CancelRequest)
async def cancel_execution(engine: Engine, execution_id: str, body: Body) -> Response:
    """Cancels the run."""
    reason = parse(CancelRequest, body).reason
    return answer(await execution_view(engine, await operations.cancel_execution(engine, execution_id, reason)))


@router.on("POST /v1/executions/{execution_id}/review", "operate", "execution", wire.Execution, ReviewRequest)
async def review_execution(engine: Engine, execution_id: str, body: Body) -> Response:
    """Approves or rejects a review."""
    return answer(await execution_view(engine, await review(engine, execution_id, parse(ReviewRequest, body))))


@router.on(
    "POST /v1/executions/{execution_id}/retry",
    "operate",
    "execution",
    wire.Started,
    RetryRunRequest,
    created=wire.Started,
)
async def retry_execution(engine: Engine, execution_id: str, body: Body) -> Response:
    """Retries from the step that stopped.

    With `latest`, the remaining steps come from the current workflow. A repeated call gets 200.
    """
    retry_id, created = await retry(engine, execution_id, latest=parse(RetryRunRequest, body).latest)
    return answer({"execution_id": retry_id, "created": created}, 201 if created else 200)


@router.on("POST /v1/executions/{execution_id}/dismiss", "operate", "execution", wire.Execution, DismissRequest)
async def dismiss_execution(engine: Engine, execution_id: str, body: Body) -> Response:
    """Marks a failure as dealt with.

    `skip_item` also marks the run's item as handled, and needs the `write` role. The answer is 409 if the run is live
    or completed, or if the item is missing or a later run is working on it.
    """
    return await _shown(engine, await dismiss(engine, execution_id, parse(DismissRequest, body)))


@router.on("POST /v1/executions/{execution_id}/release", "operate", "execution", wire.Execution, ReleaseRequest)
async def release_execution(engine: Engine, execution_id: str, body: Body) -> Response:
    """Stops waiting for a lingering attempt.

    The run was cancelled or given up. The answer is 409 if the run is live. A repeated call changes nothing.
    """
    return await _shown(engine, await operations.release(engine, execution_id, parse(ReleaseRequest, body).note))


@router.on("POST /callbacks/{execution_id}/{token}", "anyone", "operation", CalledBack, CallbackRequest)
async def finish_step(engine: Engine, execution_id: str, token: str, body: Body) -> Response:
    """Finishes a `callback` step.

    This is the step's `callback_url`. Its holder has no API token, so the answer tells little.
    """
    execution = await call_back(engine, execution_id, token, parse(CallbackRequest, body))
    return answer({"execution_id": execution.id, "status": execution.status})
