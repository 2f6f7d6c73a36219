from functools import partial

from fastapi import APIRouter, Response

from tickwork import wire
from tickwork.model.requests.checks import parse
from tickwork.resources.incidents import bulk
from tickwork.resources.incidents.attention import read_attention
from tickwork.resources.incidents.request import (
    BulkCancelRequest,
    BulkPauseRequest,
    BulkResumeRequest,
    BulkRetryRequest,
)
from tickwork.resources.incidents.view import attention_view
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, TheEngine, takes
from tickwork.routing.policy import Policy

router = APIRouter(prefix="/v1", tags=["incidents"])
post = partial(router.post, response_model=wire.Bulk)


@router.get("/attention", response_model=wire.Attention)
@Policy("read", "operation", is_list=True)
async def get_attention(engine: TheEngine) -> Response:
    return answer(await attention_view(engine, await read_attention(engine)))


@post("/bulk/executions/retry", openapi_extra=takes(BulkRetryRequest))
@Policy("operate", "operation")
async def retry_executions(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.retry_all(engine, parse(BulkRetryRequest, body)))


@post("/bulk/executions/cancel", openapi_extra=takes(BulkCancelRequest))
@Policy("operate", "operation")
async def cancel_executions(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.cancel_all(engine, parse(BulkCancelRequest, body)))


@post("/bulk/schedules/pause", openapi_extra=takes(BulkPauseRequest))
@Policy("operate", "operation")
async def pause_schedules(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.pause_all(engine, parse(BulkPauseRequest, body)))


@post("/bulk/schedules/resume", openapi_extra=takes(BulkResumeRequest))
@Policy("operate", "operation")
async def resume_schedules(engine: TheEngine, body: Body) -> Response:
    return answer(await bulk.resume_all(engine, parse(BulkResumeRequest, body)))
