"""Stores in format 1, which knew no PostgreSQL. Their files are never rewritten: see write.py."""

from collections import Counter

import pytest

from tests.formats.stores import FORMAT_1, env_for, load
from tests.support.world import World, at
from tickwork.model.text.jsontext import loads

pytestmark = pytest.mark.parametrize("store_url", ["sqlite", "firestore"], indirect=True)


@pytest.fixture
def recorded(store_url):
    return load(FORMAT_1, store_url)


@pytest.fixture
def world(store_url, recorded, receiver):
    with World(store_url, receiver, env_for(receiver)) as running:
        running.jump(to=at("12:03"))
        yield running


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_new_fields(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


def test_the_api_answers_as_it_did(world, recorded):
    for path, then in recorded.items():
        if path.startswith("/"):
            assert without_new_fields(loads(world.http.get(world.url + path).content), then) == then, path


def test_the_live_work_runs_on_to_its_end(world, recorded):
    before = {each["execution_id"]: each["status"] for each in world.executions()}
    assert set(before.values()) == {"QUEUED", "RUNNING", "WAITING", "COMPLETED", "FAILED", "CANCELLED", "TIMED_OUT"}
    world.post(recorded["callback_path"], {"status": "completed", "output": 7})
    world.advance(to=at("12:30"))
    for _ in range(2):  # The buffered run asks once the one ahead of it has ended.
        for each in world.executions(waiting="review"):
            world.review(each["execution_id"])
        world.tick()

    after = {each["execution_id"]: each["status"] for each in world.executions()}
    ended = {name: status for name, status in before.items() if status in ("FAILED", "CANCELLED", "TIMED_OUT")}
    assert after == dict.fromkeys([*before, f"claimed:{at('12:03')}", f"plain:{at('12:30')}"], "COMPLETED") | ended
    assert set(Counter(call.headers["Idempotency-Key"] for call in world.receiver.calls).values()) == {1}
    attempts = {call.headers["Idempotency-Key"]: call.json["attempt"] for call in world.receiver.calls}
    assert (attempts["leased:job"], attempts["flaky:flaky"]) == (2, 2)
    assert world.execution("build")["objects"] == {"Build": 7}
    assert world.execution("sync")["objects"]["Tally"] == {"started": 2, "skipped": 0, "failed": 0}
    assert world.get("/v1/workflows/sync/memory") == {"cursor": {"page": 2}}
    assert [world.view(name)["state"] for name in ("paused", "failing", "claimed")] == ["active", "paused", "ended"]


def test_what_was_handled_is_still_known(world, recorded):
    hook = f"/hooks/hooked?token={recorded['hook_secret']}"
    [first] = world.executions(schedule_id="hooked")
    assert world.post(hook, {"event": 1}, headers={"Idempotency-Key": "first"})["execution_id"] == first["execution_id"]
    assert not world.post("/v1/executions", {"workflow": "sync", "execution_id": "sync"})["created"]
    world.replies("/fetch", {"Changes": [{"n": 1}, {"n": 2}]})
    assert world.run("sync")["objects"]["Tally"] == {"started": 0, "skipped": 2, "failed": 0}
    assert world.received("/fetch", "objects") == [{"Cursor": {"page": 1}}]
