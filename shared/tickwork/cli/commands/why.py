"""`tickwork why`."""

from typing import Annotated

import typer

from tickwork.cli.common.options import Json, ScheduleId, connect
from tickwork.cli.common.output import report


def why(
    schedule_id: ScheduleId,
    time: Annotated[
        str | None, typer.Argument(help="In the schedule's zone unless it has an offset. By default, the latest.")
    ] = None,
    as_json: Json = False,
) -> None:
    with connect() as client:
        answer = client.why(schedule_id, at=time)
    report(answer, as_json, answer["sentence"])
