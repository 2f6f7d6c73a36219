"""Finding a country's code, and the schedules that use a calendar."""

from tests.support.one_store import on_each_store
from tickwork import Client
from tickwork.timing.calendars.holiday_lists import checked_code


def test_every_listed_country_can_be_saved_and_the_united_kingdom_comes_in_parts(world):
    with Client(world.url, world.token) as client:
        codes = {each["name"]: each["code"] for each in client.list_holidays()}
    assert (codes["United States"], codes["United Kingdom: Scotland"]) == ("US", "GB-SCT")
    assert "United Kingdom" not in codes
    for code in codes.values():
        assert checked_code(code).startswith(code)


@on_each_store
def test_schedules_are_listed_by_their_calendar(world):
    for name in ("office", "bank"):
        world.put(f"/v1/calendars/{name}", {})
    world.schedule("a", calendar="office")
    world.schedule("b", calendar="bank")
    world.schedule("c")
    for other in ({}, {"workflow": "job"}, {"state": "active"}):
        found = world.get("/v1/schedules", calendar="office", **other)["schedules"]
        assert [each["schedule_id"] for each in found] == ["a"]
