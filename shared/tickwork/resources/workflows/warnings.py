"""The warnings that come with a saved workflow."""

from contextlib import suppress

from tickwork.engine.context import Engine
from tickwork.model.workflow import Workflow
from tickwork.resources.filtering import read_by_id
from tickwork.rules.runs.warnings import missing_workflow_warning, workflow_warnings
from tickwork.store.port import StoreUnavailable


async def save_warnings(engine: Engine, workflow: Workflow) -> list[str]:
    # An API that runs no steps and has no secrets may simply not have been given those that the runners have.
    knows = engine.runs_steps or engine.settings.secrets
    warnings = workflow_warnings(workflow.definition, engine.settings.secrets.keys() if knows else None)
    # A missing call does not stop the save, or two workflows that call each other could never be created.
    called = [name for name in dict.fromkeys(workflow.definition.calls) if name != workflow.id]
    with suppress(StoreUnavailable):  # The save has landed, and must not look failed for want of a warning.
        found = await read_by_id(engine, Workflow, called)
        warnings += [missing_workflow_warning(name) for name in called if name not in found]
    return warnings
