"""What a runner with more work than slots begins first, and what it reads meanwhile."""

from collections import Counter

import pytest
from msgspec.structs import replace

from tests.support.world import at
from tickwork.engine.lanes import SLOTS, Lanes
from tickwork.engine.lookout import CROWD, Lookout
from tickwork.engine.records import Stored, decode
from tickwork.engine.start import Start, start_each
from tickwork.model.execution import Execution
from tickwork.model.jsontext import EMPTY
from tickwork.timing import parse_time


@pytest.fixture
def queue(world):
    """Lanes, and a way to add runs of a workflow that posts to /<target>."""
    lanes = Lanes()

    def add(workflow, target, schedule_ids):
        world.workflow(workflow, url=world.receiver.url(f"/{target}"))
        like = decode(world.record(Execution, world.start(workflow)))
        for number, schedule_id in enumerate(schedule_ids):
            lanes.add(Stored(replace(like, id=f"{workflow}-{number}", schedule_id=schedule_id), "1"))
        return lanes

    return add


def test_a_lone_run_goes_ahead_of_a_burst_that_was_queued_first(queue):
    queue("burst", "a", [f"s{number}" for number in range(2000)])
    queue("neighbour", "a", ["n"])
    lanes = queue("stranger", "b", ["t"])
    assert [each.execution_id for each in lanes.take(4)] == ["burst-0", "stranger-0", "neighbour-0", "burst-1"]


def test_one_target_gets_half_of_the_slots_however_many_workflows_call_it(queue):
    for workflow in ("one", "two"):
        lanes = queue(workflow, "a", [None] * SLOTS)
    taken = lanes.take(SLOTS)
    assert Counter(each.lane.workflow for each in taken) == {"one": SLOTS // 4, "two": SLOTS // 4}
    assert lanes.take(SLOTS) == []
    lanes.release(taken[0].lane)
    assert len(lanes.take(SLOTS)) == 1


def test_one_schedule_gets_a_third_of_the_slots_and_does_not_block_the_next(queue):
    lanes = queue("job", "a", ["greedy"] * SLOTS)
    assert len(lanes.take(SLOTS)) == 171
    assert [each.lane.starter for each in queue("job", "a", ["modest"]).take(SLOTS)] == ["modest"]


@pytest.fixture
def crowded(world):
    """A lookout that has been handed a crowd, with another process's runs before, amid and after it."""

    async def looking_out(engine):
        return Lookout(engine)

    lookout = world.do(looking_out)
    assert look(world, lookout, behind_backlog=False) == []
    world.start(execution_id="before")
    world.jump("1s")
    world.do(lambda engine: start_each(engine, [Start(f"own-{number}", "job", EMPTY) for number in range(CROWD)]))
    lookout.handed([parse_time(at("12:00:01"))] * CROWD)
    world.start(execution_id="amid")
    world.jump("1s")
    world.start(execution_id="after")
    return lookout


def look(world, lookout, *, behind_backlog):
    async def found(_):
        pages = lookout.pages(None, behind_backlog=behind_backlog)
        return [record.key.id async for page in pages for record in page.records]

    return world.do(found)


def test_behind_a_backlog_a_runner_does_not_read_what_it_has_queued(world, crowded):
    reads = world.store.reads
    assert look(world, crowded, behind_backlog=True) == ["before", "after"]
    assert look(world, crowded, behind_backlog=True) == []
    assert world.store.reads - reads == 3


def test_a_run_that_was_stepped_over_is_found_once_the_backlog_has_gone(world, crowded):
    look(world, crowded, behind_backlog=True)
    assert "amid" in look(world, crowded, behind_backlog=False)


def test_a_run_that_was_stepped_over_is_found_in_30_seconds_whatever_the_backlog(world, crowded):
    look(world, crowded, behind_backlog=True)
    world.jump("28s")
    assert "amid" in look(world, crowded, behind_backlog=True)


def test_a_due_field_that_was_edited_into_nonsense_holds_up_no_run(world):
    runs = [world.start(), world.start()]
    world.tamper(Execution, runs[0], lambda record: record._replace(fields={**record.fields, "due": "#"}))
    world.tick()
    assert [world.execution(each)["status"] for each in runs] == ["COMPLETED"] * 2
