"""`tickwork preview`."""

import time
from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common.errors import as_user_error
from tickwork.cli.common.field_flags import read_flags, with_flags
from tickwork.cli.common.options import Json, connect, given
from tickwork.cli.common.output import report, table, warn
from tickwork.model.errors import Refusal
from tickwork.model.requests.actions import PreviewRequest
from tickwork.model.requests.checks import parse
from tickwork.model.requests.described import fields_of
from tickwork.rules.schedules import preview as rules
from tickwork.timing import parse_time

FLAGS = {name: field for name, field in fields_of(PreviewRequest).items() if name not in ("cron", "jitter")}


@with_flags(FLAGS)
def preview(
    cron: Annotated[str | None, typer.Argument(help='In quotes, such as "0 9 * * 1-5".')] = None,
    after: Annotated[str | None, typer.Option(metavar="TIME", help="Look from here, not from now.")] = None,
    count: Annotated[int, typer.Option(help="How many times to show, at most 100.")] = 5,
    as_json: Json = False,
    **flags: Any,
) -> None:
    fields = given(cron=cron, after=after, count=count) | read_flags(FLAGS, flags)
    now = time.time_ns() // 1_000_000
    with as_user_error(Refusal):
        request = parse(PreviewRequest, fields)
        answer = connect().preview(**fields) if request.calendar else rules.preview(request, now)
    zone = request.timing.zone
    rows = [(zone.format_local(parse_time(each)), each, _moves(answer, each)) for each in answer["next_fire_times"]]
    report(answer, as_json, answer["description"], *table(rows))
    warn(answer["warnings"])


def _moves(answer: wire.Preview, at: str) -> str:
    days = [f"{each['from']} ({each['reason']})" for each in answer.get("moved", ()) if each["time"] == at]
    return f"moved from {', '.join(days)}" if days else ""
