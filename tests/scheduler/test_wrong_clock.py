"""A machine's clock that jumps. Firestore and PostgreSQL have clocks to compare it with, and SQLite has none."""

import asyncio
import logging
from datetime import timedelta

import pytest

from tests.support import writes
from tests.support.world import World, at, only_run
from tickwork.dispatch.local import working
from tickwork.dispatch.replicas import on_the_roster
from tickwork.engine.context import wall_clock
from tickwork.engine.logs import logger
from tickwork.runner import leasing
from tickwork.scheduler.heartbeat import beat
from tickwork.store.port import StoreUnavailable
from tickwork.timing import format_time


@pytest.fixture
def events(caplog, monkeypatch):
    monkeypatch.setattr(logger, "propagate", True)
    caplog.set_level(logging.INFO, "tickwork")
    return lambda name: [each.message for each in caplog.records if getattr(each, "fields", {}).get("event") == name]


@pytest.fixture
def world(tickwork_sqlite, receiver, tickwork_env):
    with World(tickwork_sqlite, receiver, env=tickwork_env) as running:
        running.distrust_the_clock()
        running.workflow("job")
        yield running


@pytest.fixture(params=["postgres", "firestore"])
def cloud(request, receiver, tickwork_env):
    with World(request.getfixturevalue(f"tickwork_{request.param}"), receiver, env=tickwork_env) as running:
        running.jump(to=format_time(wall_clock()))
        running.distrust_the_clock()
        running.workflow("job")
        yield running


def tick_at(world, *times):
    for time in times:
        world.jump(to=time if "T" in time else at(time))
        world.tick()


def pass_minutes(world, count):
    for _ in range(count):
        world.jump("1m")
        world.tick()


def since(world):
    return world.get("/v1/schedules/s/memory")["since"]


def notes(world):
    return [each["note"] for each in world.timeline() if each.get("fields") == ["clock"]]


@pytest.mark.parametrize(
    ("error", "words"),
    [(timedelta(minutes=2), "ahead of"), (timedelta(days=366), "ahead of"), (-timedelta(hours=2), "behind")],
)
def test_a_process_whose_clock_is_off_the_stores_does_no_work_and_says_so(cloud, events, error, words):
    cloud.schedule(interval="10s")
    waiting = cloud.start()
    cloud.jump(error)
    assert f"{words} the store's" in cloud.post("/v1/tick", status=503)["error"]["message"]
    cloud.post("/v1/schedules/s/pause", status=503)
    assert words in cloud.get("/v1/status", 503)["problems"]["clock"]
    assert len(events("clock_wrong")) == 1

    cloud.jump(-error)
    assert "the tick does no work" in cloud.get("/v1/status", 503)["problems"]["clock"]
    assert (cloud.receiver.calls, cloud.skips(), cloud.execution(waiting)["status"]) == ([], [], "QUEUED")
    cloud.advance("10s")
    assert (cloud.view()["fired"], cloud.execution(waiting)["status"]) == (1, "COMPLETED")
    cloud.get("/v1/status", 200)


def test_a_wrong_clock_does_not_take_a_pause_for_ended(cloud):
    cloud.schedule(labels={"team": "pay"})
    cloud.post("/v1/schedules/s/pause", {"until": format_time(wall_clock() + 3_600_000)})
    cloud.jump("2h")
    cloud.post("/v1/bulk/schedules/resume", {"filter": {"label": ["team=pay"]}}, 503)
    cloud.jump(-timedelta(hours=2))
    assert cloud.post("/v1/bulk/schedules/resume", {"filter": {"label": ["team=pay"]}})["done"] == ["s"]


def test_a_wrong_clock_does_not_skip_a_delivery_for_a_pause_that_has_ended(cloud):
    cloud.jump(-timedelta(seconds=20))
    cloud.schedule()
    hook = f"/hooks/s?token={cloud.post('/v1/schedules/s/hook', {'in_url': True})['secret']}"
    cloud.post("/v1/schedules/s/pause", {"until": format_time(wall_clock() - 5000)})
    cloud.jump(-timedelta(hours=2))
    cloud.post(hook, {"event": 1}, 503)
    cloud.jump(to=format_time(wall_clock()))
    assert cloud.post(hook, {"event": 1})["started"]


