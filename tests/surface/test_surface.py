import pytest

from tests.surface.comparison import breaks
from tests.surface.declared import declared
from tests.surface.snapshot import committed

ADVICE = "If that is meant, give the upgrade step in CHANGELOG.md, and run: python -m tests.surface.snapshot"
OLD = {
    "list": {},
    "list --state": {"takes": ["'active'", "'ended'"]},
    "list --limit": {"takes": ["integer"], "default": 50, "maximum": 1000},
    "list argument:1": {"takes": ["string"], "is": ["a keyword"]},
    "view status": {"gives": ["'RUNNING'"]},
}


def test_all_that_users_rely_on_is_still_there():
    if found := breaks(committed(), declared()):
        pytest.fail("\n".join(["This would break users' programs:", *found, ADVICE]), pytrace=False)


@pytest.mark.parametrize(
    "change",
    [
        {"list --label": {"takes": ["string"]}},
        {"get": {}, "get argument:1": {"takes": ["string"], "required": True}},
        {"list --state": {"takes": ["string"]}},
        {"list --limit": {"takes": ["number", "null"], "default": 50}},
        {"view status": {"gives": ["'RUNNING'", "'WAITING'"]}},
    ],
)
def test_additions_and_wider_inputs_pass(change):
    assert breaks(OLD, OLD | change) == []


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("list --label", {"required": True}, "is a new required input"),
        ("list --state", {"required": True}, "is now required"),
        ("list --state", {"takes": ["'active'"]}, "no longer takes 'ended'"),
        ("list --limit", {"default": 20}, "the default was 50, and is now 20"),
        ("list --limit", {"maximum": 100}, "maximum was 1000, and is now 100"),
        ("list --limit", {"minimum": 1}, "minimum was not set, and is now 1"),
        ("list argument:1", {"pattern": "[a-z]+"}, "pattern was not set, and is now [a-z]+"),
        ("list argument:1", {"is": []}, "is no longer a keyword"),
        ("view status", {"gives": ["'RUNNING'", "null"]}, "may now give null"),
        ("view status", {"optional": True}, "may now be missing"),
    ],
)
def test_a_break_is_named_plainly(name, change, message):
    assert breaks(OLD, OLD | {name: OLD.get(name, {}) | change}) == [f"{name}: {message}"]


def test_a_removal_is_named_once_without_its_parts():
    assert breaks(OLD, {}) == ["list: is gone", "view status: is gone"]
