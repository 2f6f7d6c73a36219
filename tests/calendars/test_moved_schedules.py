"""A calendar's save says whose next time it changes."""

from tests.calendars.test_edits import calendar, day
from tests.support.one_store import on_each_store
from tickwork.resources.calendars import operations as calendars

BANK = "/v1/calendars/bank"
PAYROLL = {"cron": "0 8 25 * *", "calendar": "bank", "roll": "previous"}
CLOSING = {"closed": ["2027-01-25"]}


def moved_ids(saved):
    return [each["schedule_id"] for each in saved["moved_schedules"]]


@on_each_store
def test_a_dry_run_and_a_save_list_the_schedules_whose_next_time_changes(world):
    calendar(world)
    world.schedule("payroll", **PAYROLL)
    world.schedule("paused", **PAYROLL, paused=True)
    world.schedule("rent", **PAYROLL | {"cron": "0 8 20 * *"})
    world.schedule("once", at=day("01-25"), calendar="bank")
    expected = [
        {"schedule_id": "once", "from": day("01-25"), "to": None, "runs_at_once": False},
        {"schedule_id": "payroll", "from": day("01-25"), "to": day("01-22"), "runs_at_once": False},
    ]
    assert world.put(f"{BANK}?dry_run=true", CLOSING)["moved_schedules"] == expected
    assert world.view("payroll")["next_fire_at"] == day("01-25")
    saved = world.put(BANK, CLOSING)
    assert (saved["moved_schedules"], saved["more_may_move"]) == (expected, False)
    assert world.put(BANK, saved | {"description": "Edited"})["moved_schedules"] == []


def test_a_time_that_the_save_moves_into_the_past_is_listed_as_running_at_once(world):
    calendar(world)
    world.schedule(**PAYROLL)
    world.advance(to=day("01-23"))
    (moved,) = world.put(f"{BANK}?dry_run=true", CLOSING)["moved_schedules"]
    assert moved == {"schedule_id": "s", "from": day("01-25"), "to": day("01-22"), "runs_at_once": True}
    world.advance("1h")
    assert world.delivered() == []


def test_a_rollback_lists_them_too(world):
    calendar(world)
    world.schedule(**PAYROLL)
    world.advance("1m")
    world.put(BANK, CLOSING)
    edit = world.get("/v1/history", kind="calendar")["entries"][0]
    (told,) = world.post(f"/v1/history/{edit['entry_id']}/rollback")["warnings"]
    assert told == f"The next time of s moves from {day('01-22')} to {day('01-25')}."


@on_each_store
def test_a_team_is_not_told_of_other_teams_schedules(world, monkeypatch):
    monkeypatch.setattr(calendars, "SCHEDULES_COMPARED", 1)
    world.put("/v1/calendars/hr-bank", {})
    for name in ("aaa", "hr-pay", "ops-pay"):
        world.schedule(name, **PAYROLL | {"calendar": "hr-bank"})
    token = world.post("/v1/keys", {"name": "hr", "role": "write", "prefixes": ["hr-"]})["token"]
    saved = world.put("/v1/calendars/hr-bank", CLOSING, headers={"Authorization": f"Bearer {token}"})
    assert (moved_ids(saved), saved["more_may_move"]) == (["hr-pay"], False)


def test_the_list_is_bounded_and_says_when_there_may_be_more(world, monkeypatch):
    calendar(world)
    for name in "abc":
        world.schedule(name, **PAYROLL)
    for limit in ("SCHEDULES_COMPARED", "MOVES_LISTED"):
        with monkeypatch.context() as patch:
            patch.setattr(calendars, limit, 2)
            saved = world.put(f"{BANK}?dry_run=true", CLOSING)
        assert (moved_ids(saved), saved["more_may_move"]) == (["a", "b"], True)
