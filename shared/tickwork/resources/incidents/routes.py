from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.checks import parse
from tickwork.resources.incidents import bulk, dismissing
from tickwork.resources.incidents.attention import read_attention
from tickwork.resources.incidents.request import (
    BulkCancelRequest,
    BulkDismissRequest,
    BulkPauseRequest,
    BulkResumeRequest,
    BulkRetryRequest,
    DismissEntriesRequest,
)
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body
from tickwork.routing.policy import Router

router = Router(prefix="/v1", tags=["incidents"])


@router.on("GET /attention", "read", "operation", wire.Attention, is_list=True)
async def get_attention(engine: Engine) -> Response:
    """Summarises what needs attention.

    It groups the newest 1,000 unresolved runs, found among the newest 5,000 failed, 5,000 timed-out and 1,000 cancelled
    runs. `failure_times` counts them in 30 equal spans. `reviews` has up to 20 entries and the other lists up to 100.
    `paused_groups` counts up to 10,000 schedules. `more` and `more_of` say what was cut short.
    """
    return answer(await read_attention(engine))


@router.on("POST /bulk/executions/retry", "operate", "operation", wire.Bulk, BulkRetryRequest)
async def retry_executions(engine: Engine, body: Body) -> Response:
    """Retries matching runs.

    The filter needs `created_before`, at most a minute from now, so that a repeated call does not retry its own
    retries. Pages go from new to old, and within a page the oldest run is retried first. A run is left if it was
    retried, dismissed or rejected, or if its item has been handled since.
    """
    return answer(await bulk.retry_all(engine, parse(BulkRetryRequest, body)))


@router.on("POST /bulk/executions/cancel", "operate", "operation", wire.Bulk, BulkCancelRequest)
async def cancel_executions(engine: Engine, body: Body) -> Response:
    """Cancels matching runs."""
    return answer(await bulk.cancel_all(engine, parse(BulkCancelRequest, body)))


@router.on("POST /bulk/executions/dismiss", "operate", "operation", wire.Bulk, BulkDismissRequest)
async def dismiss_executions(engine: Engine, body: Body) -> Response:
    """Dismisses matching failures."""
    return answer(await bulk.dismiss_all(engine, parse(BulkDismissRequest, body)))


@router.on("POST /schedules/{schedule_id}/dismiss", "operate", "schedule", wire.DismissedEntries, DismissEntriesRequest)
async def dismiss_entries(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Removes its entries from `attention`."""
    return answer(await dismissing.dismiss_entries(engine, schedule_id, parse(DismissEntriesRequest, body)))


@router.on("POST /bulk/schedules/pause", "operate", "operation", wire.Bulk, BulkPauseRequest)
async def pause_schedules(engine: Engine, body: Body) -> Response:
    """Pauses matching schedules.

    An existing pause stays, unless you give `replace`. The answer's `pause_id` finds the schedules that were paused.
    """
    return answer(await bulk.pause_all(engine, parse(BulkPauseRequest, body)))


@router.on("POST /bulk/schedules/resume", "operate", "operation", wire.Bulk, BulkResumeRequest)
async def resume_schedules(engine: Engine, body: Body) -> Response:
    """Resumes matching schedules."""
    return answer(await bulk.resume_all(engine, parse(BulkResumeRequest, body)))
