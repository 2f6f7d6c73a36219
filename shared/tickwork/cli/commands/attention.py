"""`tickwork attention` and `tickwork why`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from tickwork import wire
from tickwork.cli.common.filters import command_line
from tickwork.cli.common.options import Json, ScheduleId, connect
from tickwork.cli.common.output import progress, report, table
from tickwork.cli.common.views import waiting_for


def why(
    schedule_id: ScheduleId,
    time: Annotated[
        str | None, typer.Argument(help="In the schedule's zone unless it has an offset. By default, the latest.")
    ] = None,
    as_json: Json = False,
) -> None:
    answer = connect().why(schedule_id, at=time)
    report(answer, as_json, answer["sentence"])


def attention(as_json: Json = False) -> None:
    with progress("Looking"):
        answer = connect().attention()
    lines = [line for section in (*_failures(answer), *_lists(answer)) for line in ("", *section)]
    report(answer, as_json, *(lines[1:] or ["Nothing needs attention."]))


def _failures(answer: wire.Attention) -> Iterator[list[str]]:
    if answer["failures"] or answer["more"]:
        older = ", and there may be older ones: see `tickwork run list --unresolved`" if answer["more"] else ""
        yield [f"Unresolved runs: {answer['unresolved']}{older}"]
    for group in answer["failures"]:
        rows = [
            ("  error", group["error"]),
            ("  schedules", group["schedules"] or None),
            ("  when", f"{group['first_at']} to {group['last_at']}"),
            ("  newest", group["execution_id"]),
            ("  retry", command_line("run retry", group["filter"])),
        ]
        yield [f"{group['count']} of {group['workflow']}", *table(row for row in rows if row[1])]


def _backfill(times: wire.MissedTimes) -> str:
    return command_line(f"schedule backfill {times['schedule_id']}", {"from": times["at"], "to": times["until"]})


def _lists(answer: wire.Attention) -> Iterator[list[str]]:
    queues = [(each["name"], each["state"], f"{each['waiting']} waiting") for each in answer["queues"]]
    paused = [
        (each["schedule_id"], f"until {each['until'] or 'resumed'}", each["note"])
        for each in answer["paused_schedules"]
    ]
    reviews = [(each["execution_id"], waiting_for(each["waiting"], with_deadline=True)) for each in answer["reviews"]]
    missed = [
        (each["schedule_id"], f"{each['count']} skipped as {each['reason']}", _backfill(each))
        for each in answer["missed"]
    ]
    blocked = [
        (
            each["schedule_id"],
            f"{each['skipped']} skipped since {each['since']}",
            f"waiting for {each['blocked_by'] or 'another run of its workflow'}",
        )
        for each in answer["blocked"]
    ]
    for name, title, rows in (
        ("missed", "Missed times", missed),
        ("blocked", "Blocked schedules", blocked),
        ("queues", "Queues that are not open", queues),
        ("stale_schedules", "Stale schedules", [(each,) for each in answer["stale_schedules"]]),
        ("paused_schedules", "Paused schedules", paused),
        ("reviews", "Waiting reviews", reviews),
    ):
        more = ["There may be more."] if name in answer["more_of"] else []
        if rows or more:
            yield [title, *(f"  {line}" for line in (*table(rows), *more))]
