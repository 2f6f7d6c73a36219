"""A schedule never ends up in UTC by accident."""

import pytest

from tests.support.one_store import on_each_store

TOKYO_RULE = "DTSTART;TZID=Asia/Tokyo:20270105T090000\nRRULE:FREQ=DAILY"
MONTHLY = {"workflow": "job", "rrule": "FREQ=MONTHLY", "start_at": "2027-02-01T00:30:00+01:00"}
TEN_IN_TOKYO = "2027-01-05T01:00:00Z"


@on_each_store
def test_a_partial_edit_that_drops_the_prefix_keeps_the_zone(world):
    world.schedule(cron="TZ=Asia/Tokyo 0 9 * * *")
    assert world.patch("/v1/schedules/s", {"cron": "0 10 * * *"})["warnings"] == []
    assert (world.view()["timezone"], world.view()["next_fire_at"]) == ("Asia/Tokyo", TEN_IN_TOKYO)


@pytest.mark.parametrize(
    ("saved", "patch"),
    [
        ({"cron": "CRON_TZ=Asia/Tokyo 0 9 * * *"}, {"cron": "0 10 * * *"}),
        ({"cron": "tz=Asia/Tokyo 0 9 * * *", "timezone": "Asia/Tokyo"}, {"cron": "0 10 * * *"}),
        ({"cron": "TZ=Asia/Tokyo 0 9 * * *"}, {"at": "2027-01-05 10:00"}),
        ({"cron": "TZ=Asia/Tokyo 0 9 * * *"}, {"rrule": "FREQ=DAILY", "start_at": "2027-01-05T10:00:00+09:00"}),
        ({"rrule": TOKYO_RULE}, {"rrule": "DTSTART:20270105T100000\nRRULE:FREQ=DAILY"}),
        ({"rrule": TOKYO_RULE}, {"cron": "0 10 * * *"}),
    ],
)
def test_the_zone_is_kept_wherever_it_was_written_and_whatever_replaces_it(world, saved, patch):
    world.schedule(**saved)
    edited = world.patch("/v1/schedules/s", patch)
    assert (edited["timezone"], edited["next_fire_at"]) == ("Asia/Tokyo", TEN_IN_TOKYO)


@pytest.mark.parametrize(
    ("patch", "zone"),
    [
        ({"cron": "TZ=Europe/Paris 0 10 * * *"}, "Europe/Paris"),
        ({"cron": "0 10 * * *", "timezone": "Europe/Paris"}, "Europe/Paris"),
        ({"cron": "0 10 * * *", "timezone": None}, "UTC"),
        ({"rrule": "DTSTART:20270105T100000Z\nRRULE:FREQ=DAILY"}, "UTC"),
    ],
)
def test_a_partial_edit_that_names_another_zone_gets_it(world, patch, zone):
    world.schedule(cron="TZ=Asia/Tokyo 0 9 * * *")
    assert world.patch("/v1/schedules/s", patch)["timezone"] == zone


@pytest.mark.parametrize("cron", [5, ["0 10 * * *"], "TZ=Nowhere 0 10 * * *"])
def test_a_bad_replacement_is_refused_at_its_own_field(world, cron):
    world.schedule(cron="TZ=Asia/Tokyo 0 9 * * *")
    assert world.patch("/v1/schedules/s", {"cron": cron}, 400)["error"]["field"] == "cron"


@pytest.mark.parametrize(
    ("event", "spelling"),
    [
        ("Mon *-*-* 09:00 Asia/Tokyo", "TZ=Asia/Tokyo 0 9 * * MON"),
        ("OnCalendar=daily Asia/Tokyo", "TZ=Asia/Tokyo 0 0 * * *"),
    ],
)
def test_the_spelling_offered_for_a_systemd_event_keeps_its_zone(world, event, spelling):
    assert f'"{spelling}"' in world.post("/v1/preview", {"cron": event}, 400)["error"]["message"]


def test_a_rule_that_starts_at_an_offset_and_names_no_zone_is_refused(world):
    timing = {name: value for name, value in MONTHLY.items() if name != "workflow"}
    for refused in (world.put("/v1/schedules/s", MONTHLY, 400), world.post("/v1/preview", timing, 400)):
        assert refused["error"]["field"] == "start_at"
        assert '"timezone"' in refused["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "second_time"),
    [
        ({"timezone": "Europe/Berlin"}, "2027-02-28T23:30:00Z"),
        ({"timezone": "UTC"}, "2027-03-31T23:30:00Z"),
        ({"start_at": "2027-02-01T00:30:00+00:00"}, "2027-03-01T00:30:00Z"),
        ({"rrule": "DTSTART:20270101T090000\nRRULE:FREQ=MONTHLY"}, "2027-03-01T09:00:00Z"),
        ({"rrule": None, "cron": "0 9 1 * *"}, "2027-03-01T09:00:00Z"),
    ],
)
def test_an_offset_is_accepted_when_it_leaves_no_doubt(world, fields, second_time):
    assert world.put("/v1/schedules/s", MONTHLY | fields)["next_fire_times"][1] == second_time


@on_each_store
def test_a_stored_rule_that_counts_in_utc_can_be_edited_and_keeps_its_times(world):
    saved = world.put("/v1/schedules/s", MONTHLY | {"timezone": "UTC"})
    assert world.patch("/v1/schedules/s", {"description": "Rent"})["next_fire_times"] == saved["next_fire_times"]
    assert world.put("/v1/schedules/s", saved)["next_fire_times"] == saved["next_fire_times"]
