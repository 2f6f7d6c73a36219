"""`tickwork history` and `tickwork rollback`."""

from itertools import islice
from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common import filters as by
from tickwork.cli.common.options import Json, connect, given
from tickwork.cli.common.output import note, report, report_list, say, warn


def history(
    kind: Annotated[str | None, typer.Argument(help="schedule, workflow, queue, calendar, execution or key.")] = None,
    name: Annotated[str | None, typer.Argument(help="Its name or id.")] = None,
    actor: Annotated[str | None, typer.Option(metavar="KEY", help="Only what this key did.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DURATION", help="Only those of the last 1h, say.")] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Show how each definition changed.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many to show; 0 for all.")] = 50,
    as_json: Json = False,
) -> None:
    filters = given(kind=kind, name=name, actor=actor)
    client = connect()
    if since is not None:
        filters["after"] = by.time_ago(since, lambda: by.server_now(client))
    entries = client.list_history(**filters)
    shown = islice(entries, limit or None)
    if diff and not as_json:
        _show_diffs(list(shown))
    else:
        report_list("changes", shown, as_json, ("ENTRY", "TIME", "ACTOR", "ACTION", "KIND", "NAME", "NOTE"), _row)
    if next(entries, None):
        note(f"These are the newest {limit}. Give --limit 0 for all.")


def _row(entry: wire.HistoryEntry) -> tuple[Any, ...]:
    return entry["entry_id"], entry["at"], entry["actor"], entry["action"], entry["kind"], entry["name"], entry["note"]


def _show_diffs(entries: list[wire.HistoryEntry]) -> None:
    from tickwork.cli.common.diffs import diff_lines  # The YAML writer is slow to import.

    for entry in entries:
        what = f"{entry['actor']} {entry['action']} {entry['kind']} {entry['name']}"
        say("  ".join(filter(None, (entry["entry_id"], entry["at"], what, entry["note"]))))
        say(*(f"  {line}" for line in diff_lines(entry["before"], entry["after"])))
    if not entries:
        say("No changes.")


def rollback(
    entry: Annotated[str, typer.Argument(help="An edit or a delete, as `tickwork history` lists it.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and save nothing.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite what has taken a deleted one's name.")] = False,
    as_json: Json = False,
) -> None:
    done = connect().rollback(entry.strip(), dry_run=dry_run, if_match="*" if replace else None)
    what = f"{done['kind']} {done['name']}"
    if dry_run:
        from tickwork.cli.common.diffs import diff_lines  # The YAML writer is slow to import.

        changes = (f"  {line}" for line in diff_lines(done["before"], done["after"]))
        report(done, as_json, f"Would {'create' if done['created'] else 'replace'} the {what}.", *changes)
    else:
        report(done, as_json, f"The {what} is as it was before {entry.strip()}.")
    warn(done["warnings"])
