"""`tickwork apply`: check everything, then write."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

import typer

from tickwork.cli.apply import report as apply_report
from tickwork.cli.apply.batches import body_of, split
from tickwork.cli.apply.combining import Combined
from tickwork.cli.apply.document import Document
from tickwork.cli.apply.plan import FILE_PAUSE, Difference, Outcome, plan, pruned
from tickwork.cli.common.errors import Exit, UserError
from tickwork.cli.common.options import connect
from tickwork.cli.common.output import progress_bars
from tickwork.client import Client, TickworkError
from tickwork.resources.batches.request import Entry, Named, outline_entries

_CHANGED_MEANWHILE = "someone else changed it after this command had read it. Add --dry-run to see the new diff."

Leftovers = Callable[[Client, list[Difference]], Iterable[Difference]]
"""What else to delete or warn of, given the changes so far."""


@contextmanager
def _with_little_garbage_collection() -> Iterator[None]:
    """The garbage collector would scan a long file's values again and again, and free none."""
    usual = gc.get_threshold()
    gc.set_threshold(2_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_with_little_garbage_collection()
def run_apply(
    read: Callable[[], list[Document]],
    prune: tuple[str, str] | None,
    leftovers: Leftovers | None = None,
    *,
    dry_run: bool,
    as_json: bool,
    full_diff: bool,
) -> None:
    changes: list[Difference] = []
    failure: BaseException | None = None
    try:
        document = Combined(read())
        entries = outline_entries(document.sections)
        client = connect()
        changes = plan(client, document, entries)
        changes += list(pruned(client, prune, entries)) if prune else []
        changes += list(leftovers(client, changes)) if leftovers else []
        if not dry_run:
            write_all(client, entries, changes)
    except (UserError, TickworkError, KeyboardInterrupt) as error:
        failure = error
    if as_json:
        apply_report.print_json(changes, failure, dry_run=dry_run)
    else:
        apply_report.print_text(changes, failure, dry_run=dry_run, full_diff=full_diff)
    if failure:
        raise typer.Exit(Exit.INTERRUPTED if isinstance(failure, KeyboardInterrupt) else Exit.REFUSED)


def write_all(client: Client, entries: Mapping[Named, Entry], changes: list[Difference]) -> None:
    """Sets each change's `outcome`, and raises UserError at the first failure."""
    saves: dict[Named, list[Difference]] = {}  # A definition that is part of a cycle has two changes.
    for change in changes:
        if change.action in ("create", "update"):
            saves.setdefault(change.named, []).append(change)
    deletes = [change for change in changes if change.action == "delete"]
    updated = {named for named, each in saves.items() if each[0].etag}  # A damaged one has none, and counts as new.
    # As within a request: an updated workflow may call a new one, and schedules come last.
    in_order = sorted(saves, key=lambda named: (named[0] == "schedule", named[0] != "schedule" and named in updated))
    with progress_bars() as add_bar:
        advance = add_bar("Writing", len(saves) + len(deletes))
        for batch in split({named: entries[named] for named in in_order}, repeat=False, saved=updated):
            _save(client, batch, saves)
            advance(len(batch))
        for change in _dependents_first(deletes):  # One at a time, so that nothing is deleted after a refusal.
            _delete(client, change)
            advance(1)


def _dependents_first(deletes: list[Difference]) -> Iterator[Difference]:
    """A definition cannot be deleted while another names it."""
    schedules = {change.name: change for change in deletes if change.kind == "schedule"}
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(schedules, ()))
    for change in schedules.values():
        for name in schedules.keys() & (change.old or {}).get("depends_on", ()):
            order.add(name, change.name)
    yield from (schedules[name] for name in order.static_order())
    yield from (change for change in deletes if change.kind != "schedule")


def _save(client: Client, batch: Mapping[Named, Entry], saves: Mapping[Named, list[Difference]]) -> None:
    planned = {entry.path: saves[named][0] for named, entry in batch.items()}
    body: dict[str, Any] = body_of(batch, saves) | {
        "if_match": {path: change.etag for path, change in planned.items() if change.etag},
        "if_none_match": {path: "*" for path, change in planned.items() if change.action == "create"},
    }
    for change in planned.values():
        # The ETag does not cover a pause, so `paused` would undo a pause or a resume that the diff did not show.
        if change.kind == "schedule" and change.action == "update" and "paused" not in change.fields:
            body["schedules"][change.name] = body["schedules"][change.name] | {"paused": None}
    changes = [change for named in batch for change in saves[named]]
    _mark(changes, "unknown")
    try:
        _record(client.save_definitions(pause_note=FILE_PAUSE, **body), saves)
    except TickworkError as error:
        if _is_refusal(error) or "changes" in error.body:
            _mark(changes, "not_written")
        _record(error.body.get("changes", ()), saves)
        # Names may hold dots, so the longest path wins.
        path = max((path for path in planned if f"{error.field}.".startswith(f"{path}.")), key=len, default=None)
        raise _stopped_at(planned[path] if path else changes[0], error) from None


def _record(answers: Iterable[Any], saves: Mapping[Named, list[Difference]]) -> None:
    for answer in answers:
        changes = saves[answer["kind"], answer["name"]]
        if answer["action"] == "unchanged":  # The request was retried, and its first try had saved this.
            _mark(changes, "written")
            continue
        change = changes[0 if answer["action"] == "create" else -1]
        change.outcome = answer["outcome"]
        if change.outcome == "written":  # So is the first save of a cycle, perhaps by an earlier try.
            changes[0].outcome = "written"
        change.warnings += [each for each in answer["warnings"] if each not in change.warnings]


def _delete(client: Client, change: Difference) -> None:
    delete = client.delete_workflow if change.kind == "workflow" else client.delete_schedule
    change.outcome = "unknown"
    try:
        delete(change.name, keep_memory=change.keep_memory, if_match=change.etag)
    except TickworkError as error:
        if error.code != f"{change.kind.upper()}_NOT_FOUND":
            change.outcome = "not_written" if _is_refusal(error) else "unknown"
            raise _stopped_at(change, error) from None
    change.outcome = "written"


def _mark(changes: list[Difference], outcome: Outcome) -> None:
    for change in changes:
        change.outcome = outcome


def _is_refusal(error: TickworkError) -> bool:
    """Only a 4xx proves that nothing was written."""
    return error.status is not None and error.status < 500


def _stopped_at(change: Difference, error: TickworkError) -> UserError:
    cause = _CHANGED_MEANWHILE if error.code == "PRECONDITION_FAILED" else error
    return UserError(f"Stopped at the {change.kind} {change.name}: {cause}")
