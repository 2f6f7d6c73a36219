"""What a team's key means for a file: names that it cannot look up, and schedules as the server will save them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tickwork import wire
from tickwork.cli.apply import forms
from tickwork.cli.apply.document import Document
from tickwork.cli.apply.kinds import KINDS, Named
from tickwork.cli.commands.health import read_status
from tickwork.client import Client
from tickwork.model.errors import Refusal
from tickwork.model.keys import API_TOKEN, TOKEN_PREFIX, Caller
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.rules.security.access import allowed_schedule, check_may_create

_NAMING_FIELDS = {"workflow": "workflow", "notify": "workflow", "call": "workflow"} | {kind: kind for kind in KINDS}

UNSEEN: Mapping[str, Any] = {}
"""Stands for the view of something that the key cannot read."""


def caller_of(client: Client) -> Caller:
    """Asking costs the server a write, so it is done only for a key. Other tokens reach every name."""
    is_key = os.environ.get("TICKWORK_API_TOKEN", "").strip().startswith(TOKEN_PREFIX)
    if not is_key:
        return API_TOKEN
    found = read_status(client)["caller"]
    return Caller(found["name"], found["role"], tuple(found["prefixes"]), tuple(found["grants"]))


def named_beyond(caller: Caller, file: Any) -> set[Named]:
    """What the file uses, does not define, and the key cannot read. Only a dry run shows if it may use them."""
    if not isinstance(file, dict):
        return set()
    sections = {kind: each for kind in (*KINDS, "schedule") if isinstance(each := file.get(f"{kind}s"), dict)}
    used = {named for section in sections.values() for entry in section.values() for named in _names_in(entry)}
    return {(kind, name) for kind, name in used if not caller.reaches(name) and name not in sections.get(kind, ())}


def _names_in(entry: Any) -> Iterator[Named]:
    """The entry has not been checked, so it may have any shape."""
    if isinstance(entry, dict):
        for field, kind in _NAMING_FIELDS.items():
            if isinstance(name := entry.get(field), str):
                yield kind, name.strip()
        for step in steps if isinstance(steps := entry.get("steps"), list) else ():
            yield from _names_in(step)


def as_allowed(
    caller: Caller, document: Document, requests: Mapping[str, ScheduleRequest], views: Mapping[str, wire.Schedule]
) -> dict[str, ScheduleRequest]:
    """The file's schedules as this key would save them. Those that it may not save are reported, and left out."""
    if not caller.prefixes:
        return dict(requests)
    allowed = {}
    for name, request in requests.items():
        try:
            check_may_create(caller, name)
            # One that an admin saved may use what this key could not, and stays so until the file changes it.
            memory = request.memory if _is_saved(request, views.get(name)) else allowed_schedule(caller, request).memory
        except Refusal as refusal:
            document.report(f"schedules.{name}.{refusal.field or ''}".removesuffix("."), refusal.message)
        else:
            allowed[name] = request.model_copy(update={"memory": memory})
    return allowed


def _is_saved(request: ScheduleRequest, view: wire.Schedule | None) -> bool:
    with suppress(Refusal):  # A damaged one is replaced.
        return view is not None and not forms.schedule_changes(forms.read_schedule(view), request)
    return False
