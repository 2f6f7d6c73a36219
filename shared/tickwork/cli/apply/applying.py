"""`tickwork apply`: check everything, then write."""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

import typer

from tickwork.cli.apply import forms, reach
from tickwork.cli.apply import report as apply_report
from tickwork.cli.apply.calls import call_each, progress
from tickwork.cli.apply.document import Document, FileFaults
from tickwork.cli.apply.foresight import foreseen_warnings
from tickwork.cli.apply.kinds import KINDS, Named, named_by_schedule, without_unsaved
from tickwork.cli.apply.manifest import check_manifest
from tickwork.cli.apply.plan import Difference, plan, usable
from tickwork.cli.common.errors import UserError
from tickwork.cli.common.options import connect
from tickwork.client import Client, TickworkError
from tickwork.model.calendar import Calendar
from tickwork.model.errors import Refusal
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.text.jsontext import dumps
from tickwork.model.text.masks import masked_field
from tickwork.rules.runs.warnings import missing_workflow_warning
from tickwork.rules.schedules.moved import moves_in_words

_INTERRUPTED = 130
_LARGEST_PAGE = 1000
_CHANGED_MEANWHILE = "someone else changed it after this command had read it. Add --dry-run to see the new diff."
_CARRIED = ("input", "description", "labels")
"""A schedule's fields that are checked here in full, and play no part in what else the server says of a new one."""


