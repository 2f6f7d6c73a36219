import pytest
from playwright.sync_api import expect

from tests.support.page import button, confirm, field, refresh, row
from tests.support.world import at


@pytest.fixture
def ana(world):
    """The headers of a colleague's requests."""
    token = world.post("/v1/keys", {"name": "ana", "role": "operate"})["token"]
    return {"Authorization": f"Bearer {token}"}


def test_a_row_refreshes_around_its_editor_and_asks_before_it_lifts_a_colleagues_pause(page, world, ana):
    world.schedule()
    page.goto("/#/schedules")
    button(page, "Edit").click()
    field(row(page), "When").select_option(label="Every 15 minutes")
    world.post("/v1/schedules/s/pause", {"note": "Audit", "until": at("14:00")}, headers=ana)
    refresh(page)
    expect(row(page)).to_contain_text("Disabled by ana: Audit")

    page.get_by_role("switch").click()
    expect(page.get_by_role("dialog")).to_contain_text("Disabled by ana until Mon 4 Jan, 15:00: Audit")
    confirm(page, "Keep it disabled")
    button(page, "Save").click()
    expect(button(page, "Edit")).to_be_focused()
    assert (world.view()["cron"], world.view()["pause"]["note"]) == ("*/15 * * * *", "Audit")
    page.get_by_role("switch").click()
    confirm(page, "Enable")
    expect(page.get_by_role("switch")).to_be_checked()


def test_a_switch_that_is_out_of_date_keeps_a_colleagues_pause(page, world, ana):
    world.schedule()
    page.goto("/#/schedules")
    expect(page.get_by_role("switch")).to_be_checked()
    hers = world.post("/v1/schedules/s/pause", {"note": "Audit", "until": at("14:00")}, headers=ana)["pause"]
    page.get_by_role("switch").click()
    expect(page.locator("#toasts")).to_contain_text("s was left as it is. Disabled by ana")
    assert world.view()["pause"] == hers


def test_the_list_enables_the_schedules_that_it_shows(page, world):
    for name in ("pay-a", "pay-b", "other"):
        world.schedule(name, paused=True)
    page.goto("/#/schedules?search=pay")
    button(page, "Enable these…").click()
    confirm(page, "Enable 2 schedules")
    expect(page.get_by_role("dialog")).to_contain_text("Enabled 2 schedules.")
    assert [each["schedule_id"] for each in world.get("/v1/schedules", state="paused")["schedules"]] == ["other"]


def test_a_schedule_that_kept_failing_is_called_disabled(page, world):
    world.replies("/job", 400)
    world.schedule(pause_after_failures=1)
    world.advance("1m")
    page.goto("/#/schedules")
    expect(row(page)).to_contain_text("Disabled: Too many of its runs failed in a row")
    expect(row(page)).not_to_contain_text("Paused")


def test_pausing_a_queue_asks_before_it_replaces_a_colleagues_pause(page, world, ana):
    world.put("/v1/queues/erp", {"concurrency": 1})
    page.goto("/#/queues")
    button(page, "Pause").click()
    field(page, "Note").fill("Outage")
    world.post("/v1/queues/erp/pause", {"note": "Audit"}, headers=ana)
    confirm(page, "Pause")
    expect(page.get_by_text("Paused by ana: Audit")).to_be_visible()
    assert world.get("/v1/queues/erp")["pause"]["note"] == "Audit"
    confirm(page, "Replace")
    expect(row(page, "erp")).to_contain_text("Outage")
