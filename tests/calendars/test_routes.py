"""Saving, reading, deleting and rolling back calendars."""

from datetime import date, timedelta

from tests.support.one_store import on_each_store

UK = "/v1/calendars/uk"


@on_each_store
def test_a_calendar_is_saved_read_listed_and_deleted_once_nothing_uses_it(world):
    world.put(f"{UK}?dry_run=true", {})
    assert world.get(UK, 404)["error"]["code"] == "CALENDAR_NOT_FOUND"
    saved = world.put(UK, {"holidays": ["gb-eng"], "closed": ["2027-12-29"], "open": ["2027-12-26"]}, 201)
    assert world.put(UK, saved, 200) == saved
    assert [saved.pop(each) for each in ("warnings", "moved_schedules", "more_may_move")] == [[], [], False]
    assert world.get("/v1/calendars")["calendars"] == [world.get(UK)] == [saved]
    closed = world.get(f"{UK}/days", **{"from": "2027-12-25", "to": "2027-12-29"})["closed"]
    assert [each["date"][-2:] for each in closed] == ["25", "27", "28", "29"]
    world.schedule(calendar="uk")
    assert '"s"' in world.delete(UK, 409)["error"]["message"]
    world.delete("/v1/schedules/s")
    world.delete(UK)
    assert world.get("/v1/calendars")["calendars"] == []


@on_each_store
def test_an_edit_and_a_delete_can_be_rolled_back_with_the_warnings_of_a_save(world):
    first = world.put(UK, {"holidays": ["GB:public"]})
    world.advance("1m")
    world.put(UK, {"holidays": ["GB-ENG"]})
    world.advance("1m")
    world.delete(UK)
    deleted, edited, _ = world.get("/v1/history", kind="calendar")["entries"]
    assert world.post(f"/v1/history/{deleted['entry_id']}/rollback")["warnings"] == []
    assert world.get(UK)["holidays"] == ["GB-ENG"]
    assert world.post(f"/v1/history/{edited['entry_id']}/rollback")["warnings"] == first["warnings"] != []
    assert world.get(UK)["holidays"] == ["GB:public"]


@on_each_store
def test_a_calendar_at_its_limits_works_and_one_past_them_is_refused(world):
    days = [date(2027, 1, 5) + timedelta(2 * n) for n in range(5000)]
    full = {"weekend": [], "closed": [f"{day}/{day}" for day in days], "description": "é" * 2000}
    world.put(UK, full)
    world.put(UK, full | {"description": "Edited"})
    assert world.schedule(cron="0 8 5 * *", calendar="uk", roll="next")["next_fire_at"].startswith("2027-01-06")
    assert len(world.get(f"{UK}/days", **{"from": "2027-01-05", "to": str(days[1829])})["closed"]) == 1830
    world.get(f"{UK}/days", 400, **{"from": "2027-01-05", "to": str(days[1830])})
    for more in ({"open": ["2027-01-05"]}, {"closed": ["2027-01-05"] * 5001}, {"holidays": ["US"] * 21}):
        assert world.put(UK, full | more, 400)["error"]["code"] == "INVALID_CALENDAR"