Leftovers = Callable[[Client, list[Difference]], Iterable[Difference]]
"""What else to delete or warn of, given the changes so far."""


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """The garbage collector would scan a long file's values again and again, and free none."""
    usual = gc.get_threshold()
    gc.set_threshold(2_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def run_apply(
    read: Callable[[], Document],
    prune: tuple[str, str] | None,
    leftovers: Leftovers | None = None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    changes: list[Difference] = []
    failure: BaseException | None = None
    try:
        document = read()
        with connect() as client:
            changes = plan_and_check(client, document, prune)
            changes += list(leftovers(client, changes)) if leftovers else []
            if not dry_run:
                write_all(client, changes)
    except (UserError, TickworkError, KeyboardInterrupt) as error:
        failure = error
    (apply_report.print_json if as_json else apply_report.print_text)(changes, failure, dry_run=dry_run)
    if failure:
        raise typer.Exit(_INTERRUPTED if isinstance(failure, KeyboardInterrupt) else 1)


def _to_write(changes: list[Difference]) -> list[Difference]:
    return [change for change in changes if change.action != "unchanged"]


def plan_and_check(client: Client, document: Document, prune: tuple[str, str] | None) -> list[Difference]:
    definitions = {(title, view["name"]): view for title, kind in KINDS.items() for view in kind.views(client)}
    caller = reach.caller_of(client)
    definitions |= dict.fromkeys(reach.named_beyond(caller, document.value), reach.UNSEEN)
    requests: dict[str, ScheduleRequest] = {}
    manifest = check_manifest(document, saved=definitions, requests=requests)
    schedules = {
        view["schedule_id"]: view
        for view in client.list_schedules(limit=_LARGEST_PAGE)
        if view["schedule_id"] in manifest.schedules or (prune and prune in view["labels"].items())
    }
    requests = reach.as_allowed(caller, document, requests, schedules)
    changes = list(plan(manifest, requests, definitions, schedules, prune))
    for change in changes:
        if _differs_only_by_masks(client, change):
            change.action, change.fields, change.old = "unchanged", [], change.new
    # What is damaged, and not mended by the file, is left for the dry runs to refuse.
    saved = usable(definitions) | (definitions.keys() - {(change.kind, change.name) for change in changes})
    # The server would judge a schedule by the days that its calendar has now, not by those in the file.
    edited = {
        (each.kind, each.name): each.new for each in changes if each.kind == "calendar" and each.action != "unchanged"
    }
    saved -= edited.keys()
    calendars = _calendars(known := definitions | edited)
    # The loader has reported a calendar that is missing, or what is wrong with it.
    usable_names = {None, *(name for kind, name in known if kind == "calendar")}
    work = [change for change in _to_write(changes) if (change.new or {}).get("calendar") in usable_names]
    _check_all(document, work, lambda change: _dry_run(client, change, saved, calendars))
    if document.faults:
        raise FileFaults(document.path, document.faults)
    return changes


def _differs_only_by_masks(client: Client, change: Difference) -> bool:
    """Only the server can tell. It accepts a save that changes nothing, even on the condition that none exists."""
    if change.action != "update" or masked_field(change.old) is None or {"paused", "old_defaults"} & {*change.fields}:
        return False
    put: Callable[..., Any] = KINDS[change.kind].put if change.kind in KINDS else Client.put_schedule
    fields = {field: value for field, value in (change.new or {}).items() if field != "paused"}
    try:
        put(client, change.name, dry_run=True, if_none_match="*", **fields)
    except TickworkError:  # The dry run that follows reports anything else that is wrong.
        return False
    return True


def _check_all(document: Document, changes: list[Difference], dry_run: Callable[[Difference], None]) -> None:
    """One dry run stands for all that are alike. If it finds a fault, each of the others gets its own."""
    doubted: list[list[Difference]] = []

    def ended(alike: list[Difference], error: Exception | None) -> None:
        first, *others = alike
        if error:
            _report(document, first, error)
            doubted.extend([other] for other in others)
        else:
            for other in others:
                other.warnings += first.warnings
        advance(1 if error else len(alike))

    with progress("Checking", len(changes)) as advance:
        for groups in (_alike(changes), doubted):
            call_each(groups, lambda alike: dry_run(alike[0]), ended)


def _alike(changes: list[Difference]) -> list[list[Difference]]:
    """Groups the new schedules that differ only in name and in what they carry. The largest of each comes first."""
    groups: dict[int | str, list[Difference]] = {}
    for place, change in enumerate(changes):
        key: int | str = place
        if change.new and change.action == "create" and _is_independent(change):
            key = dumps({field: value for field, value in change.new.items() if field not in _CARRIED})
        groups.setdefault(key, []).append(change)
    return [sorted(group, key=lambda change: -len(dumps(change.new).encode())) for group in groups.values()]


def _is_independent(change: Difference) -> bool:
    """Only schedules are, since definitions name each other. With `overlap_scope`, its warnings depend on others."""
    return change.kind == "schedule" and "overlap_scope" not in (change.new or {})


def _report(document: Document, change: Difference, error: Exception) -> None:
    """Raises the error if it is no fault of the file's."""
    at = f"{change.kind}s.{change.name}"
    if isinstance(error, Refusal):
        document.report(f"{at}.{error.field or ''}".removesuffix("."), error.message)
        return
    if not isinstance(error, TickworkError):
        raise error
    lacks_grant = error.code == "FORBIDDEN" and error.field
    if not lacks_grant and (error.status not in (400, 404, 413) or error.code == "BAD_ANSWER"):
        raise error
    for fault in (error.body["error"], *error.body["error"].get("others", ())):
        field = fault.get("field", "")
        document.report(f"{at}.{field}".removesuffix("."), fault["message"].removeprefix(f"{field}: "))


def _calendars(definitions: Mapping[Named, Any]) -> dict[str, Calendar]:
    """Less those that are damaged, and those that the key may use but not read."""
    found = {}
    for (kind, name), view in definitions.items():
        if kind == "calendar" and view is not None and view is not reach.UNSEEN:
            with suppress(Refusal):
                found[name] = Calendar(name, forms.read_calendar(view).stored(), 0, 0)
    return found


def _dry_run(client: Client, change: Difference, saved: Collection[Named], calendars: Mapping[str, Calendar]) -> None:
    if (new := change.new) is None:
        return
    if change.kind in KINDS:
        view = KINDS[change.kind].put(client, change.name, dry_run=True, **without_unsaved(change.kind, new, saved))
        # Each workflow that it calls is saved already or is in the file, as the manifest's check has shown.
        untrue = [missing_workflow_warning(step["call"]) for step in view.get("steps", ()) if "call" in step]
        change.warnings += [each for each in view.get("warnings", []) if each not in untrue] + moves_in_words(view)
    elif all(named in saved for named in named_by_schedule(new)):
        change.warnings += client.put_schedule(change.name, dry_run=True, **new).get("warnings", [])
    else:
        change.warnings += foreseen_warnings(client, change, calendars)


def write_all(client: Client, changes: list[Difference]) -> None:
    def beginning(change: Difference) -> None:
        change.outcome = "unknown"

    def ended(change: Difference, error: Exception | None) -> None:
        if isinstance(error, TickworkError):
            # Only a 4xx proves that nothing was written. Even that does not for a pause, which takes two calls.
            is_stale = error.code == "PRECONDITION_FAILED"
            if is_stale or (error.status and error.status < 500 and not _pauses(change)):
                change.outcome = "not_written"
            raise UserError(f"Stopped at the {change.kind} {change.name}: {_CHANGED_MEANWHILE if is_stale else error}")
        if error:
            raise error
        change.outcome = "written"
        advance(1)

    work = _to_write(changes)
    etags: dict[Named, str] = {}
    with progress("Writing", len(work)) as advance:
        for together in _stages(work):
            call_each(together, lambda change: _write(client, change, etags), ended, beginning)


def _stages(changes: list[Difference]) -> Iterator[list[Difference]]:
    """Those of one stage may be written in any order, once all earlier stages have been."""
    for (independent, _), run in groupby(changes, lambda change: (_is_independent(change), change.action == "delete")):
        stage = list(run)
        yield from [stage] if independent else ([change] for change in stage)


def _pauses(change: Difference) -> bool:
    return "paused" in (change.new or {}) and (change.action == "create" or "paused" in change.fields)


def _write(client: Client, change: Difference, etags: dict[Named, str]) -> None:
    """`etags` are of the definitions written so far, since one that is part of a circle is written twice."""
    etag = etags.get(named := (change.kind, change.name), change.etag)
    condition: dict[str, Any] = {"if_none_match": "*"} if change.action == "create" else {"if_match": etag}
    if change.new is None:
        try:
            if change.kind == "workflow":
                client.delete_workflow(change.name, keep_memory=change.keep_memory, **condition)
            else:
                client.delete_schedule(change.name, keep_memory=change.keep_memory, **condition)
        except TickworkError as error:
            if error.code != f"{change.kind.upper()}_NOT_FOUND":
                raise
    elif change.kind in KINDS:
        etags[named] = KINDS[change.kind].put(client, change.name, **condition, **change.new)["etag"]
    else:
        # None leaves the pause as it is, so a pause that an operator made since we planned survives.
        paused = True if _pauses(change) else False if "paused" in change.fields else None
        fields: forms.Form = {**change.new, "paused": paused}
        saved = client.put_schedule(change.name, dry_run=False, **condition, **fields)
        change.warnings += [each for each in saved.get("warnings", []) if each not in change.warnings]
        if paused and not (saved["pause"] and (saved["pause"]["note"] or saved["pause"]["until"])):
            client.pause(change.name, note=forms.FILE_PAUSE)
