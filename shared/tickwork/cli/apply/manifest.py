"""The file of calendars, queues, workflows and schedules, checked whole so that a fault in it changes nothing."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tickwork.cli.apply.document import Document, FileFaults
from tickwork.cli.apply.forms import read_calendar
from tickwork.cli.apply.kinds import KINDS, Named
from tickwork.model.config.settings import Settings
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import parse, require_id
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.text.jsontext import shown
from tickwork.model.text.masks import refuse_masked
from tickwork.model.workflow import CallStep
from tickwork.resources.queues.request import QueueRequest
from tickwork.resources.workflows.request import parse_workflow
from tickwork.rules.deployable import check_deployable
from tickwork.rules.schedules.editing import checked_request


class Manifest(NamedTuple):
    """The body of each PUT, by name. Write one with `jsontext.dumps`, which keeps its numbers as they are."""

    workflows: dict[str, Any]
    schedules: dict[str, Any]
    queues: dict[str, Any]
    calendars: dict[str, Any]


Known = Mapping[str, Collection[str]]
"""The names that the file may use, by kind."""


def load_manifest(path: Path, *, saved: Collection[Named] = (), settings: Settings | None = None) -> Manifest:
    """The file may name what is `saved` without defining it. With `settings`, its workflows must suit those."""
    document = Document(path)
    manifest = check_manifest(document, saved=saved, settings=settings)
    if document.faults:
        raise FileFaults(path, document.faults)
    return manifest


def check_manifest(
    document: Document,
    *,
    saved: Collection[Named],
    settings: Settings | None = None,
    requests: dict[str, ScheduleRequest] | None = None,
) -> Manifest:
    """Leaves what is wrong in the document's `faults`, so that the caller can add to them.

    Leaves the schedules that can be read in `requests`, so that the caller need not read them again.
    """
    manifest = _sections(document)
    known = {kind: set(getattr(manifest, f"{kind}s")) for kind in KINDS}
    for kind, name in saved:
        known[kind].add(name)
    with _reporting(document, ""):
        refuse_masked(manifest._asdict())
    for name, data in manifest.calendars.items():
        _check_calendar(document, name, data)
    for name, data in manifest.queues.items():
        _check_queue(document, name, data, known)
    for name, data in manifest.workflows.items():
        _check_workflow(document, name, data, known, settings)
    for name, data in manifest.schedules.items():
        if (request := _check_schedule(document, name, data, known)) and requests is not None:
            requests[name] = request
    return manifest


@contextmanager
def _reporting(document: Document, at: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        for each in (refusal, *refusal.others):
            document.report(".".join(filter(None, (at, each.field))), each.message)


def _nearest(name: str, known: Collection[str]) -> str | None:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f'did you mean "{close[0]}"?' if close else None


def _sections(document: Document) -> Manifest:
    manifest = Manifest({}, {}, {}, {})
    if not isinstance(document.value, dict):
        document.report("", f'got {shown(document.value)}; expected "workflows:" or "schedules:" at the top')
        return manifest
    for key, section in document.value.items():
        if key not in Manifest._fields:
            if not key.startswith("x-"):
                titles = ", ".join(map(shown, Manifest._fields))
                hint = f'expected {titles}, or a key that starts with "x-" to hold anchors'
                document.report(key, f"unknown top-level key; {_nearest(key, Manifest._fields) or hint}")
        elif isinstance(section, dict):
            getattr(manifest, key).update(section)
        elif section is not None:
            document.report(key, f'got {shown(section)}; expected each under its name, as in "nightly: {{...}}"')
    return manifest


def _check_named(document: Document, field: str, kind: str, name: str, known: Known) -> None:
    if name not in known[kind] and not document.has_too_many_faults:
        hint = _nearest(name, known[kind]) or f'define it under "{kind}s:"'
        document.report(field, f"there is no {kind} {shown(name)}; {hint}")


def _check_calendar(document: Document, name: str, data: Any) -> None:
    at = f"calendars.{name}"
    with _reporting(document, at):
        require_id(name, "INVALID_CALENDAR", "")
    with _reporting(document, at):
        read_calendar(data)


def _check_queue(document: Document, name: str, data: Any, known: Known) -> None:
    at = f"queues.{name}"
    with _reporting(document, at):
        require_id(name, "INVALID_QUEUE", "")
    with _reporting(document, at):
        if notify := parse(QueueRequest, data).notify:
            _check_named(document, f"{at}.notify", "workflow", notify, known)


def _check_workflow(document: Document, name: str, data: Any, known: Known, settings: Settings | None) -> None:
    at = f"workflows.{name}"
    with _reporting(document, at):
        require_id(name, "INVALID_WORKFLOW", "")
    with _reporting(document, at):
        definition = parse_workflow(data).definition
        for place, step in enumerate(definition.steps):
            step_at = f"{at}.steps[{place}]" if "steps" in data else at
            if isinstance(step, CallStep):
                _check_named(document, f"{step_at}.call", "workflow", step.call, known)
            if notify := getattr(step, "notify", None):
                _check_named(document, f"{step_at}.notify", "workflow", notify, known)
            if queue := getattr(step, "queue", None):
                _check_named(document, f"{step_at}.queue", "queue", queue, known)
        if settings:
            check_deployable(definition, settings, at_top="steps" not in data)


def _check_schedule(document: Document, name: str, data: Any, known: Known) -> ScheduleRequest | None:
    at = f"schedules.{name}"
    with _reporting(document, at):
        require_id(name, "INVALID_SCHEDULE", "")
    with _reporting(document, at):
        request = parse(ScheduleRequest, data)
        if request.schedule_id not in (None, name):
            document.report(f"{at}.schedule_id", f"the id is {shown(name)}, the name above; leave this out")
        for field, workflow in (("workflow", request.workflow), ("notify", request.notify)):
            if workflow:
                _check_named(document, f"{at}.{field}", "workflow", workflow, known)
        if request.calendar:
            _check_named(document, f"{at}.calendar", "calendar", request.calendar, known)
        return checked_request(request)
    return None
