"""YAML for the page, which has no library for it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from starlette.responses import Response

from tickwork import wire
from tickwork.model.requests.actions import ConvertRequest
from tickwork.model.requests.checks import parse
from tickwork.routing.answers import answer
from tickwork.routing.inputs import Body
from tickwork.routing.policy import Router

router = Router(prefix="/v1", tags=["workflows"])

# The library is pure Python, and takes seconds over the largest text. A thread keeps the event loop going meanwhile.
# There is only one, since each further thread would take its turns at the interpreter from the loop.
_THREAD = ThreadPoolExecutor(1, "tickwork-convert")


@router.on("POST /convert", "read", "operation", wire.Converted, ConvertRequest, takes_masks=True)
async def convert_yaml(body: Body) -> Response:
    """Converts between YAML and JSON.

    Numbers keep their text, and comments are lost. The value need not be a workflow.
    """
    return answer(await asyncio.wrap_future(_THREAD.submit(_convert, parse(ConvertRequest, body))))


def _convert(request: ConvertRequest) -> wire.Converted:
    from tickwork.model.yamltext.converting import convert  # Loading the library would slow every cold start.

    return convert(request)
