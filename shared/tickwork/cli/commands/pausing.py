"""`tickwork schedule pause` and `tickwork schedule resume`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common import bulk
from tickwork.cli.common import filters as by
from tickwork.cli.common.errors import Exit, UserError, code_of, message_of
from tickwork.cli.common.options import DryRun, Json, ScheduleIds, Yes, connect, given
from tickwork.cli.common.output import fail, note, progress, report, say
from tickwork.cli.common.views import when_next
from tickwork.client import Client, TickworkError


@by.schedule_filters
def pause(
    ids: ScheduleIds = None,
    note: Annotated[str | None, typer.Option(help="Why, for whoever finds it paused.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Resume by itself then.")] = None,
    keep_existing: Annotated[
        bool, typer.Option("--keep-existing", help="Leave a pause as it is. Filters other than --label always do.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Pause schedules, by id or by filters. Paused time is not caught up."""
    filters = _checked(ids, by.read_filters(flags))
    label, others = flags["label"], filters.keys() - {"label"}
    client = connect()

    def ends_of(schedule_id: str | None) -> str | None:
        return None if until is None else by.time_flag("--until", until, client, schedule_id)

    def pause_one(schedule_id: str) -> tuple[wire.Schedule, str]:
        if keep_existing and (view := client.get_schedule(schedule_id))["paused"]:
            return view, f"Left {schedule_id}, which is paused already."
        try:
            ends = ends_of(schedule_id)
        except UserError as error:  # The time may be valid in another schedule's zone, so only this one fails.
            raise TickworkError("INVALID_REQUEST", str(error)) from None
        return client.pause(schedule_id, note=note, until=ends), f"Paused {schedule_id}."

    if others or (label and keep_existing):
        options = given(note=note, until=ends_of(None))
        call = partial(client.pause_many, filters, **options)
        again = by.command_line("schedule pause --keep-existing", filters | options)
        bulk.carry_out(bulk.PAUSE, call, again, dry_run=dry_run, ask=bool(others) and not yes, as_json=as_json)
        return
    chosen = _chosen_ids(client, ids, label)
    if dry_run:
        _preview(bulk.PAUSE, client, chosen, lambda view: keep_existing and view["paused"], as_json)
    else:
        _act_on_each(chosen, "paused", pause_one, as_json)


@by.schedule_filters
def resume(
    ids: ScheduleIds = None, dry_run: DryRun = False, yes: Yes = False, as_json: Json = False, **flags: Any
) -> None:
    """Resume schedules, by id or by filters. With --pause-note, other people's pauses stay."""
    filters = _checked(ids, by.read_filters(flags))
    label, others = flags["label"], filters.keys() - {"label"}
    client = connect()
    if others:
        filters = {"state": "paused"} | filters
        call, again = partial(client.resume_many, filters), by.command_line("schedule resume", filters)
        bulk.carry_out(bulk.RESUME, call, again, dry_run=dry_run, ask=not yes, as_json=as_json)
    elif dry_run:
        _preview(bulk.RESUME, client, _chosen_ids(client, ids, label), lambda view: not view["paused"], as_json)
    else:
        chosen = _chosen_ids(client, ids, label)
        _act_on_each(chosen, "resumed", lambda each: (client.resume(each), f"Resumed {each}."), as_json)


def _checked(ids: list[str] | None, filters: dict[str, Any]) -> dict[str, Any]:
    if bool(ids) == bool(filters):
        raise typer.BadParameter("give either ids or filters, such as --label KEY=VALUE")
    by.refuse_blanks(filters)
    return filters


def _chosen_ids(client: Client, ids: list[str] | None, labels: list[str] | None) -> list[str]:
    if not (chosen := ids or [each["schedule_id"] for each in client.list_schedules(label=labels)]):
        raise UserError(f"No schedule has the label {' and '.join(labels or ())}.")
    return chosen


def _preview(
    action: bulk.Action, client: Client, ids: list[str], stays: Callable[[wire.Schedule], bool], as_json: bool
) -> None:
    plan: wire.Bulk = {"done": [], "left": [], "next_page_token": None}
    with progress("Counting schedules"):
        for view in map(client.get_schedule, ids):
            if stays(view):
                plan["left"].append(_left_as_it_is(view))
            else:
                plan["done"].append(view["schedule_id"])
    bulk.conclude(action, plan, dry_run=True, as_json=as_json)


def _left_as_it_is(view: wire.Schedule) -> wire.Left:
    if pause := view["pause"]:
        ends = f"until {pause['until']}" if pause["until"] else "with no end"
        reason = f"it is paused already, {ends}"
        return {"id": view["schedule_id"], "reason": reason, "already": True, "until": pause["until"]}
    return {"id": view["schedule_id"], "reason": "it is not paused", "already": True}


def _act_on_each(ids: list[str], done: str, act: Callable[[str], tuple[wire.Schedule, str]], as_json: bool) -> None:
    """`act` returns the schedule, and a sentence on what happened to it."""
    results: list[Any] = []
    failures: list[Exit] = []
    for place, schedule_id in enumerate(ids, 1):
        try:
            with progress(f"{place} of {len(ids)}: {schedule_id}"):
                view, outcome = act(schedule_id)
        except TickworkError as error:
            failures.append(code_of(error))
            results.append({"schedule_id": schedule_id, "error": {"code": error.code, "message": error.message}})
            note(f"{schedule_id} failed: {message_of(error)}")
        else:
            results.append(view)
            if not as_json:
                say(f"{outcome} {when_next(view)}")
    report(results, as_json)
    if failures:
        fail(max(failures), f"{len(ids) - len(failures)} of {len(ids)} {done}.")
