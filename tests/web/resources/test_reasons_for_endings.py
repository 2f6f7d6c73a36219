"""Runs and history entries carry a `reason` and `params`, so that a client need not match their English."""

import pytest

from tests.history.reading import entries


@pytest.mark.parametrize(("given", "reason"), [(None, "cancelled"), ("Not needed", None), ("Replaced by hand", None)])
def test_a_cancel_has_a_reason_only_if_nobody_said_why(world, given, reason):
    world.workflow("job", review="Send it?")
    run = world.run()
    assert (run["reason"], run["params"]) == (None, {})
    world.post(f"/v1/executions/{run['execution_id']}/cancel", {"reason": given})
    [cancelled] = world.executions()
    assert (cancelled["error"], cancelled["reason"], cancelled["params"]) == (given or "Cancelled", reason, {})


def test_a_replaced_run_names_the_newer_one(world):
    world.keep_runs_live()
    world.schedule(overlap="cancel_previous")
    older = world.trigger()["execution_id"]
    world.tick()
    newer = world.trigger()["execution_id"]
    world.tick()
    replaced = world.execution(older)
    assert (replaced["reason"], replaced["params"]) == ("replaced", {"execution_id": newer})


def test_a_parent_says_in_words_that_its_child_was_cancelled(world):
    world.workflow("ask", review="Send it?")
    world.workflow("outer", call="ask")
    outer = world.run("outer")["execution_id"]
    world.post(f"/v1/executions/{outer}:run:0/cancel")
    world.tick()
    assert world.execution(outer)["error"] == 'run: The run of "ask" was cancelled'


def test_a_rollback_names_the_entry_that_it_undid(world):
    world.put("/v1/queues/q", {"concurrency": 1})
    world.put("/v1/queues/q", {"concurrency": 2})
    edit = entries(world)[0]["entry_id"]
    world.post(f"/v1/history/{edit}/rollback")
    world.post("/v1/queues/q/pause", {"note": f"Rollback of {edit}"})
    shown = [(each["reason"], each["params"]) for each in entries(world)[:3]]
    assert shown == [(None, {}), ("rollback", {"entry_id": edit}), (None, {})]
