from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from tickwork.resources.status.metrics import read_gauges
from tickwork.routing.inputs import TheEngine

router = APIRouter(tags=["operating"])


# Left out of the OpenAPI document, whose answers and errors are all JSON.
@router.get("/metrics", include_in_schema=False)
async def get_metrics(engine: TheEngine) -> Response:
    from tickwork.telemetry.prometheus import CONTENT_TYPE, as_text

    gauges = await read_gauges(engine)
    return PlainTextResponse(as_text(gauges | engine.telemetry.tally.read()), media_type=CONTENT_TYPE)
