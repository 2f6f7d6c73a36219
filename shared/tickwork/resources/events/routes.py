from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.requests.checks import parse
from tickwork.resources.events import operations
from tickwork.resources.events.request import EventRequest
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body
from tickwork.routing.policy import Router

router = Router(tags=["events"])


@router.on("POST /v1/events", "operate", "operation", wire.EventSent, EventRequest, created=wire.EventSent)
async def send_event(engine: Engine, body: Body) -> Response:
    """Sends an event to waiting runs.

    It reaches every run that waits for this name and key, and later waits of the runs that exist. A repeated `id` gets
    200 and is ignored.
    """
    sent = await operations.send_event(engine, parse(EventRequest, body))
    return answer(sent, 201 if sent["created"] else 200)
