"""A schedule with a rule, from outside."""

import pytest

from tests.support.one_store import on_each_store
from tests.support.world import at

SPRINT = {"rrule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=WE", "start_at": "2027-01-06 09:00", "timezone": "Europe/Berlin"}
PASTED = "DTSTART;TZID=Europe/Berlin:20270106T090000\r\nRRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=WE\r\n"


@on_each_store
def test_every_other_wednesday_keeps_its_local_time_into_summer(world):
    world.schedule(**SPRINT)
    world.advance(to=at("00:00", "2027-04-01"))
    winter = [at("08:00", f"2027-{day}") for day in ("01-06", "01-20", "02-03", "02-17", "03-03", "03-17")]
    assert world.delivered() == [*winter, at("07:00", "2027-03-31")]
    assert world.view()["timing_description"].startswith("Every other week on Wednesday at 09:00 (Europe/Berlin)")


@pytest.mark.parametrize(
    "timing",
    [
        SPRINT,
        {"rrule": PASTED},
        {"rrule": PASTED, "timezone": "europe/berlin", "end_at": "2027-06-01 00:00"},
        {"rrule": PASTED, "end_at": "2027-06-01 00:00"},
        # In UTC its start is a Tuesday, and it would never fire.
        SPRINT | {"rrule": "FREQ=DAILY;INTERVAL=7;BYDAY=WE", "start_at": "2027-01-06 00:30"},
    ],
)
def test_a_view_saved_again_is_no_edit(world, timing):
    world.schedule(**timing)
    view, timeline = world.view(), world.timeline()
    world.advance("1m")
    world.put("/v1/schedules/s", view)
    assert view["timezone"] == "Europe/Berlin"
    assert (world.view(), world.timeline()) == (view, timeline)


def test_a_rule_and_a_cron_replace_each_other(world):
    world.schedule(cron="0 9 * * *")
    assert world.patch("/v1/schedules/s", {"rrule": PASTED})["cron"] is None
    answer = world.patch("/v1/schedules/s", {"cron": "0 9 * * *"})
    assert (answer["rrule"], answer["timezone"]) == (None, "Europe/Berlin")


def test_a_rule_that_never_fires_is_refused_as_an_edit_too(world):
    world.schedule(**SPRINT)
    never = world.view() | {"rrule": "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"}
    assert "would never fire" in str(world.put("/v1/schedules/s", never, status=400))


def test_a_rule_rolls_off_a_closed_day(world):
    world.put("/v1/calendars/bank", {"closed": ["2027-01-20"]})
    world.schedule(**SPRINT, calendar="bank", roll="previous")
    world.advance(to=at("00:00", "2027-02-04"))
    assert world.delivered() == [at("08:00", f"2027-{day}") for day in ("01-06", "01-19", "02-03")]


def test_a_long_list_of_exdates_fits(world):
    lines = [f"EXDATE;TZID=Europe/Berlin:2027{month:02}{day:02}T090000" for month in (1, 2) for day in range(1, 29)]
    world.schedule(rrule=PASTED + "\r\n".join(lines))
    assert world.view()["next_fire_at"] == at("08:00", "2027-03-03")
