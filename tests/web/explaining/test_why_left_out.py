"""`why` names what ruled a time out."""

from tests.support.one_store import on_each_store
from tests.support.world import at

PATH = "/v1/schedules/s/why"


def test_a_start_an_end_and_an_excluded_date_are_named(world):
    start, end = at("00:00", "2027-01-06"), at("00:00", "2027-01-20")
    world.schedule(
        cron="0 1 * * *", timezone="Asia/Tokyo", start_at=start, end_at=end, exclude=["2027-01-09/2027-01-10"]
    )
    expected = {
        "2027-01-06": ("before_start", {"start_at": start}, "before the schedule's start, Wed 2027-01-06 09:00"),
        "2027-01-09": ("excluded", {"date": "2027-01-09"}, "2027-01-09 is an excluded date"),
        "2027-01-21": ("after_end", {"end_at": end}, "after the schedule's end, Wed 2027-01-20 09:00"),
    }
    for day, (reason, params, words) in expected.items():
        told = world.get(PATH, at=f"{day} 01:00")
        assert (told["outcome"], told["reason"], told["params"]) == ("not_a_time", reason, params)
        assert words in told["sentence"]
    assert world.get(PATH, at="2027-01-11 02:00")["reason"] == "not_a_time"


@on_each_store
def test_a_closed_day_is_still_the_cause_after_the_calendars_description_changes(world):
    world.put("/v1/calendars/office", {"closed": ["2027-01-05"]})
    world.schedule(cron="0 9 * * *", calendar="office")
    world.jump("1d")
    before = world.get(PATH, at="2027-01-05 09:00")
    assert before["sentence"].endswith("5 January is closed in the calendar office, so nothing runs that day.")
    for description in ("Ours", "Theirs"):
        world.put("/v1/calendars/office", {"closed": ["2027-01-05"], "description": description})
        assert world.get(PATH, at="2027-01-05 09:00") == before
        world.jump("1m")
    world.put("/v1/calendars/office", {"closed": ["2027-01-05", "2027-02-01"]})
    assert world.get(PATH, at="2027-01-05 09:00")["outcome"] == "unknown"
