from pydantic import Field
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.actions import PauseRequest, PreviewRequest, ResumeRequest
from tickwork.model.requests.checks import Time, Word, parse
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.schedules.schedule import Edit
from tickwork.resources.calendars.operations import holiday_codes, preview_with_calendar
from tickwork.resources.definition_routes import answer_saved
from tickwork.resources.history.operations import actors_of
from tickwork.resources.schedules import listing, operations
from tickwork.resources.schedules.operations import RESOURCE
from tickwork.resources.schedules.request import ScheduleFilters
from tickwork.resources.schedules.timeline import read_timeline
from tickwork.resources.schedules.view import entry_view, schedule_views
from tickwork.resources.schedules.why import why
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body, PageParams, Params, SaveParams
from tickwork.routing.policy import Router
from tickwork.routing.shapes import ScheduleDeleted
from tickwork.rules.preconditions import Precondition
from tickwork.timing import parse_time

router = Router(prefix="/v1", tags=["schedules"])


class ScheduleDeleteParams(Params):
    keep_memory: bool = Field(False, description="Leave its memory for the next schedule with this id and workflow.")


class ScheduleParams(ScheduleFilters, PageParams):
    pass


class TimelineParams(PageParams):
    until: Time | None = Field(None, description="Leave out entries that begin later than this.")


class WhyParams(Params):
    at: Word | None = Field(None, description="In the schedule's zone unless it has an offset. By default, the latest.")


@router.on("POST /schedules", "write", "operation", wire.Schedule, ScheduleRequest, status=201)
async def create_schedule(engine: Engine, body: Body, params: SaveParams) -> Response:
    """Creates a schedule."""
    saved = await operations.create_schedule(engine, body, dry_run=params.dry_run)
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.on("GET /schedules", "read", "operation", wire.SchedulePage)
async def list_schedules(engine: Engine, params: ScheduleParams) -> Response:
    """Lists schedules by id."""
    found, token = await listing.list_schedules(engine, params, params.limit, params.page_token)
    return answer({"schedules": await schedule_views(engine, found), "next_page_token": token})


@router.on("GET /schedules/{schedule_id}", "read", "schedule", wire.Schedule)
async def get_schedule(engine: Engine, schedule_id: str) -> Response:
    """Returns the schedule."""
    return answer(await RESOURCE.view(engine, await operations.get_even_if_damaged(engine, schedule_id)))


@router.on("PUT /schedules/{schedule_id}", "write", "new", wire.Schedule, ScheduleRequest, created=wire.Schedule)
async def put_schedule(
    engine: Engine, schedule_id: str, body: Body, precondition: Precondition, params: SaveParams
) -> Response:
    """Creates or replaces the schedule."""
    saved = await operations.put_schedule(engine, schedule_id, body, dry_run=params.dry_run, precondition=precondition)
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.on("PATCH /schedules/{schedule_id}", "write", "schedule", wire.Schedule, ScheduleRequest)
async def patch_schedule(
    engine: Engine, schedule_id: str, body: Body, precondition: Precondition, params: SaveParams
) -> Response:
    """Changes the given fields."""
    saved = await operations.patch_schedule(
        engine, schedule_id, body, dry_run=params.dry_run, precondition=precondition
    )
    return await answer_saved(engine, RESOURCE, saved, dry_run=params.dry_run)


@router.on("DELETE /schedules/{schedule_id}", "write", "schedule", ScheduleDeleted)
async def delete_schedule(
    engine: Engine, schedule_id: str, precondition: Precondition, params: ScheduleDeleteParams
) -> Response:
    """Deletes it and its memory.

    With `keep_memory`, the memory stays.
    """
    await operations.delete_schedule(engine, schedule_id, precondition, keep_memory=params.keep_memory)
    return answer({"schedule_id": schedule_id, "deleted": True})


@router.on("POST /schedules/{schedule_id}/pause", "operate", "schedule", wire.Schedule, PauseRequest)
async def pause_schedule(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Pauses the schedule.

    The answer is 409 if it already has another pause, unless you give `replace`.
    """
    return answer(
        await RESOURCE.view(engine, await operations.pause_schedule(engine, schedule_id, parse(PauseRequest, body)))
    )


@router.on("POST /schedules/{schedule_id}/resume", "operate", "schedule", wire.Schedule, ResumeRequest)
async def resume_schedule(engine: Engine, schedule_id: str, body: Body) -> Response:
    """Resumes the schedule."""
    discard = parse(ResumeRequest, body).discard_deliveries
    schedule = await operations.resume_schedule(engine, schedule_id, discard_deliveries=discard)
    return answer(await RESOURCE.view(engine, schedule))


@router.on("GET /schedules/{schedule_id}/timeline", "read", "schedule", wire.TimelinePage)
async def get_timeline(engine: Engine, schedule_id: str, params: TimelineParams) -> Response:
    """Lists runs, skips and changes."""
    until = parse_time(params.until) if params.until else None
    entries, token = await read_timeline(engine, schedule_id, params.limit, params.page_token, until)
    actors = iter(await actors_of(engine, schedule_id, [each for each in entries if isinstance(each, Edit)]))
    views = [entry_view(entry, next(actors) if isinstance(entry, Edit) else None) for entry in entries]
    return answer({"entries": views, "next_page_token": token})


@router.on("GET /schedules/{schedule_id}/why", "read", "schedule", wire.Why)
async def get_why(engine: Engine, schedule_id: str, params: WhyParams) -> Response:
    """Explains what happened at a time.

    `at` is `02:00` (today) or `2027-01-04 02:00` in the schedule's zone, or a time with an offset. By default it is the
    schedule's latest time. `reason` is the `outcome`, or a more exact one: `retried`, `backfilled`, `still_paused`,
    `max_runs_reached`, `before_start`, `after_end`, `excluded` or `no_record`. `params` has the details, such as a
    run's `status` and `error`, or a skip's `skip_reason` and `blocked_by`.
    """
    return answer(await why(engine, schedule_id, params.at))


@router.on("POST /preview", "read", "operation", wire.Preview, PreviewRequest)
async def preview_timing(engine: Engine, body: Body) -> Response:
    """Lists a timing's next times."""
    return answer(await preview_with_calendar(engine, parse(PreviewRequest, body)))


@router.on("GET /holidays", "read", "operation", wire.HolidayCodes)
async def list_holidays() -> Response:
    """Lists holiday codes."""
    return answer({"holidays": await holiday_codes()})
