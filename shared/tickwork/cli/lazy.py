"""The commands that need the server's code, Pydantic or YAML.

Those take most of a second to import. So each command imports them only when it runs, and the others start quickly.
"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tickwork.cli.common.options import Json, read_label
from tickwork.cli.jobs.reference import reference_in

_SOURCE = "YAML or JSON with workflows, schedules, queues and calendars; or jobs in Python, such as app:jobs."


def dev(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE|MODULE:JOBS]", help=_SOURCE)] = None,
    store: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this store, not dev's own. TICKWORK_STORE is ignored.")
    ] = None,
    emulator: Annotated[bool, typer.Option("--emulator", help="Use the Firestore emulator, not SQLite.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
) -> None:
    from tickwork.cli.serve import run_dev

    run_dev(file and (reference_in(file) or file), port, store, emulator=emulator)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="PORT", min=0, max=65535, help="0 takes any free port.")] = 8080,
    no_tick: Annotated[bool, typer.Option("--no-tick", help="Fire schedules only on POST /v1/tick.")] = False,
) -> None:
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
    from tickwork.cli.importing.command import run_import
    from tickwork.cli.importing.result import Options

    base_url, timezone, name = (each and each.strip() for each in (base_url, timezone, name))
    run_import(source, file, Options(base_url, timezone, name, paused, user_column=user_column), as_json=as_json)
