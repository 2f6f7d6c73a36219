"""Buffers, catching up, and the fields that end or pause a schedule."""

import pytest

from tests.support import writes
from tests.support.world import at, only_tick
from tickwork.dispatch.local import tick_and_run
from tickwork.model.errors import Refusal
from tickwork.model.requests.actions import PauseRequest
from tickwork.resources.schedules.operations import pause_schedule
from tickwork.rules.schedules import firing


def statuses(world):
    return [each["status"] for each in world.executions(schedule_id="s")]


def test_buffer_one_keeps_one_time_waiting_and_skips_the_rest(world):
    world.workflow("job", review="?")
    world.schedule(overlap="buffer_one")
    world.advance("4m")
    assert (statuses(world), world.skips()) == (["WAITING", "QUEUED"], [("buffer_full", 2)])
    world.review(f"s:{at('12:01')}")
    world.tick()
    assert statuses(world) == ["COMPLETED", "WAITING"]


def test_run_all_catches_up_in_order_within_its_window_and_each_run_gets_the_last_ones_cursor(world):
    world.workflow("job", yields=["Cursor"])
    world.replies("/job", *({"Cursor": number} for number in range(3)))
    world.schedule(cron="0 * * * *", overlap="buffer_all", catchup="run_all", catchup_window="3h")
    world.jump(to=at("17:30"))
    world.tick()
    assert (world.delivered(), world.skips()) == ([at("15:00"), at("16:00"), at("17:00")], [("missed", 2)])
    assert world.received("/job", "objects") == [{}, {"Cursor": 0}, {"Cursor": 1}]


def test_at_a_thousand_live_runs_run_all_waits_for_room_and_other_policies_skip(world):
    world.schedule("waits", interval="1s", overlap="buffer_all", catchup="run_all")
    world.schedule("skips", interval="1s", overlap="buffer_all", missed_after="1h")
    world.jump("1005s")
    assert world.do(only_tick).started == 2000
    assert (world.skips("waits"), world.view("waits")["next_fire_at"]) == ([], at("12:16:41"))
    assert (world.view("skips")["skipped"], world.view("skips")["recent"][0]["reason"]) == (5, "buffer_full")
    world.post(f"/v1/executions/waits:{at('12:00:01')}/cancel")
    world.jump("1m")
    assert world.do(only_tick).started == 1


def test_deleting_a_schedule_lets_the_running_one_finish_and_cancels_the_buffered(world):
    world.workflow("job", review="?")
    world.schedule(overlap="buffer_all")
    world.advance("3m")
    world.delete("/v1/schedules/s")
    world.review(f"s:{at('12:01')}")
    assert statuses(world) == ["COMPLETED", "CANCELLED", "CANCELLED"]


def test_a_backlog_and_a_hanging_target_do_not_hold_up_another_schedule(world):
    world.receiver.hang("/job")
    world.schedule("backlog", interval="1s", overlap="allow", catchup="run_all")
    world.schedule("same-workflow", at=at("12:08:20"))
    world.workflow("quick")
    world.schedule("on-time", workflow="quick", at=at("12:08:20"))
    world.jump("500s")
    ticking = world.begin(tick_and_run)
    world.receiver.wait_for(1, "/quick")
    assert "same-workflow" in {call.json["schedule_id"] for call in world.receiver.wait_for(171, "/job")}
    assert world.client.wait(f"on-time:{at('12:08:20')}")["finished_at"] == at("12:08:20")
    world.receiver.release("/job")
    assert ticking.result(120).started == 502
    assert len(world.receiver.calls_to("/job")) == 501


def test_max_runs_counts_scheduled_starts_only_and_can_be_raised(world):
    world.schedule(max_runs=2)
    world.trigger()
    world.advance("5m")
    assert (world.delivered(), world.view()["state"]) == ([None, at("12:01"), at("12:02")], "ended")
    assert world.patch("/v1/schedules/s", {"max_runs": 3})["next_fire_times"] == [at("12:06")]
    assert world.skips() == []


def test_an_excluded_day_has_no_occurrence(world):
    world.schedule(cron="0 9 * * *", exclude=["2027-01-05/2027-01-06"])
    world.advance("3d")
    assert (world.delivered(), world.skips()) == ([at("09:00", "2027-01-07")], [])


def test_a_timed_pause_ends_at_its_time_however_late_the_tick_is(world):
    world.schedule(overlap="allow")
    paused = world.post("/v1/schedules/s/pause", {"note": "Migration", "until": at("12:10")})
    assert paused["pause"] == {
        "note": "Migration",
        "until": at("12:10"),
        "at": at("12:00"),
        "actor": "api-token",
        "pause_id": None,
        "by_failures": False,
    }
    world.jump(to=at("12:11"))
    assert world.view()["state"] == "active"
    world.tick()
    assert sorted(world.delivered()) == [at("12:10"), at("12:11")]


def test_a_trigger_with_a_key_starts_once_and_one_with_a_time_runs_that_occurrence(world):
    world.schedule(cron="0 * * * *")
    first, again = (world.post("/v1/schedules/s/trigger", headers={"Idempotency-Key": "k"}) for _ in range(2))
    assert (first, world.view()["fired"]) == (again, 1)
    world.tick()
    assert world.trigger(scheduled_at=at("09:00"))["execution_id"] == f"s:{at('09:00')}"
    assert world.trigger(scheduled_at=at("09:00")) == {"schedule_id": "s", "started": False, "skipped": "exists"}
    for time, cause in [(at("09:30"), "not one of"), (at("13:00"), "still to come")]:
        assert cause in world.post("/v1/schedules/s/trigger", {"scheduled_at": time}, 400)["error"]["message"]


def test_a_page_of_backlogs_is_worked_through_in_shares(world, monkeypatch):
    monkeypatch.setattr(firing, "STARTS_PER_PAGE", 20)
    world.fill(10, cron="* * * * *", overlap="allow", catchup="run_all")
    world.jump("6m")
    report = world.do(only_tick)
    assert (report.claimed, report.started, report.skipped) == (30, 60, 0)


def test_a_pause_whose_end_passes_while_its_request_is_held_up_is_refused(world):
    world.schedule()
    slow = world.stall(lambda engine: pause_schedule(engine, "s", PauseRequest(until=at("12:01"))), before=writes.pause)
    world.advance("2m")
    with pytest.raises(Refusal, match="has passed"):
        slow.resume()
    assert [each["action"] for each in world.timeline() if each["kind"] == "change"] == ["created"]
