"""`tickwork schedule`."""

from itertools import islice
from operator import itemgetter
from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.commands import attention, pausing
from tickwork.cli.common import filters as by
from tickwork.cli.common.errors import Exit, UserError
from tickwork.cli.common.field_flags import read_flags, with_flags
from tickwork.cli.common.options import Input, Json, ScheduleId, Wait, Yes, connect, given, read_json
from tickwork.cli.common.output import confirm, details, fail, note, progress, report, report_list, warn
from tickwork.cli.common.views import follow, schedule_row, show_schedule, when_next
from tickwork.client.transport import repeat_on_conflict
from tickwork.model.requests.described import fields_of
from tickwork.model.requests.schedule import ScheduleRequest

app = typer.Typer()

Overlap = Annotated[str | None, typer.Option(help="skip, allow, cancel_previous, buffer_one or buffer_all.")]

FLAGS = {name: field for name, field in fields_of(ScheduleRequest).items() if name not in ("schedule_id", "paused")}

_NOT_STARTED = {
    "overlap": "another run is live; give --overlap allow or --overlap buffer_all to run regardless",
    "buffer_full": "the schedule has no room for another waiting run",
    "exists": "that time has a run already",
}


@app.command()
@with_flags(FLAGS)
def create(
    schedule_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default, from the workflow.")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Create it paused.")] = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Create a schedule. It needs --workflow, and one of --cron, --rrule, --interval and --at."""
    fields = given(schedule_id=schedule_id, paused=paused or None) | read_flags(FLAGS, flags)
    _report_saved("Created", connect().create_schedule(**fields), as_json)


@app.command()
@with_flags(FLAGS)
def update(
    schedule_id: ScheduleId,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Restore a default, or drop labels.KEY. Repeatable.")
    ] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Change the fields that you name, and leave the rest."""
    dropped = {name.removeprefix("labels.") for name in unset or () if name.startswith("labels.")}
    restored = [name for name in unset or () if not name.startswith("labels.")]
    fields = read_flags(FLAGS, flags, restored)
    if not fields and not dropped:
        raise UserError("Nothing to change. Give a flag such as --cron, or --unset FIELD.")

    client = connect()

    def save() -> wire.Schedule:
        if not fields.get("labels", dropped):
            return client.update_schedule(schedule_id, **fields)
        # The API replaces all labels at once.
        view = client.get_schedule(schedule_id)
        labels = {key: value for key, value in view["labels"].items() if key not in dropped} | fields.get("labels", {})
        return client.update_schedule(schedule_id, if_match=view["etag"], **fields | {"labels": labels})

    _report_saved("Updated", repeat_on_conflict(save), as_json)


def _report_saved(verb: str, saved: wire.Schedule, as_json: bool) -> None:
    report(saved, as_json, f"{verb} {saved['schedule_id']}: {saved['timing_description']}", when_next(saved))
    warn(saved.get("warnings", ()))


@app.command("list")
@by.schedule_filters
def list_schedules(as_json: Json = False, **flags: Any) -> None:
    """List schedules, by id."""
    views = connect().list_schedules(**by.read_filters(flags))
    report_list("schedules", views, as_json, ("ID", "WORKFLOW", "STATE", "TIMING", "NEXT", "LAST"), schedule_row)


@app.command()
def get(
    schedule_id: ScheduleId,
    limit: Annotated[int, typer.Option(min=0, help="How many entries of the timeline to show.")] = 10,
    as_json: Json = False,
) -> None:
    """Show a schedule and its recent timeline."""
    client = connect()
    view = client.get_schedule(schedule_id)
    # A damaged schedule has a view, which reports the damage, but no timeline.
    entries = list(islice(client.timeline(schedule_id), limit)) if view["created_at"] else []
    show_schedule(view, FLAGS, entries, as_json)


app.command()(pausing.pause)
app.command()(pausing.resume)
app.command()(attention.dismiss)


