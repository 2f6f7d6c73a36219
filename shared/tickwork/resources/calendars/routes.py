from datetime import date

from pydantic import Field
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.resources.calendars.operations import RESOURCE
from tickwork.resources.definition_routes import definition_router
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Params
from tickwork.rules.schedules.preview import closed_days
from tickwork.timing.calendars.days import day_of

router = definition_router(RESOURCE, wire.Calendar, wire.CalendarPage)


class DaysParams(Params):
    from_: date = Field(alias="from", ge=date(1970, 1, 1))
    to: date = Field(le=date(9998, 12, 31), description="Included.")


@router.on("GET /{name}/days", "read", "calendar", wire.ClosedDays)
async def get_closed_days(engine: Engine, name: str, params: DaysParams) -> Response:
    """Lists closed days, with reasons.

    `from` and `to` are dates, both included, up to 3,660 days apart. A reason is a holiday's name, `Weekend` or
    `Closed`.
    """
    span = range(day_of(params.from_), day_of(params.to) + 1)
    if not 0 < len(span) <= limits.CALENDAR_SPAN:
        raise Refusal("INVALID_REQUEST", f'expected "from" or a later day, up to {limits.CALENDAR_SPAN:,} in all', "to")
    days = (await RESOURCE.get(engine, name)).days
    return answer({"closed": closed_days(days, span)})
