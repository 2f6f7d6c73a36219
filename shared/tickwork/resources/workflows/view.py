"""Workflows as the API shows them."""

from collections.abc import Sequence

import msgspec

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.workflow import Workflow
from tickwork.records.encoding import Unreadable
from tickwork.rules.preconditions import etag_of
from tickwork.timing import format_time


async def workflow_views(_: Engine, found: Sequence[Workflow | Unreadable]) -> list[wire.Workflow]:
    return [_view(each) for each in found]


def _view(workflow: Workflow | Unreadable) -> wire.Workflow:
    if isinstance(workflow, Unreadable):
        return {
            "name": workflow.record.key.id,
            "description": None,
            "procedure": False,
            "memory": None,
            "steps": [],
            "old_defaults": [],
            "etag": None,
            "created_at": None,
            "updated_at": None,
            "error": str(workflow),
        }
    return {
        "name": workflow.id,
        "description": workflow.definition.description,
        "procedure": workflow.definition.procedure,
        "memory": workflow.definition.memory,
        "steps": msgspec.to_builtins(workflow.definition.steps),
        "old_defaults": list(workflow.old_defaults),
        "etag": etag_of(workflow),
        "created_at": format_time(workflow.created_at),
        "updated_at": format_time(workflow.updated_at),
    }
