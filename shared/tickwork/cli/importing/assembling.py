"""Names what a source found, and keeps only what `apply` would accept."""

from typing import NamedTuple

from tickwork.cli.importing.names import calendar_name, job_names, schedule_names, slug
from tickwork.cli.importing.result import Form, Found, Job, Note, Options
from tickwork.cli.importing.secrets import with_secrets
from tickwork.model.errors import Refusal
from tickwork.resources.batches.forms import read_calendar, read_schedule
from tickwork.resources.workflows.request import parse_workflow

_RENAMED = 'it is {name}, as others share "{plain}"; if you applied it under another name, delete that or both run'


class Imported(NamedTuple):
    file: dict[str, dict[str, Form]]
    notes: list[Note]
    secrets: dict[str, str]


def assemble(found: Found, options: Options) -> Imported:
    file: dict[str, dict[str, Form]] = {"calendars": {}, "workflows": {}, "schedules": {}}
    notes = list(found.notes)
    secrets: dict[str, str] = {}
    for title, form in found.calendars:
        try:
            read_calendar(form)
            file["calendars"][options.name or calendar_name(title, options.file_stem)] = form
        except Refusal as refusal:
            notes.append(Note("", "left out", _reason(refusal)))
    for name, written in zip(job_names(found.jobs), found.jobs, strict=True):
        job = with_secrets(written, name, taken=secrets)
        try:
            parse_workflow(job.workflow)
            file["schedules"] |= _schedules(job, name, paused=options.paused)
        except Refusal as refusal:
            notes.append(Note(job.place, "left out", _reason(refusal)))
            continue
        file["workflows"][name] = job.workflow
        notes += [Note(job.place, "changed", change) for change in job.changes]
        if name != (plain := slug(job.title)):
            notes.append(Note(job.place, "note", _RENAMED.format(name=name, plain=plain)))
        if options.paused and any(form.get("paused") for form in job.schedules):
            notes.append(
                Note(job.place, "note", "the source does not run it either, so do not resume it with the rest")
            )
        secrets |= job.secrets
    return Imported({title: section for title, section in file.items() if section}, notes, secrets)


def _schedules(job: Job, name: str, *, paused: bool) -> dict[str, Form]:
    forms = [{"workflow": name} | form | ({"paused": True} if paused else {}) for form in job.schedules]
    for form in forms:
        read_schedule(form)
    return dict(zip(schedule_names(name, len(forms)), forms, strict=False))


def _reason(refusal: Refusal) -> str:
    return f"{refusal.field}: {refusal.message}" if refusal.field else refusal.message
