"""Which zone a schedule gets from a patch, and from the client's datetimes."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tickwork import Client

BERLIN = ZoneInfo("Europe/Berlin")
MONTHLY = {"rrule": "FREQ=MONTHLY", "start_at": datetime(2027, 2, 1, 0, 30, tzinfo=BERLIN)}


@pytest.fixture
def client(world):
    with Client(world.url, world.token) as connected:
        yield connected


@pytest.mark.parametrize(
    "patch",
    [{"cron": "TZ=Asia/Tokyo 0 9 * * *"}, {"rrule": "DTSTART;TZID=Asia/Tokyo:20270106T090000\nRRULE:FREQ=DAILY"}],
)
def test_a_patch_whose_expression_names_a_zone_replaces_the_stored_one(world, patch):
    world.schedule(cron="TZ=Europe/Berlin 0 9 * * *")
    assert world.patch("/v1/schedules/s", {"cron": "0 9 * * *"})["timezone"] == "Europe/Berlin"
    world.call("PATCH", "/v1/schedules/s", patch | {"timezone": "Europe/Berlin"}, 400)
    assert world.patch("/v1/schedules/s", patch)["timezone"] == "Asia/Tokyo"


def test_the_client_takes_a_schedules_zone_from_its_start(client):
    saved = client.put_schedule("s", workflow="job", **MONTHLY)
    assert (saved["timezone"], saved["next_fire_times"][1]) == ("Europe/Berlin", "2027-02-28T23:30:00Z")
    assert client.create_schedule(workflow="job", **MONTHLY)["timezone"] == "Europe/Berlin"
    assert client.preview(**MONTHLY) == client.preview(**MONTHLY, timezone="Europe/Berlin")
    assert client.put_schedule("s", workflow="job", **MONTHLY, timezone="UTC")["timezone"] == "UTC"


def test_a_new_start_leaves_the_zone_of_an_existing_schedule(client):
    client.put_schedule("s", workflow="job", cron="0 9 * * *", timezone=ZoneInfo("Asia/Tokyo"))
    assert client.update_schedule("s", start_at=MONTHLY["start_at"])["timezone"] == "Asia/Tokyo"
    assert client.update_schedule("s", timezone=BERLIN)["timezone"] == "Europe/Berlin"
