"""The declarations of the kinds of definition agree with their requests, and stay light."""

import subprocess
import sys

import pytest

from tickwork.model.references import NAMING_FIELDS, references
from tickwork.resources.kinds import KINDS
from tickwork.resources.workflows.request import STEP_MODELS, parse_workflow


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_kind_refers_to_every_kind_that_its_fields_can_name(kind):
    """Otherwise a definition could be deleted while one of this kind still names it."""
    models = [kind.request, *(STEP_MODELS if "steps" in kind.request.model_fields else ())]
    fields = {field for model in models for field in model.model_fields}
    assert set(kind.refers_to) == {NAMING_FIELDS[field] for field in fields & NAMING_FIELDS.keys()}


def test_a_request_and_a_view_have_the_same_references():
    steps = [{"name": "a", "url": "https://example.com", "queue": "erp"}, {"name": "b", "call": "other"}]
    for workflow in ({"steps": steps}, parse_workflow({"steps": steps})):
        assert [(*each, each.must_exist) for each in references(workflow)] == [
            ("queue", "erp", "steps[0].queue", True),
            ("workflow", "other", "steps[1].call", False),
        ]


def test_the_kinds_load_without_the_server():
    code = "import sys, tickwork.resources.kinds; print({'starlette', 'tickwork.engine'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
