"""One bad workflow leaves room for the others, in all the runners of a process."""

import tracemalloc

import pytest

from tests.support import writes
from tests.support.receiver import Answer
from tests.support.world import PATIENCE, only_run
from tickwork.engine import capacity
from tickwork.model.text.jsontext import EMPTY, JsonText
from tickwork.scheduler.start import Start, start_each


def start_many(world, workflow, count, value=EMPTY):
    world.do(lambda engine: start_each(engine, [Start(f"{workflow}-{n}", workflow, value) for n in range(count)]))


def another_request(world):
    """A call of the run function in the world's own process."""
    return world._submit(only_run(world._engine))


def statuses(world, workflow):
    return sorted(each["status"] for each in world.executions(workflow=workflow))


@pytest.mark.parametrize(
    ("step", "value", "at_once"),
    [({}, EMPTY, 12), ({"yields": "All"}, EMPTY, 4), ({}, JsonText.of("x" * 250_000), 6)],
    ids=["plain", "yields", "large input"],
)
def test_the_runners_of_a_process_share_its_slots_and_large_steps_take_more(world, monkeypatch, step, value, at_once):
    monkeypatch.setattr(capacity, "URL_PERMITS", 24)
    world.workflow("hung", **step)
    world.receiver.hang("/hung")
    start_many(world, "hung", 20, value)
    first = another_request(world)
    world.receiver.wait_for(at_once, "/hung")

    world.start()
    second = another_request(world)
    world.receiver.wait_for(1, "/job")
    assert statuses(world, "hung").count("RUNNING") == at_once

    world.receiver.release("/hung")
    first.result(PATIENCE), second.result(PATIENCE)
    assert (statuses(world, "hung"), len(world.receiver.calls_to("/hung"))) == (["COMPLETED"] * 20, 20)


def test_a_call_that_follows_a_child_waits_for_a_slot_like_any_other(world, monkeypatch):
    monkeypatch.setattr(capacity, "URL_PERMITS", 8)
    world.workflow("parent", steps=[{"name": "child", "call": "job", "wait": False}, world.step("hung")])
    world.receiver.hang("/hung")
    start_many(world, "parent", 12)
    running = world.begin(only_run)
    world.receiver.wait_for(12, "/job")
    assert sum(each["steps"][1]["attempt_count"] for each in world.executions(workflow="parent")) <= 4
    world.receiver.release("/hung")
    running.result(PATIENCE)
    assert statuses(world, "parent") == ["COMPLETED"] * 12


def test_a_runner_that_ends_in_mid_step_gives_its_slots_back(world, monkeypatch):
    monkeypatch.setattr(capacity, "URL_PERMITS", 1)
    world.workflow("hung")
    world.receiver.hang("/hung")
    world.start("hung")
    running = another_request(world)
    world.receiver.wait_for(1)
    running.cancel()
    assert world.run()["status"] == "COMPLETED"


def test_a_result_that_waits_for_the_store_holds_only_what_is_yielded(world):
    world.workflow("job", yields=["keep"])
    world.receiver.answer("/job", 200, Answer(body=b'{"keep": 1.10, "drop": "%s"}' % (b"x" * 1_900_000)))
    world.run()  # So that all is imported before memory is counted.
    run = world.start()
    tracemalloc.start()
    try:
        recording = world.stall(only_run, before=writes.result)
        held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/tickwork/*")])
    finally:
        tracemalloc.stop()
    recording.resume()
    assert max(each.size for each in held.traces) < 500_000
    assert '"objects":{"keep":1.10}' in world.http.get(f"{world.url}/v1/executions/{run}").text
