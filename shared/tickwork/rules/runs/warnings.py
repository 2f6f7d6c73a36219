"""What a workflow's save warns of."""

from collections.abc import Collection

from tickwork.common.credential_text import credential_spans
from tickwork.model.config.settings import SECRET_PREFIX
from tickwork.model.workflow import CallStep, Definition, ScriptStep, Step, UrlStep
from tickwork.rules.security.credentials import written_credentials


def workflow_warnings(definition: Definition, secrets: Collection[str] | None) -> list[str]:
    """`secrets` names those that are set where steps run, and is None if that is not known."""
    written = [
        f'Step "{step.name}" seems to have a credential written into {", ".join(places)}. It is stored as plain '
        f"text, also in the history. Set {SECRET_PREFIX}NAME, and "
        + ("write ${secret:NAME} there." if isinstance(step, UrlStep) else 'list NAME under "secrets".')
        for step in definition.steps
        if (places := _places_of_credentials(step))
    ]
    used = (name for step in definition.steps if isinstance(step, UrlStep | ScriptStep) for name in step.secrets)
    unset = [
        f"The secret {name} is not set, so a step that uses it will fail. Set {SECRET_PREFIX}{name}."
        for name in dict.fromkeys(used)
        if secrets is not None and name not in secrets
    ]
    repeating = [
        f'Step "{step.name}" has nothing to tell items apart by ("unique"), so after one item fails, the next run '
        "repeats every item. Give the fields that identify an item."
        for step in definition.steps
        if isinstance(step, CallStep) and step.on_item_failure == "fail" and not step.unique
    ]
    return written + unset + repeating


def _places_of_credentials(step: Step) -> list[str]:
    if isinstance(step, ScriptStep):
        in_env = [f"env.{name}" for name, value in step.env.items() if credential_spans(value, name)]
        return ["script"] * bool(credential_spans(step.script)) + in_env
    return written_credentials(step.url, step.headers) if isinstance(step, UrlStep) else []


def missing_workflow_warning(name: str) -> str:
    return f'There is no workflow "{name}", so a step that calls it will fail. Save that workflow, or correct the name.'
