"""The file that `tickwork export` prints. It is written as it is read, so its size does not matter."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any, TypeVar

import simplejson
import typer

from tickwork.cli.apply.plan import FILE_PAUSE
from tickwork.cli.commands.health import read_status
from tickwork.cli.common import output
from tickwork.cli.common.errors import UserError
from tickwork.cli.common.options import connect
from tickwork.client import Client
from tickwork.model.errors import Refusal
from tickwork.model.keys import API_TOKEN, TOKEN_PREFIX, Caller
from tickwork.model.references import Reference, references
from tickwork.model.text.masks import masked_field
from tickwork.model.yamltext.writing import to_yaml
from tickwork.resources.batches import forms
from tickwork.resources.batches.request import Named
from tickwork.resources.kinds import KINDS, SCHEDULE

Read = TypeVar("Read")
Entries = Iterator[tuple[str, forms.Form]]

_KINDS = [kind.name for kind in KINDS.values() if kind is not SCHEDULE]
_BATCH = 100
"""Entries turned into text at once. Setting up the YAML writer costs more than writing one entry."""


def run_export(
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only schedules with this label, and all that they need."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not YAML.")] = False,
) -> None:
    labels = label or []
    # Warnings wait until the end, since on a terminal they would land in the middle of a line.
    with connect() as client, SpooledTemporaryFile(2**20, "w+") as warnings:
        needed = _needed(client, labels) if labels else None
        exported: set[Named] = set()
        caller = _caller_of(client)
        sections = {f"{kind}s": _definitions(client, caller, kind, needed, exported, warnings) for kind in _KINDS}
        sections["schedules"] = _schedules(client, caller, labels, exported, warnings)
        masked: list[str] = []
        sections = {title: _noting_masks(entries, masked, warnings) for title, entries in sections.items()}
        try:
            _print_unfinished_until_done((_json_pieces if as_json else _yaml_pieces)(sections.items()))
        except BrokenPipeError:  # The reader has had enough, as `head` does.
            raise
        except BaseException:
            output.note("", "The export is incomplete, so do not use its output.")
            raise
        warnings.seek(0)
        shutil.copyfileobj(warnings, sys.stderr)
    if masked:
        count = "1 definition has" if len(masked) == 1 else f"{len(masked):,} definitions have"
        raise UserError(f"The export is not whole: {count} masked values. Fill them in, or apply will refuse the file.")


def _caller_of(client: Client) -> Caller:
    """Asking costs the server a write, so it is done only for a key. Other tokens reach every name."""
    if not os.environ.get("TICKWORK_API_TOKEN", "").strip().startswith(TOKEN_PREFIX):
        return API_TOKEN
    found = read_status(client)["caller"]
    return Caller(found["name"], found["role"], tuple(found["prefixes"]), tuple(found["grants"]))


def _views(client: Client, kind: str) -> Iterator[Mapping[str, Any]]:
    yield from getattr(client, f"list_{KINDS[kind].plural}")()


def _needed(client: Client, labels: list[str]) -> set[Named]:
    """What the schedules with these labels refer to, directly or through other definitions."""
    waiting = {each[:2] for view in client.list_schedules(label=labels) for each in references(view)}
    names: dict[Named, set[Named]] = {
        (kind, view["name"]): {each[:2] for each in references(view)}
        for kind in _KINDS
        for view in _views(client, kind)
    }
    needed = set()
    while waiting:
        needed.add(named := waiting.pop())
        waiting |= names.get(named, set()) - needed
    return needed


def _definitions(
    client: Client,
    caller: Caller,
    title: str,
    needed: Collection[Named] | None,
    exported: set[Named],
    warnings: IO[str],
) -> Entries:
    kind, needs = forms.FORMATS[title], {}
    for view in _views(client, title):
        if needed is None or (title, view["name"]) in needed:
            exported.add((title, name := view["name"]))
            yield name, kind.form(_read(kind.read, view, f"{title} {name}"))
            if view.get("pause"):
                warnings.write(f"Warning: the {title} {name} is paused here. A file holds no such pause.\n")
            if title == "workflow":
                needs[name] = [each for each in references(view) if each.must_exist]
    for name, named in needs.items():  # Only now, since a review may notify a workflow that is listed after its own.
        _warn_of_missing(caller, name, named, exported, warnings)


def _schedules(
    client: Client, caller: Caller, labels: list[str], exported: Collection[Named], warnings: IO[str]
) -> Entries:
    for view in client.list_schedules(label=labels):
        name, pause = view["schedule_id"], view["pause"]
        paused = pause is not None and (pause["note"], pause["until"]) == (FILE_PAUSE, None)
        yield name, forms.schedule_form(_read(forms.read_schedule, view, f"schedule {name}"), paused=paused)
        if view["paused"] and not paused:
            warnings.write(f"Warning: {name} is paused here, but not in the file. On another server it runs.\n")
        _warn_of_missing(caller, name, references(view), exported, warnings)


def _noting_masks(entries: Entries, masked: list[str], warnings: IO[str]) -> Entries:
    for name, form in entries:
        if (field := masked_field(form)) is not None:
            masked.append(name)
            warnings.write(f"Warning: {name} has a masked value in {field}.\n")
        yield name, form


def _warn_of_missing(
    caller: Caller, name: str, needs: Iterable[Reference], exported: Collection[Named], warnings: IO[str]
) -> None:
    """Something can be missing if it was saved after the export had printed its section."""
    for kind, late in dict.fromkeys(each[:2] for each in needs if each[:2] not in exported):
        why = "Export again." if caller.reaches(late) else "This key cannot read it."
        warnings.write(f"Warning: {name} needs the {kind} {late}, which is not in the file. {why}\n")


def _batches(entries: Entries) -> Iterator[dict[str, forms.Form]]:
    while batch := dict(islice(entries, _BATCH)):
        yield batch


def _yaml_pieces(sections: Iterable[tuple[str, Entries]]) -> Iterator[str]:
    for title, entries in sections:
        batches = _batches(entries)
        yield to_yaml({title: next(batches, {})})
        for batch in batches:
            yield to_yaml({title: batch}).removeprefix(f"{title}:\n")


def _json_pieces(sections: Iterable[tuple[str, Entries]]) -> Iterator[str]:
    before = "{\n"
    for title, entries in sections:
        opening, closing = f'  "{title}": {{', "}"
        yield before + opening
        for place, batch in enumerate(_batches(entries)):
            closing = "\n  }"
            text = _to_json({title: batch}).removeprefix(f"{{\n{opening}").removesuffix(f"{closing}\n}}\n")
            yield f",{text}" if place else text
        before = f"{closing},\n"
    yield f"{closing}\n}}\n"


def _print_unfinished_until_done(pieces: Iterable[str]) -> None:
    """Half an export must not parse, or `apply --prune` would delete the schedules of the other half.

    So each write but the last stops just before the colon of a key. That holds even if the process is killed.
    """
    held = ""
    for piece in pieces:
        key, colon, rest = piece.partition(":")
        output.write_whole(held + key)
        held = colon + rest
    output.write_whole(held)


def _to_json(value: Any) -> str:
    """Accents stay. Unprintable characters are escaped, since a YAML parser folds or refuses them."""
    text = simplejson.dumps(value, ensure_ascii=False, indent=2) + "\n"
    return "".join(each if each.isprintable() or each == "\n" else simplejson.dumps(each)[1:-1] for each in text)


def _read(read: Callable[[Mapping[str, Any]], Read], view: Mapping[str, Any], what: str) -> Read:
    try:
        return read(view)
    except Refusal as refusal:
        reason = view.get("error") or view.get("last_error") or refusal
        raise UserError(f"The {what} cannot be exported: {reason}") from None
