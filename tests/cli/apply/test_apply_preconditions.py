"""`apply` writes only over what it has read, and so does only what its diff says."""

import json

import pytest

from tests.cli.apply.test_apply_and_export import apply  # noqa: F401
from tests.support.one_store import on_each_store
from tickwork.cli.apply import applying

# ruff: noqa: F811

ENTRIES = {
    "calendars": {},
    "queues": {},
    "workflows": {"review": "Go?"},
    "schedules": {"workflow": "job", "interval": "1h", "labels": {"by": "git"}},
}


@pytest.fixture
def after_planning(monkeypatch):
    def arrange(act):
        real = applying.write_all
        monkeypatch.setattr(applying, "write_all", lambda *arguments: (act(), real(*arguments)))

    return arrange


@on_each_store
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("section", ENTRIES)
def test_a_change_made_after_the_plan_is_not_overwritten(world, apply, after_planning, section, exists):
    path, entry = f"/v1/{section}/x", ENTRIES[section]
    if exists:
        world.put(path, entry)
    after_planning(lambda: world.put(path, entry | {"description": "Theirs"}))
    result = apply(json.dumps({section: {"x": entry | {"description": "Mine"}}}), code=1)
    assert "x (not written)" in result.stdout
    assert "someone else changed it after this command had read it" in result.stderr
    assert world.get(path)["description"] == "Theirs"


@on_each_store
def test_a_schedule_that_loses_its_label_after_the_plan_is_not_pruned(world, apply, after_planning):
    world.schedule(labels={"by": "git"})
    after_planning(lambda: world.patch("/v1/schedules/s", {"labels": {"by": "hand"}}))
    apply("schedules: {}", "--prune", "by=git", code=1)
    assert world.view()["labels"] == {"by": "hand"}


def test_a_fire_or_a_pause_after_the_plan_stops_nothing(world, apply, after_planning):
    world.schedule()
    after_planning(lambda: (world.advance("1m"), world.post("/v1/schedules/s/pause")))
    apply("schedules: {s: {workflow: job, interval: 1h}}")
    assert (world.view()["interval"], world.view()["paused"]) == ("1h", True)
