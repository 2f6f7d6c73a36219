"""The values that a workflow gets for the fields that it leaves out."""

import pytest

from tests.support.one_store import on_each_store
from tickwork.model.errors import Refusal
from tickwork.resources.workflows.request import parse_workflow

GOOGLE = {"url": "https://run.googleapis.com/v2/jobs/export:run", "oauth": True}


@pytest.mark.parametrize(
    ("written", "field", "value"),
    [
        ({"script": "true"}, "strict", True),
        ({"script": "true", "strict": False}, "strict", False),
        (GOOGLE, "idempotent", False),
        (GOOGLE | {"method": "PATCH"}, "idempotent", False),
        (GOOGLE | {"idempotent": True}, "idempotent", True),
        (GOOGLE | {"method": "PUT"}, "idempotent", None),
        ({"url": "https://example.com"}, "idempotent", None),
        ({"call": "child", "each": "Items"}, "on_item_failure", "fail"),
        ({"call": "child", "each": "Items", "on_item_failure": "continue"}, "on_item_failure", "continue"),
        ({"call": "child", "each": "Items", "wait": False}, "on_item_failure", None),
        ({"call": "child"}, "on_item_failure", None),
    ],
)
def test_a_step_is_stored_with_the_safe_value_unless_it_names_another(written, field, value):
    [step] = parse_workflow(written).definition.steps
    assert getattr(step, field) == value


@on_each_store
def test_a_workflow_of_one_step_or_many_keeps_its_choice_of_memory(world):
    assert world.get("/v1/workflows/job")["memory"] is None
    world.workflow("one", memory="Input")
    world.workflow("many", memory="workflow", steps=[world.step("a"), world.step("b")])
    for name, memory in (("one", "input"), ("many", "workflow")):
        view = world.get(f"/v1/workflows/{name}")
        assert view["memory"] == memory
        assert world.put(f"/v1/workflows/{name}", view) == view


def test_memory_is_refused_inside_a_step_and_with_a_schedules_value():
    with pytest.raises(Refusal, match='move it out of "steps"'):
        parse_workflow({"steps": [{"name": "a", "script": "true", "memory": "input"}]})
    with pytest.raises(Refusal, match=r"memory: .*input.*workflow"):
        parse_workflow({"script": "true", "memory": "schedule"})
