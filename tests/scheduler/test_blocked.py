"""A schedule that keeps skipping its times for a live run."""

import pytest

from tests.support.one_store import on_each_store
from tests.support.world import at


@pytest.fixture(autouse=True)
def alert_workflow(world):
    world.workflow("alert", send="input")


def blocked(world):
    return world.client.attention()["blocked"]


@on_each_store
def test_a_schedule_behind_a_paused_queue_is_blocked_after_an_hour_and_alerts_once(world):
    world.put("/v1/queues/erp", {"concurrency": 1})
    world.post("/v1/queues/erp/pause")
    world.workflow("job", queue="erp")
    world.schedule(cron="*/30 * * * *", notify="alert")
    world.advance(to=at("14:00"))
    assert (blocked(world), world.received("/alert", "event")) == ([], [])
    world.advance(to=at("16:00"))
    held = f"s:{at('12:30')}"
    assert blocked(world) == [{"schedule_id": "s", "since": at("13:00"), "skipped": 7, "blocked_by": held}]
    assert world.received("/alert", "event") == ["blocked"]
    assert held in world.received("/alert", "text")[0]
    world.post("/v1/queues/erp/resume")
    world.tick()
    assert (world.delivered(), blocked(world)) == ([at("12:30")], [])


@pytest.mark.parametrize("overlap", ["skip", "buffer_one"])
def test_a_daily_schedule_is_blocked_an_hour_after_its_skip_and_not_a_day(world, overlap):
    world.workflow("job", review="?")
    world.schedule(cron="0 13 * * *", overlap=overlap, notify="alert")
    stuck = world.trigger()["execution_id"]
    world.trigger()
    world.advance(to=at("14:00:01"))
    assert ([each["blocked_by"] for each in blocked(world)], world.received("/alert", "event")) == (
        [stuck],
        ["blocked"],
    )
    world.review(stuck)
    assert blocked(world) == []


def test_a_run_that_ends_within_the_hour_blocks_nothing(world):
    world.workflow("job", review="?")
    world.schedule(cron="0 13 * * *", notify="alert")
    slow = world.trigger()["execution_id"]
    world.advance(to=at("13:59"))
    world.review(slow)
    world.trigger()
    world.advance("5h")
    assert (world.skips(), blocked(world), world.received("/alert", "event")) == ([("overlap", 1)], [], [])


def test_a_schedule_that_meets_another_short_run_each_time_is_blocked_too(world):
    world.workflow("job", review="?", timeout="2m")
    world.schedule("rival", cron="29,59 * * * *")
    world.schedule(cron="0,30 * * * *", overlap_scope="workflow", notify="alert")
    world.advance(to=at("16:15"))
    assert [(each["since"], each["skipped"]) for each in blocked(world)] == [(at("12:30"), 8)]
    assert world.received("/alert", "event") == ["blocked"]


def test_a_block_by_another_starters_run_is_lifted_within_an_hour_of_its_end(world):
    world.workflow("job", review="?")
    world.schedule(cron="0 13 * * *", overlap_scope="workflow", notify="alert")
    other = world.start()
    world.advance(to=at("14:30"))
    assert [each["blocked_by"] for each in blocked(world)] == [other]
    assert other not in world.received("/alert", "text")[0]  # The alert's reader may not reach that run.
    world.review(other)
    world.advance("1h")
    assert blocked(world) == []


def test_a_pause_ends_a_block_and_a_new_one_takes_its_own_hour(world):
    world.workflow("job", review="?")
    world.schedule(cron="*/30 * * * *", notify="alert")
    world.advance(to=at("14:10"))
    world.post("/v1/schedules/s/pause")
    assert blocked(world) == []
    world.post("/v1/schedules/s/resume")
    world.advance(to=at("15:30"))
    assert blocked(world) == []
    world.advance("1s")
    assert world.received("/alert", "event") == ["blocked", "blocked"]


def test_an_alert_workflow_that_is_added_later_hears_of_the_block(world):
    world.workflow("job", review="?")
    world.schedule(cron="*/30 * * * *")
    world.advance(to=at("14:10"))
    world.patch("/v1/schedules/s", {"notify": "alert"})
    world.advance("1h")
    assert world.received("/alert", "event") == ["blocked"]
