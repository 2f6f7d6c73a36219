"""The warnings that come with a saved workflow."""

from tickwork.engine.context import Engine
from tickwork.model.workflow import Workflow
from tickwork.records.encoding import KIND_OF
from tickwork.rules.runs.warnings import missing_workflow_warning, workflow_warnings
from tickwork.store.port import Key, StoreUnavailable


async def save_warnings(engine: Engine, workflow: Workflow) -> list[str]:
    # An API that runs no steps and has no secrets may simply not have been given those that the runners have.
    knows = engine.runs_steps or engine.settings.secrets
    warnings = workflow_warnings(workflow.definition, engine.settings.secrets.keys() if knows else None)
    return warnings + [missing_workflow_warning(name) for name in await _missing_calls(engine, workflow)]


async def _missing_calls(engine: Engine, workflow: Workflow) -> list[str]:
    """These do not stop the save, or two workflows that call each other could never be created."""
    names = [name for name in dict.fromkeys(workflow.definition.calls) if name != workflow.id]
    try:
        records = await engine.store.read([Key(KIND_OF[Workflow], name) for name in names]) if names else []
    except StoreUnavailable:  # The save has landed, and must not look failed for want of a warning.
        return []
    return [name for name, record in zip(names, records, strict=True) if record is None]
