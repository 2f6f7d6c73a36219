from contextlib import suppress
from datetime import date
from typing import Annotated, Any, cast

from fastapi import APIRouter, Query, Response
from msgspec.structs import asdict
from pydantic import Field

from tickwork import wire
from tickwork.model import limits
from tickwork.model.calendar import Calendar
from tickwork.model.errors import Refusal
from tickwork.resources.calendars import operations as calendars
from tickwork.resources.calendars.request import CalendarRequest
from tickwork.routing.answers import answer, answer_definition
from tickwork.routing.edits import TheEdit
from tickwork.routing.inputs import Conditions, PageParams, Params, SaveParams, TheEngine, takes
from tickwork.routing.shapes import WorkflowDeleted
from tickwork.rules.preconditions import etag_of
from tickwork.rules.schedules.preview import closed_days
from tickwork.timing import TimingError, format_time
from tickwork.timing.calendars.days import day_of
from tickwork.timing.instants import date_of

router = APIRouter(prefix="/v1/calendars", tags=["calendars"])


class DaysParams(Params):
    from_: date = Field(alias="from", ge=date(1970, 1, 1))
    to: date = Field(le=date(9998, 12, 31), description="Included.")


@router.get("", response_model=wire.CalendarPage)
async def list_calendars(engine: TheEngine, params: Annotated[PageParams, Query()]) -> Response:
    found, token = await calendars.list_calendars(engine, params.limit, params.page_token)
    return answer({"calendars": [_view(each, engine.now()) for each in found], "next_page_token": token})


@router.put(
    "/{name}",
    response_model=wire.Calendar,
    responses={201: {"model": wire.Calendar}},
    openapi_extra=takes(CalendarRequest),
)
async def put_calendar(
    engine: TheEngine, name: str, edit: TheEdit, precondition: Conditions, params: Annotated[SaveParams, Query()]
) -> Response:
    async def current() -> wire.Calendar:
        return _view(await calendars.get_calendar(engine, name), engine.now())

    body = await edit.body(engine, current)
    saved = await calendars.save_calendar(engine, name, body, dry_run=params.dry_run, precondition=precondition)
    view = {**_view(saved.calendar, engine.now()), "warnings": saved.warnings, **saved.moves}
    return answer_definition(view, 201 if saved.created else 200, dry_run=params.dry_run)


@router.get("/{name}", response_model=wire.Calendar)
async def get_calendar(engine: TheEngine, name: str) -> Response:
    return answer_definition(_view(await calendars.get_calendar(engine, name), engine.now()))


@router.get("/{name}/days", response_model=wire.ClosedDays)
async def get_closed_days(engine: TheEngine, name: str, params: Annotated[DaysParams, Query()]) -> Response:
    span = range(day_of(params.from_), day_of(params.to) + 1)
    if not 0 < len(span) <= limits.CALENDAR_SPAN:
        raise Refusal("INVALID_REQUEST", f'expected "from" or a later day, up to {limits.CALENDAR_SPAN:,} in all', "to")
    days = (await calendars.get_calendar(engine, name)).days
    return answer({"closed": closed_days(days, span)})


@router.delete("/{name}", response_model=WorkflowDeleted)
async def delete_calendar(engine: TheEngine, name: str, precondition: Conditions) -> Response:
    await calendars.delete_calendar(engine, name, precondition)
    return answer({"name": name, "deleted": True})


def _view(found: Any, now: int) -> wire.Calendar:
    if isinstance(found, Calendar):
        times = {"created_at": format_time(found.created_at), "updated_at": format_time(found.updated_at)}
        marks = {"old_defaults": found.old_defaults, "etag": etag_of(found)}
        view: dict[str, Any] = {"name": found.id, **asdict(found.spec), "weekend_in_use": [], **marks, **times}
        with suppress(TimingError):  # The package has dropped one of its codes, which a save of it reports.
            view["weekend_in_use"] = found.days.weekend_from(date_of(now))
        return cast(wire.Calendar, view)
    empty: dict[str, Any] = {
        "weekend": [],
        "weekend_in_use": [],
        "holidays": [],
        "closed": [],
        "open": [],
        "old_defaults": [],
        "error": str(found),
    }
    return cast(wire.Calendar, dict.fromkeys(wire.Calendar.__required_keys__) | empty | {"name": found.record.key.id})
