"""Nobody is paid twice, whatever happens to the calendar."""

import pytest

from tests.support.one_store import on_each_store
from tests.support.world import at


def calendar(world, *closed, **fields):
    world.put("/v1/calendars/bank", {"closed": [f"2027-{each}" for each in closed], **fields})


def day(date, clock="08:00"):
    return at(clock, f"2027-{date}")


@pytest.fixture
def payroll(world):
    """On Monday the 25th, or the open day before."""
    calendar(world)
    world.workflow("alert")
    world.schedule(cron="0 8 25 * *", calendar="bank", roll="previous", notify="alert")
    return world


@on_each_store
def test_closing_payday_brings_it_forward_and_opening_it_again_does_not_repeat_it(payroll):
    calendar(payroll, "01-25")
    payroll.advance(to=day("01-23"))
    assert payroll.delivered() == [day("01-22")]
    calendar(payroll)
    payroll.advance(to=day("01-31"))
    assert payroll.post("/v1/schedules/s/backfill", {"from": day("01-05"), "to": day("01-31")})["created"] == []
    payroll.advance(to=day("02-26"))
    assert payroll.delivered() == [day("01-22"), day("02-25")]


@on_each_store
def test_a_time_that_an_edit_moves_into_the_past_runs_at_once_and_the_timeline_says_why(payroll):
    payroll.advance(to=day("01-23"))
    calendar(payroll, "01-25")
    assert payroll.view()["next_fire_times"][:2] == [day("01-22"), day("02-25")]
    payroll.advance("1m")
    assert (payroll.delivered(), payroll.skips(), payroll.received("/alert", "input")) == ([day("01-22")], [], [])
    (told,) = (each["note"] for each in payroll.timeline() if each.get("action") == "moved")
    assert "Fri 2027-01-22 08:00" in told
    assert "calendar" in told
    assert payroll.get("/v1/schedules/s/why", at=day("01-25"))["outcome"] == "ran"
    calendar(payroll)
    payroll.advance(to=day("02-26"))
    assert payroll.delivered() == [day("01-22"), day("02-25")]


def test_undoing_such_an_edit_before_a_tick_lets_the_time_run_on_its_own_day(payroll):
    payroll.advance(to=day("01-23"))
    calendar(payroll, "01-25")
    payroll.patch("/v1/schedules/s", {"description": "Stores the move"})
    calendar(payroll)
    payroll.advance(to=day("01-26"))
    assert payroll.delivered() == [day("01-25")]


def test_a_moved_time_runs_though_it_was_the_last_and_no_tick_came_for_a_day(payroll):
    payroll.patch("/v1/schedules/s", {"end_at": day("01-31"), "missed_after": "1m"})
    payroll.advance(to=day("01-23"))
    calendar(payroll, "01-25")
    payroll.jump(to=day("01-24"))
    assert payroll.view()["state"] == "active"
    payroll.advance("1m")
    assert (payroll.delivered(), payroll.view()["state"]) == ([day("01-22")], "ended")


@pytest.mark.parametrize(
    ("fields", "ran", "skips"),
    [
        ({"overlap": "buffer_all"}, ["08:00", "16:00"], []),
        ({"overlap": "skip"}, ["16:00"], [("superseded", 1)]),
        ({"overlap": "allow", "max_runs": 1}, ["08:00"], []),
    ],
)
def test_moved_times_keep_to_the_schedules_policies(payroll, fields, ran, skips):
    payroll.patch("/v1/schedules/s", {"cron": "0 8,16 25 * *", **fields})
    payroll.advance(to=day("01-23"))
    calendar(payroll, "01-25")
    payroll.advance(to=day("01-31"))
    assert (payroll.delivered(), payroll.skips()) == ([day("01-22", each) for each in ran], skips)


def test_a_moved_time_that_overlap_refuses_is_recorded_and_alerts(payroll):
    payroll.workflow("job", review="Pay?", timeout="30d")
    payroll.advance(to=day("01-23"))
    payroll.trigger()
    calendar(payroll, "01-25")
    payroll.advance("1m")
    assert payroll.skips() == [("overlap", 1)]
    assert [each["event"] for each in payroll.received("/alert", "input")] == ["missed"]


@pytest.mark.parametrize(("action", "reason"), [({"paused": True}, "paused"), ({"cron": "0 8 20 * *"}, "edited")])
def test_a_pause_or_a_new_timing_records_a_moved_time_as_skipped(payroll, action, reason):
    payroll.advance(to=day("01-23"))
    calendar(payroll, "01-25")
    payroll.patch("/v1/schedules/s", action)
    payroll.advance(to=day("01-31"))
    assert (payroll.delivered(), payroll.skips()) == ([], [(reason, 1)])


def test_a_time_that_was_skipped_does_not_run_because_its_day_is_closed_afterwards(payroll):
    payroll.patch("/v1/schedules/s", {"cron": "0 8,16 25 * *", "missed_after": "1m"})
    payroll.jump(to=day("01-25", "12:00"))
    payroll.advance("1m")
    calendar(payroll, "01-25")
    payroll.advance(to=day("01-31"))
    assert (payroll.delivered(), payroll.skips()) == ([day("01-22", "16:00")], [("missed", 1)])


def test_a_daily_time_that_joins_one_that_has_run_adds_no_run(payroll):
    payroll.patch("/v1/schedules/s", {"cron": "0 8 * * *"})
    payroll.advance(to=day("01-05", "12:00"))
    calendar(payroll, "01-06")
    payroll.advance(to=day("01-07", "12:00"))
    assert (payroll.delivered(), payroll.skips()) == ([day("01-05"), day("01-07")], [])


def test_a_day_opened_after_month_end_has_run_is_no_second_month_end(world):
    calendar(world)
    world.schedule(cron="0 8 * * *", calendar="bank", business_days=[-1])
    world.advance(to=day("01-29", "12:00"))
    calendar(world, open=["2027-01-30"])
    world.advance(to=day("03-01"))
    assert world.delivered() == [day("01-29"), day("02-26")]


def test_a_time_that_rolls_back_to_before_the_schedule_was_made_is_warned_of(world):
    calendar(world, "01-05")
    saved = world.schedule(cron="0 8 5 * *", calendar="bank", roll="previous")
    assert saved["next_fire_at"] == day("02-05")
    assert any("Mon 2027-01-04 08:00" in each for each in saved["warnings"])
