from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.actions import PauseRequest, PreviewRequest
from tickwork.model.requests.checks import Time, Word, parse
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.schedule import Edit
from tickwork.resources.calendars.operations import preview_with_calendar
from tickwork.resources.definition_routes import answer_saved
from tickwork.resources.history.operations import actors_of
from tickwork.resources.schedules import listing, operations
from tickwork.resources.schedules.operations import RESOURCE, Found
from tickwork.resources.schedules.request import ScheduleFilters
from tickwork.resources.schedules.timeline import read_timeline
from tickwork.resources.schedules.view import entry_view, schedule_views
from tickwork.resources.schedules.why import why
from tickwork.routing.answers import answer, answer_definition
from tickwork.routing.inputs import Body, Conditions, PageParams, Params, SaveParams, TheEngine, takes
from tickwork.routing.policy import Policy
from tickwork.routing.shapes import ScheduleDeleted
from tickwork.timing import parse_time

router = APIRouter(prefix="/v1", tags=["schedules"])


class ScheduleDeleteParams(Params):
    keep_memory: bool = Field(False, description="Leave its memory for the next schedule with this id and workflow.")


class ScheduleParams(ScheduleFilters, PageParams):
    pass


class TimelineParams(PageParams):
    until: Time | None = Field(None, description="Leave out entries that begin later than this.")


class WhyParams(Params):
    at: Word | None = Field(None, description="In the schedule's zone unless it has an offset. By default, the latest.")


async def _shown(engine: Engine, schedule: Found) -> Response:
    return answer_definition(await RESOURCE.view(engine, schedule))


@router.post("/schedules", status_code=201, response_model=wire.Schedule, openapi_extra=takes(ScheduleRequest))
@Policy("write", "operation")
async def create_schedule(engine: TheEngine, body: Body, params: Annotated[SaveParams, Query()]) -> Response:
    saved = await operations.create_schedule(engine, body, dry_run=params.dry_run)
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.get("/schedules", response_model=wire.SchedulePage)
@Policy("read", "operation")
async def list_schedules(engine: TheEngine, params: Annotated[ScheduleParams, Query()]) -> Response:
    found, token = await listing.list_schedules(engine, params, params.limit, params.page_token)
    return answer({"schedules": await schedule_views(engine, found), "next_page_token": token})


@router.get("/schedules/{schedule_id}", response_model=wire.Schedule)
@Policy("read", "schedule")
async def get_schedule(engine: TheEngine, schedule_id: str) -> Response:
    return await _shown(engine, await operations.get_even_if_damaged(engine, schedule_id))


@router.put(
    "/schedules/{schedule_id}",
    response_model=wire.Schedule,
    responses={201: {"model": wire.Schedule}},
    openapi_extra=takes(ScheduleRequest),
)
@Policy("write", "new")
async def put_schedule(
    engine: TheEngine, schedule_id: str, body: Body, precondition: Conditions, params: Annotated[SaveParams, Query()]
) -> Response:
    saved = await operations.put_schedule(engine, schedule_id, body, dry_run=params.dry_run, precondition=precondition)
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.patch("/schedules/{schedule_id}", response_model=wire.Schedule, openapi_extra=takes(ScheduleRequest, part=True))
@Policy("write", "schedule")
async def patch_schedule(
    engine: TheEngine, schedule_id: str, body: Body, precondition: Conditions, params: Annotated[SaveParams, Query()]
) -> Response:
    saved = await operations.patch_schedule(
        engine, schedule_id, body, dry_run=params.dry_run, precondition=precondition
    )
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.delete("/schedules/{schedule_id}", response_model=ScheduleDeleted)
@Policy("write", "schedule")
async def delete_schedule(
    engine: TheEngine, schedule_id: str, precondition: Conditions, params: Annotated[ScheduleDeleteParams, Query()]
) -> Response:
    await operations.delete_schedule(engine, schedule_id, precondition, keep_memory=params.keep_memory)
    return answer({"schedule_id": schedule_id, "deleted": True})


@router.post("/schedules/{schedule_id}/pause", response_model=wire.Schedule, openapi_extra=takes(PauseRequest))
@Policy("operate", "schedule")
async def pause_schedule(engine: TheEngine, schedule_id: str, body: Body) -> Response:
    return await _shown(engine, await operations.pause_schedule(engine, schedule_id, parse(PauseRequest, body)))


@router.post("/schedules/{schedule_id}/resume", response_model=wire.Schedule)
@Policy("operate", "schedule")
async def resume_schedule(engine: TheEngine, schedule_id: str) -> Response:
    return await _shown(engine, await operations.resume_schedule(engine, schedule_id))


@router.get("/schedules/{schedule_id}/timeline", response_model=wire.TimelinePage)
@Policy("read", "schedule")
async def get_timeline(engine: TheEngine, schedule_id: str, params: Annotated[TimelineParams, Query()]) -> Response:
    until = parse_time(params.until) if params.until else None
    entries, token = await read_timeline(engine, schedule_id, params.limit, params.page_token, until)
    actors = iter(await actors_of(engine, schedule_id, [each for each in entries if isinstance(each, Edit)]))
    views = [entry_view(entry, next(actors) if isinstance(entry, Edit) else None) for entry in entries]
    return answer({"entries": views, "next_page_token": token})


@router.get("/schedules/{schedule_id}/why", response_model=wire.Why)
@Policy("read", "schedule")
async def get_why(engine: TheEngine, schedule_id: str, params: Annotated[WhyParams, Query()]) -> Response:
    return answer(await why(engine, schedule_id, params.at))


@router.post("/preview", response_model=wire.Preview, openapi_extra=takes(PreviewRequest))
@Policy("read", "operation")
async def preview_timing(engine: TheEngine, body: Body) -> Response:
    return answer(await preview_with_calendar(engine, parse(PreviewRequest, body)))
