"""Retrying a run with its workflow as it is now."""

import pytest

from tests.keys.callers import YEARLY, team
from tests.support.one_store import on_each_store

WRONG = "/wrong"


def retry(caller, run, status=201, **fields):
    answer = caller.post(f"/v1/executions/{run}/retry", {"latest": True, **fields}, status)
    return answer.get("execution_id") or answer["error"]


def broken(world, name="send"):
    world.replies(WRONG, 404)
    return world.step(name, url=world.receiver.url(WRONG))


def keys_sent_to(world, path):
    return [call.headers["Idempotency-Key"] for call in world.receiver.calls_to(path)]


def failed_after_fetching(world):
    world.replies("/fetch", {"Cursor": 7})
    world.workflow("flow", steps=[fetch := world.step("fetch", yields=["Cursor"]), broken(world)])
    return fetch, world.run("flow")["execution_id"]


def failed_fan_out(world):
    world.replies("/list", {"rows": [{"id": 1}, {"id": 2}]})
    world.workflow("handle", steps=[broken(world)])
    steps = [
        world.step("list", yields=["rows"]),
        {"name": "each", "call": "handle", "each": "rows", "unique": ["id"], "on_item_failure": "fail"},
    ]
    world.workflow("flow", steps=steps)
    run = world.run("flow")
    assert run["status"] == "FAILED"
    return steps, run["execution_id"]


@on_each_store
def test_a_corrected_url_gets_the_same_key_and_objects_and_the_cursor_is_saved(world):
    fetch, run = failed_after_fetching(world)
    world.workflow("flow", steps=[fetch | {"timeout": "9s"}, world.step("send"), world.step("added")])
    run = retry(world, run, latest=False)
    world.tick()
    assert world.execution(run)["status"] == "FAILED"
    again = retry(world, run)
    assert retry(world, run, 200) == again
    world.tick()
    assert world.execution(again)["status"] == "COMPLETED"
    assert keys_sent_to(world, "/send") * 2 == keys_sent_to(world, WRONG)
    assert world.received("/added", "objects") == [{"Cursor": 7}]
    assert len(world.receiver.calls_to("/fetch")) == 1
    assert world.get("/v1/workflows/flow/memory")["cursor"] == 7


def test_it_is_refused_while_the_steps_that_ran_do_not_match(world):
    fetch, run = failed_after_fetching(world)
    send = world.step("send")
    for steps, difference in [
        ([fetch | {"url": send["url"]}, send], 'the completed step "fetch" has a different "url"'),
        ([fetch | {"yields": ["Cursor", "more"]}, send], 'has a different "yields"'),
        ([world.step("first"), fetch, send], 'the completed step "fetch" was renamed, moved or removed'),
        ([fetch, world.step("deliver")], 'the step "send", where it stopped, was renamed'),
        ([fetch, {"name": "send", "review": "?"}], "another kind of step"),
        ([fetch], "no step is left"),
    ]:
        world.workflow("flow", steps=steps)
        error = retry(world, run, 409)
        assert error["reason"] == "latest_differs"
        assert difference in error["params"]["difference"]
    assert len(world.executions()) == 1


@pytest.mark.parametrize(("keep_memory", "status"), [("false", 409), ("true", 201)])
def test_a_new_workflow_of_the_same_name_counts_only_if_it_kept_the_memory(world, keep_memory, status):
    fetch, run = failed_after_fetching(world)
    world.delete(f"/v1/workflows/flow?keep_memory={keep_memory}")
    assert "was deleted" in retry(world, run, 409)["message"]
    world.workflow("flow", steps=[fetch, world.step("send")])
    retry(world, run, status)


@on_each_store
def test_the_failed_children_of_a_fan_out_get_their_corrected_workflow_too(world):
    _, run = failed_fan_out(world)
    world.workflow("handle", steps=[world.step("send")])
    retry(world, f"{run}:each:0")
    world.tick()
    again = retry(world, run)
    world.tick()
    assert world.execution(again)["status"] == "COMPLETED"
    assert sorted(keys_sent_to(world, "/send")) == sorted(keys_sent_to(world, WRONG))
    assert world.run("flow")["status"] == "COMPLETED"
    assert len(world.receiver.calls_to("/send")) == 2


def test_a_fan_out_keeps_its_children_and_fails_if_one_no_longer_matches(world):
    (listing, each), run = failed_fan_out(world)
    world.workflow("flow", steps=[listing, each | {"call": "job"}])
    assert 'different "call"' in retry(world, run, 409)["message"]
    world.workflow("flow", steps=[listing, each])
    world.workflow("handle", steps=[world.step("deliver")])
    again = retry(world, run)
    world.tick()
    assert 'cannot use the latest "handle"' in world.execution(again)["error"]
    assert (len(world.receiver.calls_to(WRONG)), world.receiver.calls_to("/deliver")) == (2, [])


def test_a_run_reaches_another_teams_new_definition_only_while_its_owner_may_and_does_use_it(world):
    pay, ops = team(world, "pay", "workflow:ops-send"), team(world, "ops")
    ops.workflow("ops-send", steps=[broken(world)])
    pay.schedule("pay-s", workflow="ops-send", cron=YEARLY, input={"salary": 1}, overlap="allow")
    first, second = (pay.trigger("pay-s")["execution_id"] for _ in range(2))
    world.tick()
    ops.workflow("ops-send", steps=[world.step("send")])

    without_grant = world.post("/v1/keys", {"name": "intern", "role": "operate", "prefixes": ["pay-"]})["token"]
    headers = {"Authorization": f"Bearer {without_grant}"}
    world.post(f"/v1/executions/{first}/retry", {"latest": True}, 403, headers=headers)
    retry(ops, first, 404)
    retry(pay, first)

    pay.workflow("pay-own")
    pay.patch("/v1/schedules/pay-s", {"workflow": "pay-own"})
    assert "another team has edited it" in retry(world, second, 409)["message"]
    world.tick()
    assert world.received("/send", "input") == [{"salary": 1}]
