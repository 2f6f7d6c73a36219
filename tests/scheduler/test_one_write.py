"""In one process, a time is claimed, started, counted and leased in one write."""

import asyncio
import base64
import zlib
from functools import partial

import pytest

from tests.support import writes
from tests.support.one_store import on_each_store
from tests.support.world import LostReply, Stall, at, only_tick
from tickwork.dispatch.local import tick_and_run
from tickwork.dispatch.replicas import Assignment
from tickwork.engine import capacity
from tickwork.model.schedules.schedule import Edit, Schedule, Skip, Timeline
from tickwork.records.encoding import decode
from tickwork.rules.schedules import ledger
from tickwork.runner.runner import Runner
from tickwork.scheduler.read_ahead import read_ahead
from tickwork.scheduler.tick import TickReport, tick

RUN = f"s:{at('12:01')}"


@pytest.fixture
def due(world):
    world.schedule(cron="1 * * * *")
    world.jump("1m")
    return world


def attempts(world):
    return [each["error"] for each in world.execution(RUN)["steps"][0]["attempts"]]


@on_each_store
def test_a_tick_that_dies_before_the_write_leaves_the_time_due_at_once(due):
    due.stall(tick_and_run, before=writes.lease)
    assert due.tick()["started"] == 1
    assert (due.delivered(), attempts(due)) == ([at("12:01")], [None])


@on_each_store
def test_a_tick_that_dies_after_the_write_has_counted_the_run_and_loses_one_attempt(due):
    due.stall(tick_and_run, after=writes.lease)
    assert (due.view()["fired"], due.execution(RUN)["status"]) == (1, "RUNNING")
    due.advance("30m")
    assert (due.delivered(), due.view()["last_status"], len(attempts(due))) == ([at("12:01")], "COMPLETED", 2)


@on_each_store
def test_the_loser_of_two_ticks_calls_nothing(due):
    slow = due.stall(tick_and_run, before=writes.lease)
    due.tick()
    assert slow.resume().started == 0
    assert (due.delivered(), due.view()["fired"]) == ([at("12:01")], 1)


@on_each_store
def test_a_tick_knows_its_own_lease_when_the_reply_is_lost_and_the_schedule_is_edited(due):
    lost, stall = LostReply(writes.lease), Stall(after=writes.lease)
    stall.outcome = due.begin(tick_and_run, lambda values, write: lost(values, lambda: stall(values, write)))
    assert stall.reached.wait(60)
    due.patch("/v1/schedules/s", {"description": "edited"})
    stall.resume()
    assert (due.delivered(), attempts(due), due.view()["last_status"]) == ([at("12:01")], [None], "COMPLETED")


@on_each_store
def test_an_edit_during_the_attempt_is_kept_by_its_result(due):
    slow = due.stall(tick_and_run, before=writes.result)
    due.post("/v1/schedules/s/pause", {"note": "stop"})
    slow.resume()
    assert (due.view()["pause"]["note"], due.view()["last_status"]) == ("stop", "COMPLETED")


def test_a_tick_that_is_cancelled_during_the_write_still_makes_the_attempt(due):
    stall = Stall(after=writes.lease)

    async def cancel_the_tick(engine):
        async with Runner(engine) as runner, runner.finishing():
            ticking = asyncio.create_task(tick(runner.engine, TickReport(), engine.now() + 1000, runner=runner))
            await asyncio.to_thread(stall.reached.wait, 60)
            ticking.cancel()
            stall._resumed.set()

    due.do(cancel_the_tick, stall)
    assert (due.delivered(), attempts(due)) == ([at("12:01")], [None])


def test_runs_that_get_no_permit_are_leased_later(world, monkeypatch):
    monkeypatch.setattr(capacity, "URL_PERMITS", 4)
    world.fill(10, cron="1 * * * *")
    world.advance("1m")
    assert [each["status"] for each in world.executions()] == ["COMPLETED"] * 10
    assert len(world.receiver.calls) == 10


def test_a_tick_with_no_runner_starts_a_time_in_two_writes(due):
    assert due.cost_of(lambda: due.do(only_tick)) == (2, 2)
    assert (due.view()["fired"], due.execution(RUN)["status"]) == (1, "QUEUED")


def test_a_fire_copies_the_timeline_without_reading_it(due, monkeypatch):
    monkeypatch.setattr(Timeline, "__iter__", lambda self: pytest.fail("the timeline was read"))
    due.tick()
    monkeypatch.undo()
    assert [each["kind"] for each in due.timeline()] == ["change", "execution"]


