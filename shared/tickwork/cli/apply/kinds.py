"""The kinds of definition that a file holds beside its schedules, and the order in which they can be saved."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tickwork.cli.apply import forms
from tickwork.cli.apply.forms import Form
from tickwork.client import Client
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import is_id
from tickwork.resources.workflows.request import parse_workflow

Named = tuple[str, str]
"""A kind and a name, such as ("queue", "erp")."""


class Kind(NamedTuple):
    read: Callable[[Any], Any]
    """The request, from a file's entry or a view. Raises Refusal."""
    form: Callable[[Any], Form]
    changes: Callable[[Any, Any], list[str]]
    views: Callable[[Client], Iterable[Any]]
    put: Callable[..., Any]
    needs: Mapping[str, str]
    """The fields, its own or its steps', that name something which must be saved first. Each with that thing's kind."""


KINDS = {
    "calendar": Kind(
        forms.read_calendar,
        forms.calendar_form,
        forms.calendar_changes,
        Client.list_calendars,
        Client.put_calendar,
        {},
    ),
    "queue": Kind(
        forms.read_queue,
        forms.queue_form,
        forms.queue_changes,
        Client.list_queues,
        Client.put_queue,
        {"notify": "workflow"},
    ),
    "workflow": Kind(
        parse_workflow,
        forms.workflow_form,
        forms.workflow_changes,
        Client.list_workflows,
        Client.put_workflow,
        {"queue": "queue", "notify": "workflow"},
    ),
}


def needs_of(kind: str, form: Mapping[str, Any]) -> set[Named]:
    """Takes a view too."""
    parts = (form, *form.get("steps", ()))
    return {(other, part[field]) for part in parts for field, other in KINDS[kind].needs.items() if part.get(field)}


def named_by_schedule(form: Mapping[str, Any]) -> list[Named]:
    """Takes a view too."""
    kinds = {"workflow": "workflow", "notify": "workflow", "calendar": "calendar"}
    return [(kind, form[field]) for field, kind in kinds.items() if form.get(field)]


def without_unsaved(kind: str, form: Form, saved: Collection[Named]) -> Form:
    """The form, less the fields that name something unsaved, for which the server would refuse it."""
    needs = KINDS[kind].needs
    kept = {field: value for field, value in form.items() if field not in needs or (needs[field], value) in saved}
    if "steps" in kept:
        kept["steps"] = [without_unsaved(kind, step, saved) for step in kept["steps"]]
    return kept


def saves_in_order(sections: Mapping[str, Mapping[str, Any]], saved: Collection[Named]) -> Iterator[tuple[Named, Form]]:
    """Each definition of a file, after those that it needs. Entries with faults are left out.

    A new queue and a new workflow may name each other. The queue then comes twice, at first without its `notify`.
    So does one of two new workflows whose reviews notify each other.
    """
    left = _forms(sections)
    new = {named: left.pop(named) for named in list(left) if named not in saved}
    done = set(saved)
    while new:
        ready = [named for named, form in new.items() if (needs_of(named[0], form) & new.keys()) <= done]
        for named in ready:
            done.add(named)
            yield named, new.pop(named)
        if not ready:
            # Queues come first in `new`. Saving the workflow first would let it run outside its queue's limits.
            needed = {each for (kind, _), form in new.items() for each in needs_of(kind, form)} - done
            named = next(each for each in new if each in needed)
            yield named, without_unsaved(named[0], new[named], done)
            done.add(named)
    # These come last, since an updated workflow may call a new one.
    yield from left.items()


def _forms(sections: Mapping[str, Mapping[str, Any]]) -> dict[Named, Form]:
    found = {}
    for title, kind in KINDS.items():
        for name, data in sections[f"{title}s"].items():
            with suppress(Refusal):
                if is_id(name):
                    found[title, name] = kind.form(kind.read(data))
    return found