@app.command()
def trigger(
    schedule_id: ScheduleId,
    input_: Input = None,
    overlap: Overlap = None,
    scheduled_at: Annotated[str | None, typer.Option(metavar="TIME", help="Run this past time of its own.")] = None,
    idempotency_key: Annotated[str | None, typer.Option(help="A repeat with this key gives the same run.")] = None,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Run a schedule now, paused or not. Fails if the run is skipped."""
    fields = given(input=read_json(input_, "--input"), overlap=overlap)
    client = connect()
    if scheduled_at is not None:
        fields["scheduled_at"] = by.time_flag("--scheduled-at", scheduled_at, client, schedule_id)
    answer = client.trigger(schedule_id, idempotency_key=idempotency_key, **fields)
    if reason := answer.get("skipped"):
        report(answer, as_json)
        fail(Exit.UNSUCCESSFUL, f"Skipped: {_NOT_STARTED.get(reason, reason)}.")
    if wait:
        follow(client, answer["execution_id"], as_json)
    else:
        report(answer, as_json, answer["execution_id"])


@app.command()
def backfill(
    schedule_id: ScheduleId,
    from_: Annotated[str, typer.Option("--from", metavar="TIME", help="The start of the range, included.")],
    to: Annotated[str, typer.Option(metavar="TIME", help="Its end, included.")],
    overlap: Overlap = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would start.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Also run times too old to know if they ran.")] = False,
    as_json: Json = False,
) -> None:
    """Run the past times in a range that have no run, by default one after another."""
    client = connect()
    with progress(f"Backfilling {schedule_id}"):
        from_, to = by.time_flag("--from", from_, client, schedule_id), by.time_flag("--to", to, client, schedule_id)
        answer = client.backfill(schedule_id, from_, to, **given(overlap=overlap, dry_run=dry_run, force=force))
    created, existing = answer["created"], answer["existing"]
    summary = f"{'Would start' if dry_run else 'Started'} {len(created)}; {len(existing)} had a run already."
    report(answer, as_json, *created, summary)
    if skipped := answer.get("skipped"):
        fail(Exit.UNSUCCESSFUL, *(f"Skipped by the overlap policy: {each}" for each in skipped))


@app.command()
def hook(
    schedule_id: ScheduleId,
    rotate: Annotated[bool, typer.Option("--rotate", help="Replace the secret. The old one stops working.")] = False,
    overlap_for: Annotated[
        str | None, typer.Option(metavar="DURATION", help="With --rotate: how long the old secret stays valid.")
    ] = None,
    change: Annotated[bool, typer.Option("--update", help="Change the settings, and keep the secret.")] = False,
    only: Annotated[
        str | None, typer.Option(metavar="JSON|@FILE", help="What a payload must match to start a run. {} keeps all.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Remove the webhook.")] = False,
    overlap: Overlap = None,
    in_url: Annotated[bool | None, typer.Option(help="Accept the secret as ?token=, which shows in logs.")] = None,
    secret_file: Annotated[
        typer.FileText | None,
        typer.Option(
            encoding="utf-8", errors="replace", help="Holds a secret that the sender issued. - is standard input."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a webhook that triggers the schedule, change it, rotate its secret, or revoke it."""
    settings = given(overlap=overlap, in_url=in_url, only=read_json(only, "--only"))
    secret = secret_file and _secret_in(secret_file)
    options = settings | given(rotate=rotate or None, overlap_for=overlap_for, secret=secret)
    if change and (not settings or options != settings):
        raise typer.BadParameter("--update needs --only, --overlap or --in-url, and goes with no other option")
    if revoke and options:
        raise typer.BadParameter("--revoke goes with no other option")
    client = connect()
    if revoke:
        client.delete_hook(schedule_id)
        report({"schedule_id": schedule_id, "deleted": True}, as_json, f"Revoked the webhook of {schedule_id}.")
    elif change:
        report(client.update_hook(schedule_id, **settings), as_json, f"Updated the webhook of {schedule_id}.")
    elif secret_file:
        address = {"url": client.create_hook(schedule_id, **options)["url"]}
        report(address, as_json, *details(address))
    else:
        made = client.create_hook(schedule_id, **options)
        report(made, as_json, *details(made))
        note("Keep the secret now: it is not shown again.")


@app.command()
def deliveries(schedule_id: ScheduleId, as_json: Json = False) -> None:
    """List the webhook's recent deliveries, and what became of each."""
    header = ("TIME", "SENDER", "EVENT", "OUTCOME", "RUN")
    row = itemgetter("at", "sender", "event", "outcome", "execution_id")
    report_list("deliveries", connect().deliveries(schedule_id), as_json, header, row)


def _secret_in(file: typer.FileText) -> str:
    return str(typer.prompt("The sender's secret", hide_input=True, err=True)) if file.isatty() else file.read(4096)


@app.command()
def delete(
    schedule_id: ScheduleId,
    keep_memory: Annotated[
        bool, typer.Option("--keep-memory", help="Leave its memory for the next schedule with this id and workflow.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a schedule. Running runs finish, and buffered ones are cancelled."""
    client = connect()
    if not yes:
        confirm(f"Delete the schedule {client.get_schedule(schedule_id)['schedule_id']}?")
    client.delete_schedule(schedule_id, keep_memory=keep_memory)
    report({"schedule_id": schedule_id, "deleted": True}, as_json, f"Deleted {schedule_id}.")
