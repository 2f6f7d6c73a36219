"""The commands that need the server's code, Pydantic or YAML.

Those take most of a second to import. So each command imports them only when it runs, and the others start quickly.
"""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tickwork import wire
from tickwork.cli.common.errors import as_user_error
from tickwork.cli.common.filters import several
from tickwork.cli.common.options import Json, connect, given, read_label
from tickwork.cli.common.output import note, report, table
from tickwork.cli.common.spec_flags import FLAGS
from tickwork.cli.jobs.reference import reference_in
from tickwork.model.errors import Refusal
from tickwork.timing import parse_time

_SOURCE = "YAML or JSON with workflows, schedules, queues and calendars; or jobs in Python, such as app:jobs."


def dev(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE|MODULE:JOBS]", help=_SOURCE)] = None,
    store: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this store, not dev's own. TICKWORK_STORE is ignored.")
    ] = None,
    emulator: Annotated[bool, typer.Option("--emulator", help="Use the Firestore emulator, not SQLite.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
) -> None:
    """Run Tickwork on this machine: on loopback, with no token and no set-up."""
    from tickwork.cli.serve import run_dev

    run_dev(file and (reference_in(file) or file), port, store, emulator=emulator)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="PORT", min=0, max=65535, help="0 takes any free port.")] = 8080,
    no_tick: Annotated[bool, typer.Option("--no-tick", help="Fire schedules only on POST /v1/tick.")] = False,
) -> None:
    """Run the API, the tick and the steps in one process. Needs TICKWORK_STORE and TICKWORK_API_TOKEN."""
    from tickwork.cli.serve import run_serve

    run_serve(host, port, ticks=not no_tick)


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE|MODULE:JOBS", help=_SOURCE)],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file and show the diff; write nothing.")
    ] = False,
    prune: Annotated[
        str | None,
        typer.Option(metavar="KEY=VALUE", help="Delete the schedules with this label that the file does not list."),
    ] = None,
    url: Annotated[
        str | None, typer.Option(metavar="BASE", help="Where your app serves the jobs. Tickwork is at TICKWORK_URL.")
    ] = None,
    prune_jobs: Annotated[
        bool, typer.Option("--prune-jobs", help="Delete the jobs at --url that have left the code.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before moving saved jobs to --url.")] = False,
    as_json: Json = False,
) -> None:
    """Make the server's workflows, schedules and the rest match a file. A file with any error changes nothing."""
    from tickwork.cli.apply.applying import run_apply
    from tickwork.cli.apply.document import Document

    label = None
    if prune is not None and (label := read_label(prune)) is None:
        raise typer.BadParameter("expected a label as KEY=VALUE, such as source=git", param_hint="--prune")
    if reference := reference_in(file):
        from tickwork.cli.jobs.applying import apply_jobs

        apply_jobs(reference, url, label, prune_jobs=prune_jobs, yes=yes, dry_run=dry_run, as_json=as_json)
    elif url is not None or prune_jobs:
        raise typer.BadParameter("--url and --prune-jobs go with jobs in Python, such as app:jobs, and not with a file")
    else:
        run_apply(partial(Document, file), label, dry_run=dry_run, as_json=as_json)


def export(
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only schedules with this label, and all that they need."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not YAML.")] = False,
) -> None:
    """Print the server's workflows, schedules, queues and calendars as a file for `tickwork apply`."""
    from tickwork.cli.export import run_export

    run_export(label or [], as_json=as_json)