def test_a_hundred_skips_take_little_room(due):
    schedule = decode(due.record(Schedule, "s"))
    for hour in range(100):
        time = schedule.created_at + hour * 7_200_000
        schedule = ledger.with_skip(schedule, Skip(time, time, 1, "overlap", schedule.execution_id(time)), time)
    assert (len(schedule.timeline), len(schedule.timeline.text) < 1000) == (101, True)


def test_a_timeline_keeps_instants_that_repeat_or_go_back():
    entries = (
        Edit(5000, "created"),
        Skip(5000, 5000, 1, "missed"),
        Skip(2000, 9000, 3, "edited"),
        Edit(7000, "paused"),
    )
    assert tuple(Timeline(text=Timeline(entries).text)) == entries


def test_a_timeline_that_was_stored_with_plain_instants_equals_its_copy():
    stored = Timeline(text=base64.b64encode(zlib.compress(b'[{"kind":"change","at":5,"action":"created"}]')).decode())
    assert stored == Timeline([Edit(5, "created")])


def test_a_damaged_timeline_does_not_stop_its_schedule(due):
    due.tamper(Schedule, "s", lambda record: record._replace(body=record.body.replace('"history":"', '"history":"A')))
    due.tick()
    assert [each["kind"] for each in due.timeline()] == ["execution"]


@on_each_store
def test_changes_after_a_schedule_was_read_ahead_are_heeded(world):
    for name in ("same", "edited", "paused", "deleted"):
        world.schedule(name, cron="1 * * * *", input={"version": 1})
    world.jump("59s")
    ahead = world.do(lambda engine: read_ahead(engine, engine.now() + 1000, 3))
    assert [len(page) for page in ahead] == [3, 1]
    world.patch("/v1/schedules/edited", {"input": {"version": 2}})
    world.post("/v1/schedules/paused/pause")
    world.delete("/v1/schedules/deleted")
    world.workflow("job", url=world.receiver.url("/moved"))
    world.jump("1s")
    world.do(lambda engine: tick(engine, TickReport(), engine.now() + 1000, read_ahead=ahead))
    world.tick()
    calls = [(call.json["schedule_id"], call.json["input"]["version"]) for call in world.receiver.calls_to("/moved")]
    assert (sorted(calls), len(world.executions())) == ([("edited", 2), ("same", 1)], 2)


def test_two_replicas_each_read_ahead_only_their_own_schedules(world):
    for name in "abcdefgh":
        world.schedule(name, cron="1 * * * *")
    world.jump("59s")

    async def read_by(engine, name):
        assignment = Assignment(engine.now, name)
        assignment.names = ["one", "two"]
        [page] = await read_ahead(engine, engine.now() + 1000, takes=assignment.has_first_turn)
        return [each.value.id for each in page]

    one, two = (world.do(partial(read_by, name=name)) for name in ("one", "two"))
    assert (sorted(one + two), bool(one), bool(two)) == (list("abcdefgh"), True, True)


def test_a_scope_that_is_set_after_the_read_ahead_is_heeded(world):
    world.keep_runs_live()
    world.run("job")
    world.schedule(cron="1 * * * *")
    world.jump("59s")
    ahead = world.do(lambda engine: read_ahead(engine, engine.now() + 1000, 3))
    world.patch("/v1/schedules/s", {"overlap_scope": "workflow"})
    world.jump("1s")
    world.do(lambda engine: tick(engine, TickReport(), engine.now() + 1000, read_ahead=ahead))
    assert (world.view()["fired"], world.skips()) == (0, [("overlap", 1)])


def test_a_run_whose_reply_was_lost_still_blocks_the_other_schedules_of_its_workflow(world):
    world.keep_runs_live()
    for name in "ab":
        world.schedule(name, cron="1 * * * *", overlap_scope="workflow")
    world.jump("1m")
    lost, stall = LostReply(writes.a_schedule), Stall(after=writes.a_schedule)
    stall.outcome = world.begin(tick_and_run, lambda values, write: lost(values, lambda: stall(values, write)))
    assert stall.reached.wait(60)
    world.patch("/v1/schedules/a", {"description": "edited"})
    stall.resume()
    assert len(world.executions()) == 1


def test_a_schedule_with_an_impossible_next_time_holds_up_no_other(due):
    due.schedule("other")
    due.tamper(Schedule, "s", lambda old: old._replace(body=old.body.replace('"next_at":', '"next_at":-1000')))
    due.advance("1m")
    assert due.view("other")["fired"] == 1
