from fastapi import Response

from tickwork import wire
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
from tickwork.routing.inputs import Body, TheEngine
from tickwork.routing.policy import Router

router = Router(prefix="/v1", tags=["incidents"])


@router.on("GET /attention", "read", "operation", wire.Attention, is_list=True)
async def get_attention(engine: TheEngine) -> Response:
    return answer(await read_attention(engine))


@router.on("POST /bulk/executions/retry", "operate", "operation", wire.Bulk, BulkRetryRequest)
async def retry_executions(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.retry_all(engine, parse(BulkRetryRequest, body)))


@router.on("POST /bulk/executions/cancel", "operate", "operation", wire.Bulk, BulkCancelRequest)
async def cancel_executions(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.cancel_all(engine, parse(BulkCancelRequest, body)))


@router.on("POST /bulk/executions/dismiss", "operate", "operation", wire.Bulk, BulkDismissRequest)
async def dismiss_executions(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.dismiss_all(engine, parse(BulkDismissRequest, body)))


@router.on("POST /schedules/{schedule_id}/dismiss", "operate", "schedule", wire.DismissedEntries, DismissEntriesRequest)
async def dismiss_entries(engine: TheEngine, schedule_id: str, body: Body) -> Response:
    return answer(await dismissing.dismiss_entries(engine, schedule_id, parse(DismissEntriesRequest, body)))


@router.on("POST /bulk/schedules/pause", "operate", "operation", wire.Bulk, BulkPauseRequest)
async def pause_schedules(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.pause_all(engine, parse(BulkPauseRequest, body)))


@router.on("POST /bulk/schedules/resume", "operate", "operation", wire.Bulk, BulkResumeRequest)
async def resume_schedules(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.resume_all(engine, parse(BulkResumeRequest, body)))
