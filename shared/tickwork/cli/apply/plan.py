"""What applying a file would change."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from tickwork import wire
from tickwork.cli.apply import forms
from tickwork.cli.apply.forms import Form
from tickwork.cli.apply.kinds import KINDS, Named, saves_in_order
from tickwork.cli.apply.manifest import Manifest
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import is_id
from tickwork.model.requests.schedule import ScheduleRequest


@dataclass
class Difference:
    kind: str
    name: str
    action: Literal["create", "update", "delete", "unchanged"]
    old: Form | None = None
    new: Form | None = None
    fields: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    outcome: Literal["written", "not_written", "unknown"] = "not_written"
    etag: str | None = None
    """Of the definition that `old` shows. The write is refused if that has changed since."""
    keep_memory: bool = False
    """For a workflow or schedule that is deleted."""


def usable(definitions: Mapping[Named, Any]) -> set[Named]:
    return {named for named, view in definitions.items() if "error" not in view}


def plan(
    manifest: Manifest,
    requests: Mapping[str, ScheduleRequest],
    definitions: Mapping[Named, Any],
    schedules: Mapping[str, wire.Schedule],
    prune: tuple[str, str] | None,
) -> Iterator[Difference]:
    """In the order of writing. Entries with faults are left out, since the loader has reported those."""
    written: dict[Named, Form] = {}
    for named, form in saves_in_order(manifest._asdict(), usable(definitions)):
        view = written.get(named, definitions.get(named))
        yield _against(view, _definition(*named, form, view))
        written[named] = form
    for name in filter(is_id, requests):
        yield _against(schedules.get(name), _schedule(name, requests[name], schedules.get(name)))
    for name, view in schedules.items():
        if prune and prune in view["labels"].items() and name not in manifest.schedules:
            change = Difference("schedule", name, "delete", etag=view["etag"])
            with suppress(Refusal):
                change.old = forms.schedule_form(forms.read_schedule(view), paused=view["paused"])
            yield change


def _against(view: Mapping[str, Any] | None, change: Difference) -> Difference:
    """One that relies on an old default is saved even if the file spells that value out, which clears the mark."""
    if view is not None:
        change.etag = view.get("etag")
        if marked := view.get("old_defaults"):
            change.action, change.old = "update", (change.old or {}) | {"old_defaults": marked}
            change.fields.append("old_defaults")
    return change


def _definition(title: str, name: str, form: Form, view: Mapping[str, Any] | None) -> Difference:
    kind, change = KINDS[title], Difference(title, name, "create" if view is None else "update", new=form)
    if view is not None:
        with suppress(Refusal):  # A damaged one is replaced.
            old = kind.read(view)
            change.old, change.fields = kind.form(old), kind.changes(old, kind.read(form))
            change.action = "update" if change.fields else "unchanged"
    return change


def _schedule(name: str, new: ScheduleRequest, view: wire.Schedule | None) -> Difference:
    if view is None:
        return Difference("schedule", name, "create", new=forms.schedule_form(new, paused=bool(new.paused)))
    by_operator = view["paused"] and not forms.paused_by_file(view)
    paused = view["paused"] if by_operator or new.paused is None else new.paused
    change = Difference("schedule", name, "update", new=forms.schedule_form(new, paused=paused))
    if paused == view["paused"] and forms.shows_exactly(view, new):
        change.action, change.old = "unchanged", change.new
    else:
        with suppress(Refusal):  # A damaged one is replaced.
            old = forms.read_schedule(view)
            change.old = forms.schedule_form(old, paused=view["paused"])
            change.fields = forms.schedule_changes(old, new)
            if not change.fields and paused == view["paused"]:
                change.action = "unchanged"
    if paused != view["paused"]:
        change.fields.append("paused")
    if by_operator and new.paused is False:
        change.warnings.append(f"It stays paused, as no file paused it. To resume: tickwork schedule resume {name}")
    elif new.paused and view["pause"] and (until := view["pause"]["until"]):
        change.warnings.append(f"An operator's pause ends at {until}. It will run from then until the next apply.")
    return change
