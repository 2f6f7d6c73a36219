from typing import Any, NotRequired

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from tickwork import wire
from tickwork.common.reports import BATCH_PATH, Stop
from tickwork.engine.context import Engine
from tickwork.model.requests.checks import parse
from tickwork.model.requests.reports import REPORT_BYTES, ReportBatchRequest, ReportRequest, parse_report
from tickwork.resources.reports.operations import journal_page, take_report, take_reports
from tickwork.resources.reports.steps import list_steps
from tickwork.resources.runs.operations import get_execution
from tickwork.routing import inputs
from tickwork.routing.answers import answer
from tickwork.routing.inputs import PageParams, Params
from tickwork.routing.policy import Router

_POSITION = r"^[0-9]{1,9}$"

router = Router(tags=["executions"])


class Reported(TypedDict):
    stop: Stop | None
    entries: NotRequired[dict[str, dict[str, Any]]]
    hand_over: NotRequired[bool]


class ReportedBatch(TypedDict):
    answers: list[Reported | None]


class JournalPage(TypedDict):
    entries: dict[str, dict[str, Any]]
    next: str | None


class JournalParams(Params):
    after: str = Field("0", pattern=r"^[0-9]{1,9}(\.[0-9]{1,9})?$", description="The `next` of the previous page.")


class StepParams(PageParams):
    limit: int = Field(100, ge=1, le=wire.STEPS_PER_PAGE)
    page_token: str | None = Field(None, pattern=_POSITION)


@router.on("POST /reports/{execution_id}/{token}", "anyone", "operation", Reported, ReportRequest)
async def report(engine: Engine, execution_id: str, token: str, request: Request) -> Response:
    """Takes an attempt's report.

    This is the attempt's `report_url`. The answer says whether the attempt should stop.
    """
    given = parse_report(await _json_in(request))
    return answer(await take_report(engine, execution_id, token, given, request.app.state.recent_runs))


@router.on(f"POST {BATCH_PATH}", "anyone", "operation", ReportedBatch, ReportBatchRequest)
async def report_batch(engine: Engine, request: Request) -> Response:
    """Takes the reports of several attempts.

    Each report succeeds or fails separately. If its answer is null, post that report alone.
    """
    batch = parse(ReportBatchRequest, await _json_in(request))
    return answer({"answers": await take_reports(engine, batch.reports, request.app.state.recent_runs)})


async def _json_in(request: Request) -> Any:
    body = await inputs.read_utf8(request, REPORT_BYTES)
    await inputs.make_room_to_parse(request, body)
    return inputs.parse_json(body)


@router.on("GET /reports/{execution_id}/{token}", "anyone", "operation", JournalPage)
async def get_journal(engine: Engine, execution_id: str, token: str, params: JournalParams) -> Response:
    """Returns saved steps to a job.

    These are the steps that did not fit in the attempt's envelope.
    """
    return answer(await journal_page(engine, execution_id, token, params.after))


@router.on("GET /v1/executions/{execution_id}/steps", "read", "execution", wire.StepPage)
async def get_steps(engine: Engine, execution_id: str, params: StepParams) -> Response:
    """Lists a job's durable steps.

    Steps and waits are in the order in which they were first saved.
    """
    execution = await get_execution(engine, execution_id)
    return answer(await list_steps(engine, execution, int(params.page_token or 0), params.limit))
