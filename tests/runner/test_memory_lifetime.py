"""What editing a schedule and deleting a workflow do to memory."""

import pytest

from tests.runner.test_memory_by_input import ASK, HANDLE, ONE, TWO, YEARLY, booked, cursors, sync
from tests.support.one_store import on_each_store
from tests.support.world import at
from tickwork.dumps.contents import pages_of
from tickwork.model.workflow import Workflow
from tickwork.resources.workflows.operations import delete_workflow

PAGE_SIZE = {"page_size": 100}


def stored_memory(world):
    """The ids of all Cursors and items."""

    async def scan(engine):
        return [record.key.id async for page in pages_of(engine.store, ("cursors", "items")) for record in page]

    return sorted(each for each in world.do(scan) if each.startswith(("workflow:", "schedule:")))


@on_each_store
@pytest.mark.parametrize(
    ("before", "after", "in_use", "memory"),
    [({}, PAGE_SIZE, "workflow", None), ({}, PAGE_SIZE, "workflow", "input"), (PAGE_SIZE, {}, "schedule", None)],
)
def test_adding_or_removing_a_schedules_input_keeps_its_memory(world, before, after, in_use, memory):
    sync(world, HANDLE, memory=memory)
    world.schedule(input=before)
    world.advance("1m")
    edited = world.patch("/v1/schedules/s", {"input": after})
    assert (edited["memory"], edited["memory_in_use"], edited["warnings"]) == (None, in_use, [])
    world.advance("1m")
    world.schedule(input=after, description="Saved whole", memory=None)
    world.advance("1m")
    assert cursors(world) == [None, f"s:{at('12:01')}", f"s:{at('12:02')}"]
    assert world.get("/v1/schedules/s/memory")["cursor"] == f"s:{at('12:03')}"
    assert len(booked(world)) == 1


def test_an_edit_changes_the_memory_in_use_only_by_naming_it(world):
    sync(world)
    world.schedule()
    world.advance("1m")
    assert "whose Cursor" in world.schedule(memory="schedule")["warnings"][0]
    world.advance("1m")
    assert world.schedule()["memory_in_use"] == "schedule"
    world.advance("1m")
    world.schedule(memory="workflow")
    world.advance("1m")
    assert cursors(world) == [None, None, f"s:{at('12:02')}", f"s:{at('12:01')}"]


def test_a_schedule_with_an_input_does_not_join_the_memory_of_a_workflow_that_it_moves_to(world):
    world.workflow("other")
    world.schedule()
    world.put("/v1/schedules/s/memory", {"cursor": 1})
    assert world.patch("/v1/schedules/s", {"input": ONE})["memory_in_use"] == "workflow"
    assert world.patch("/v1/schedules/s", {"workflow": "other"})["memory_in_use"] == "schedule"


def test_a_run_whose_schedule_kept_its_own_memory_and_was_deleted_does_not_get_the_workflows(world):
    sync(world)
    world.run(execution_id="a")
    world.schedule(cron=YEARLY, input=ONE)
    world.put("/v1/schedules/s/memory", {"cursor": "own"})
    world.schedule(cron=YEARLY)
    world.trigger()
    world.delete("/v1/schedules/s")
    world.tick()
    assert (cursors(world), world.get("/v1/workflows/job/memory")) == ([None, None], {"cursor": "a"})


def test_deleting_a_schedule_deletes_the_items_of_its_triggers_too(world):
    sync(world, HANDLE)
    world.schedule(cron=YEARLY, input=ONE)
    for given in (ONE, TWO):
        world.trigger(input=given)
        world.tick()
    assert len(stored_memory(world)) == 3
    world.delete("/v1/schedules/s")
    assert stored_memory(world) == []


@on_each_store
def test_deleting_a_workflow_deletes_the_memory_of_every_input_and_of_no_other_workflow(world):
    world.workflow("job2")
    world.put("/v1/workflows/job2/memory", {"cursor": 1})
    for _ in range(3):
        sync(world, HANDLE, memory="input")
        for given in ({}, ONE, TWO):
            world.run(input=given)
        world.delete("/v1/workflows/job")
        assert stored_memory(world) == ["workflow:job2"]
    assert cursors(world) == [None] * 9
    assert len(set(booked(world))) == 9


@on_each_store
@pytest.mark.parametrize("memory", [None, "input"])
def test_runs_that_outlive_their_workflow_neither_bring_its_memory_back_nor_use_its_successors(world, memory):
    sync(world, ASK, HANDLE, memory=memory)
    world.run(execution_id="live", input=ONE)
    world.start(execution_id="delayed", input=ONE, delay="1m")
    world.delete("/v1/workflows/job")
    sync(world, HANDLE, memory=memory)
    world.review("live")
    world.tick()
    assert (world.execution("live")["status"], stored_memory(world)) == ("COMPLETED", [])
    world.run(input=ONE)
    world.advance("1m")
    assert (cursors(world), len(booked(world))) == ([None] * 3, 2)


def test_a_crash_while_the_memory_is_deleted_does_not_give_it_to_the_next_workflow(world):
    sync(world, HANDLE)
    world.run()
    world.stall(lambda engine: delete_workflow(engine, "job"), after=lambda value: True)
    sync(world, HANDLE)
    world.run()
    assert (cursors(world), len(booked(world))) == ([None, None], 2)


def test_replacing_a_damaged_workflow_keeps_its_memory(world):
    world.delete("/v1/workflows/job")
    sync(world)
    world.run(execution_id="a")
    world.tamper(Workflow, "job", lambda record: record._replace(body="damaged"))
    sync(world)
    assert world.get("/v1/workflows/job/memory") == {"cursor": "a"}


@on_each_store
def test_a_workflow_that_is_deleted_with_keep_memory_comes_back_with_it(world):
    sync(world, HANDLE)
    world.run(execution_id="a", input=ONE)
    world.delete("/v1/workflows/job?keep_memory=true")
    sync(world, HANDLE)
    world.post("/v1/executions", {"workflow": "job", "input": TWO}, 409)
    world.run(input=ONE)
    assert (cursors(world), len(booked(world))) == ([None, "a"], 1)