def import_jobs(
    source: Annotated[str, typer.Argument(help="cloud-scheduler, vercel, app-engine, crontab or ics.")],
    file: Annotated[Path, typer.Argument(help="The source's own file, or - for standard input.")],
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Completes relative addresses.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of a crontab's machine, as an IANA name.")] = None,
    name: Annotated[str | None, typer.Option(help="The name of the calendar.")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Pause each schedule, while the source still runs.")] = False,
    user_column: Annotated[
        bool | None,
        typer.Option("--user-column/--no-user-column", help="Whether a crontab names a user before each command."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not YAML.")] = False,
) -> None:
    """Print another scheduler's jobs as a file for `tickwork apply`. Exits with 3 if any is left out."""
    from tickwork.cli.importing.command import run_import
    from tickwork.cli.importing.result import Options

    base_url, timezone, name = (each and each.strip() for each in (base_url, timezone, name))
    run_import(source, file, Options(base_url, timezone, name, paused, user_column=user_column), as_json=as_json)


def dump(
    file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")],
    move: Annotated[
        bool, typer.Option("--move", help="Mark the store as moved, so that no server runs its schedules again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write all that TICKWORK_STORE holds to a file, for `tickwork restore`. Stop Tickwork first."""
    from tickwork.cli.dumps import STREAM, run_dump

    if as_json and file == STREAM:
        raise typer.BadParameter("the dump itself goes to standard output; name a file", param_hint="--json")
    run_dump(file, move=move, as_json=as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="Made by `tickwork dump`, or - for standard input.")],
    as_json: Json = False,
) -> None:
    """Fill TICKWORK_STORE, which must be empty, from a dump. If it is interrupted, run it again."""
    from tickwork.cli.dumps import run_restore

    run_restore(file, as_json=as_json)


def reopen(as_json: Json = False) -> None:
    """Remove the mark that `tickwork dump --move` left on TICKWORK_STORE, so that servers can use it again."""
    from tickwork.cli.dumps import run_reopen

    run_reopen(as_json=as_json)


def preview(
    cron: Annotated[str | None, typer.Argument(help='In quotes, such as "0 9 * * 1-5".')] = None,
    timezone: Annotated[str | None, typer.Option(help="An IANA name. UTC by default.")] = None,
    interval: Annotated[str | None, typer.Option(metavar="DURATION", help="Instead of a cron.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Instead of a cron.")] = None,
    rrule: Annotated[str | None, typer.Option(metavar="RULE", help=FLAGS["rrule"][2])] = None,
    calendar: Annotated[str | None, typer.Option(metavar="NAME", help=FLAGS["calendar"][2])] = None,
    roll: Annotated[str | None, typer.Option(metavar="WAY", help=FLAGS["roll"][2])] = None,
    business_days: Annotated[list[str] | None, typer.Option(metavar="N[,N]", help=FLAGS["business_days"][2])] = None,
    start_at: Annotated[str | None, typer.Option(metavar="TIME", help="No time before this.")] = None,
    end_at: Annotated[str | None, typer.Option(metavar="TIME", help="No time after this.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="DATE[/DATE]", help="Local dates to leave out.")] = None,
    after: Annotated[str | None, typer.Option(metavar="TIME", help="Look from here, not from now.")] = None,
    count: Annotated[int, typer.Option(help="How many times to show, at most 100.")] = 5,
    as_json: Json = False,
) -> None:
    """Say what a timing means and when it would fire. Needs a server only for --calendar."""
    from tickwork.model.requests.actions import PreviewRequest
    from tickwork.model.requests.checks import parse
    from tickwork.rules.schedules import preview as rules

    fields = given(cron=cron, interval=interval, at=at, rrule=rrule, timezone=timezone, exclude=exclude)
    fields |= given(calendar=calendar, roll=roll, business_days=several(business_days))
    fields |= given(start_at=start_at, end_at=end_at, after=after, count=count)
    with as_user_error(Refusal):
        request = parse(PreviewRequest, fields)
        if request.calendar:
            with connect() as client:
                answer = client.preview(**fields)
        else:
            answer = rules.preview(request, time.time_ns() // 1_000_000)
    zone = request.timing.zone
    rows = [(zone.format_local(parse_time(each)), each, _moves(answer, each)) for each in answer["next_fire_times"]]
    report(answer, as_json, answer["description"], *table(rows))
    note(*(f"Warning: {warning}" for warning in answer["warnings"]))


def _moves(answer: wire.Preview, at: str) -> str:
    days = [f"{each['from']} ({each['reason']})" for each in answer.get("moved", ()) if each["time"] == at]
    return f"moved from {', '.join(days)}" if days else ""
