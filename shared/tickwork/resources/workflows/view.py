"""Workflows as the API shows them."""

from collections.abc import Sequence

import msgspec

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.workflow import Workflow
from tickwork.records.encoding import Unreadable
from tickwork.resources.views import view_of
from tickwork.resources.workflows.request import OWN_FIELDS
from tickwork.rules.preconditions import etag_of


async def workflow_views(_: Engine, found: Sequence[Workflow | Unreadable]) -> list[wire.Workflow]:
    return [_view(each) if isinstance(each, Workflow) else _damaged(each) for each in found]


def _view(workflow: Workflow) -> wire.Workflow:
    definition = workflow.definition
    fields = {name: getattr(definition, name) for name in OWN_FIELDS}
    steps = msgspec.to_builtins(definition.steps)
    return view_of(wire.Workflow, workflow, name=workflow.id, etag=etag_of(workflow), steps=steps, **fields)


def _damaged(unreadable: Unreadable) -> wire.Workflow:
    name, error = unreadable.record.key.id, str(unreadable)
    return view_of(wire.Workflow, None, name=name, error=error, procedure=False, steps=[], old_defaults=[])