def test_a_wrong_clock_does_not_take_an_ended_pause_for_the_one_that_is_asked_for(cloud):
    cloud.jump(-timedelta(seconds=20))
    cloud.schedule()
    cloud.post("/v1/schedules/s/pause", {"until": format_time(wall_clock() - 5000)})
    cloud.jump(-timedelta(hours=2))
    cloud.patch("/v1/schedules/s", {"paused": True}, 503)
    cloud.put("/v1/schedules/s", {"workflow": "job", "cron": cloud.view()["cron"], "paused": True}, 503)
    cloud.jump(to=format_time(wall_clock()))
    assert cloud.patch("/v1/schedules/s", {"paused": True})["pause"]["until"] is None


def test_a_wrong_clock_skips_nothing_for_a_later_start_that_is_not_yet_due(cloud):
    cloud.schedule(overlap="skip", overlap_scope="workflow")
    hook = f"/hooks/s?token={cloud.post('/v1/schedules/s/hook', {'in_url': True, 'overlap': 'skip'})['secret']}"
    cloud.post("/v1/executions", {"workflow": "job", "delay": "1h"})
    earlier = format_time((wall_clock() // 60_000 - 5) * 60_000)
    cloud.jump("2h")
    cloud.post("/v1/schedules/s/trigger", {}, 503)
    cloud.post(hook, {}, 503)
    cloud.post("/v1/schedules/s/backfill", {"from": earlier, "to": earlier, "overlap": "skip"}, 503)
    cloud.jump(-timedelta(hours=2))
    assert cloud.post("/v1/schedules/s/trigger", {})["started"]


def test_a_wrong_clock_does_not_take_a_tripped_queues_probe_for_due(cloud):
    cloud.put("/v1/queues/q", {"trip_after": 1, "probe_every": "1h"})
    cloud.workflow("job", queue="q")
    cloud.receiver.answer("/job", 500, 200)
    for _ in range(2):
        cloud.start()
        cloud.tick()
    for error, status in ((timedelta(hours=2), 503), (-timedelta(hours=2), 200)):
        cloud.jump(error)
        cloud.post("/v1/queues/q/resume", {}, status)
    cloud.tick()
    assert cloud.get("/v1/queues/q")["state"] == "open"


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_PUBLIC_URL": "https://tickwork.example.com"}])
def test_a_wrong_clock_does_not_turn_an_answer_away_as_too_late(cloud):
    cloud.workflow("job", callback="1h")
    cloud.workflow("ask", review="Go?", timeout="1h")
    runs = cloud.start(), cloud.start("ask")
    cloud.tick()
    callback = cloud.received("/job", "callback_url")[0].removeprefix("https://tickwork.example.com")
    answers = {callback: {"status": "completed"}, f"/v1/executions/{runs[1]}/review": {"approve": True}}
    for error, status in ((timedelta(hours=2), 503), (-timedelta(hours=2), 200)):
        cloud.jump(error)
        for path, body in answers.items():
            cloud.post(path, body, status)
    assert [cloud.execution(each)["status"] for each in runs] == ["COMPLETED"] * 2


def test_a_runner_that_no_tick_has_checked_checks_for_itself(cloud, monkeypatch):
    monkeypatch.setattr(leasing, "GIVE_UP_SECONDS", 0.5)
    waiting = cloud.start()
    cloud.jump("2h")
    cloud.distrust_the_clock()
    cloud.do(only_run)
    assert (cloud.receiver.calls, cloud.execution(waiting)["status"]) == ([], "QUEUED")


def test_a_server_that_starts_with_a_wrong_clock_leaves_the_roster_alone(cloud, events):
    async def serve(engine):
        async with on_the_roster(engine, ticks=True) as (schedules, _):
            while not (schedules.names or events("clock_wrong")):
                await asyncio.sleep(0.01)
            return schedules.names

    cloud.jump("2h")
    cloud.distrust_the_clock()
    assert cloud.do(serve) == []


def test_a_clock_that_was_found_right_costs_no_further_write(cloud):
    assert cloud.cost_of(cloud.start)[1] == 1
    assert cloud.cost_of(lambda: cloud.get("/v1/workflows"))[1] == 0
    cloud.tick()
    looks_for_unused_objects = cloud.now.minute % 10 == 7  # This test's clock is the real one.
    assert cloud.cost_of(cloud.tick) == (2 + looks_for_unused_objects, 1)


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_TRUST_CLOCK": "true"}])
def test_a_trusted_clock_is_not_compared_with_the_stores(cloud):
    cloud.jump("2h")
    assert cloud.run()["status"] == "COMPLETED"
    cloud.get("/v1/status", 200)


@pytest.mark.parametrize("wrong", [at("12:06"), at("14:00"), at("12:00", "2028-01-04")])
def test_schedules_go_on_when_the_clock_comes_back_and_no_time_runs_twice(world, events, wrong):
    world.schedule()
    tick_at(world, "12:01", "12:02", wrong, "12:03", "12:04")
    assert world.delivered() == [at("12:01"), at("12:02"), wrong, at("12:03"), at("12:04")]
    assert world.received("/job", "since") == [None, at("12:01"), at("12:02"), at("12:02"), at("12:03")]
    assert (world.skips(), world.view()["skipped"], len(events("clock_returned"))) == ([], 0, 1)
    [note] = notes(world)
    assert f"will not run again: {wrong}" in note and f"SINCE is back at {at('12:02')}" in note
    assert world.executions()[-1]["scheduled_at"] == at("12:04")
    world.get("/v1/status", 200)

    tick_at(world, wrong)
    pass_minutes(world, 70)
    assert len(set(world.delivered())) == len(world.delivered()) == world.view()["fired"] == 75


def test_a_clock_that_jumps_twice_and_stays_wrong_for_a_while_is_undone_too(world):
    world.schedule()
    tick_at(world, "12:01", "14:00", "14:01", "14:02", "18:00", "18:01", "12:07")
    assert world.delivered()[-2:] == [at("18:01"), at("12:07")]
    assert (world.skips(), world.view()["skipped"]) == ([("missed", 2), ("superseded", 3)], 5)
    assert [(each["at"], each["count"]) for each in world.client.attention()["missed"]] == [(at("12:02"), 2)]
    assert world.received("/job", "since")[-1] == at("12:01")


def test_times_that_ran_early_are_stepped_over_and_since_is_mended(world):
    world.schedule()
    tick_at(world, "12:01", "12:11")
    pass_minutes(world, 12)
    tick_at(world, "12:14")
    assert (world.view()["next_fire_at"], since(world)) == (at("12:24"), at("12:14"))


def test_a_one_off_time_that_was_called_missed_still_runs(world):
    world.schedule(at=at("13:00"), expect_success_every="1d")
    tick_at(world, "12:01", at("12:00", "2027-03-01"), "12:02")
    assert (world.view()["state"], world.view()["stale"], world.skips()) == ("active", False, [])
    assert world.client.attention()["missed"] == []
    tick_at(world, "13:00")
    assert world.delivered() == [at("13:00")]


def test_a_one_off_time_that_ran_early_says_so(world):
    world.receiver.answer("/job", 400)
    world.schedule(at=at("14:00"))
    tick_at(world, "12:01", "14:00", "12:02", "14:00")
    assert (world.delivered(), world.view()["fired"], world.view()["state"]) == ([at("14:00")], 1, "ended")
    assert "Ran early" in notes(world)[0]


def test_a_pause_that_ran_out_by_the_wrong_clock_holds_again(world):
    world.schedule()
    world.post("/v1/schedules/s/pause", {"note": "audit", "until": at("13:00")})
    tick_at(world, "12:01", "14:00", "12:02", "12:03", "13:00")
    assert world.delivered() == [at("14:00"), at("13:00")]


def test_what_was_saved_or_begun_under_the_wrong_clock_goes_on_with_no_tick_to_see_the_jump(world):
    world.workflow("ask", review="?", timeout="10m")
    world.receiver.answer("/job", 500, 200)
    tick_at(world, "12:01")
    world.jump(to=at("14:00"))
    world.schedule("later", workflow="ask")
    retrying, asking = world.start(), world.start("ask")
    world.do(only_run)
    queued = world.start()
    tick_at(world, "12:02", "12:02:10")
    assert [world.execution(each)["status"] for each in (retrying, queued)] == ["COMPLETED"] * 2
    assert world.execution(asking)["waiting"]["until"] == at("12:12")
    assert world.view("later")["next_fire_at"] == at("12:03")


def test_a_run_that_began_under_the_wrong_clock_and_ends_later_leaves_since_alone(world):
    world.schedule(cron="0 14 * * *")
    world.receiver.answer("/job", 500, 200)
    tick_at(world, "12:01", "14:00", "12:02", "12:03")
    assert (world.view()["last_status"], since(world)) == ("COMPLETED", None)


@pytest.mark.parametrize("dies_before", [writes.an_execution, writes.a_schedule, writes.clock_at(at("12:02"))])
def test_a_tick_that_dies_while_it_rewinds_leaves_the_job_to_the_next(world, dies_before):
    world.schedule()
    tick_at(world, "12:01", "14:00")
    world.jump(to=at("12:02"))
    world.stall(beat, before=dies_before)
    world.tick()
    assert (world.delivered()[-1], world.view()["skipped"], len(notes(world))) == (at("12:02"), 0, 1)


def test_a_process_that_stays_up_notices_the_return_by_itself(world):
    world.schedule()

    async def serve(engine):
        async with working(engine):
            for count, time in enumerate(("12:01", "14:00", "12:02"), 1):
                world.jump(to=at(time))
                await asyncio.to_thread(world.receiver.wait_for, count)
                while (await asyncio.to_thread(world.view))["blocked_by"]:
                    await asyncio.sleep(0.01)

    world.do(serve)
    assert world.delivered() == [at("12:01"), at("14:00"), at("12:02")]


def test_a_clock_that_is_wrong_for_minutes_purges_nothing_and_one_that_stays_right_does(world):
    done = world.run()["execution_id"]
    world.jump("366d")
    pass_minutes(world, 59)
    world.get(f"/v1/executions/{done}", 200)
    pass_minutes(world, 2)
    world.get(f"/v1/executions/{done}", 404)


def test_records_are_purged_even_if_ticks_come_only_hourly(world):
    done = world.run()["execution_id"]
    world.jump("31d")
    for _ in range(12):
        world.jump("1h")
        world.tick()
    world.get(f"/v1/executions/{done}", 404)


@pytest.mark.parametrize("wrong", [at("11:00"), at("00:00", "2000-01-01")])
def test_a_clock_that_jumps_back_repeats_nothing_and_is_reported(world, events, wrong):
    world.schedule()
    tick_at(world, "12:01", "12:02", wrong)
    assert f"gone back from {at('12:02')}" in world.get("/v1/status", 503)["problems"]["clock"]
    assert len(events("clock_wrong")) == 1
    tick_at(world, "12:03")
    assert (world.delivered(), world.skips(), notes(world)) == ([at("12:01"), at("12:02"), at("12:03")], [], [])
    world.get("/v1/status", 200)


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_TRUST_CLOCK": "true"}])
def test_a_store_that_began_under_a_fast_clock_follows_a_trusted_one(world):
    world.schedule()
    tick_at(world, "12:01", "09:00", "09:01")
    assert (world.delivered(), world.received("/job", "since")) == ([at("12:01"), at("09:01")], [None, None])
    world.get("/v1/status", 200)


def test_a_step_back_into_a_real_outage_is_not_taken_for_a_return(world):
    world.schedule()
    tick_at(world, "12:01", "15:00", "15:01", "14:00", "15:02")
    assert (world.delivered(), notes(world)) == ([at(time) for time in ("12:01", "15:00", "15:01", "15:02")], [])


def test_a_clock_that_comes_back_in_two_steps_is_followed(world):
    world.schedule()
    tick_at(world, "12:01", "17:00", "15:00", "12:03")
    assert world.delivered() == [at("12:01"), at("17:00"), at("12:03")]


def test_a_jump_too_small_to_leave_a_gap_is_undone_too(world):
    world.schedule(interval="10s")
    tick_at(world, "12:00:20", "12:01:45", "12:00:30")
    assert (world.delivered()[-1], world.received("/job", "since")[-1]) == (at("12:00:30"), at("12:00:20"))


def test_a_heartbeat_that_fails_under_a_wrong_clock_purges_nothing(world):
    async def locked(values, write):
        raise StoreUnavailable("database is locked")

    done = world.run()["execution_id"]
    world.jump("366d")
    with pytest.raises(StoreUnavailable):
        world.do(beat, locked)
    world.get(f"/v1/executions/{done}", 200)
