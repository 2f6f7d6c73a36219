"""The schedule and calendar views name causes, and show what will really happen."""

import pytest
from playwright.sync_api import expect

from tests.page.views.test_calendars import day
from tests.page.views.test_schedule_form import unfold
from tests.support.page import button, confirm, field, link, refresh, row
from tests.support.world import at


def test_custom_drops_a_presets_business_days_and_once_asks_for_its_own_field(page):
    page.goto("/#/schedules")
    field(page, "When").select_option(label="Last business day of the month")
    field(page, "When").select_option(label="Custom")
    expect(field(page, "Business days")).to_have_value("")
    field(page, "When").select_option(label="Once")
    expect(page.locator(".preview")).to_have_text("Date and time: Say when it should run.")


def test_a_new_zone_keeps_the_clock_time_and_cancel_asks_first(page, world):
    world.schedule(at=at("09:00", "2027-02-01"))
    page.goto("/#/schedules/s")
    button(page, "Edit").click()
    field(page, "Time zone").fill("Asia/Dhaka")
    expect(field(page, "Date and time")).to_have_value("2027-02-01T09:00")
    button(page, "Cancel").click()
    confirm(page, "Keep editing")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    assert world.view()["at"] == at("03:00", "2027-02-01")


def test_two_labels_with_one_name_are_refused(page):
    page.goto("/#/schedules")
    page.get_by_text("Limits, alerts and labels").click()
    field(page, "Labels").fill("team=a\nteam = b")
    button(page, "New schedule").click()
    expect(page.locator(".field-error")).to_contain_text('"team" is on two lines')


def test_the_preview_counts_the_runs_that_a_limit_has_left(page, world):
    world.schedule(cron="0 13 * * *")
    world.advance("1h")
    page.goto("/#/schedules/s")
    button(page, "Edit").click()
    expect(page.locator(".preview")).to_contain_text("Thu 7 Jan")
    unfold(row(page))
    field(page, "Run limit").fill("3")
    expect(page.locator(".preview")).to_contain_text("allows 2 more runs")
    expect(page.locator(".preview")).not_to_contain_text("Thu 7 Jan")
    expect(day(page, "2027-01-07")).to_have_text("7")
    expect(day(page, "2027-01-06")).to_contain_text("13:00")
    field(page, "Run limit").fill("1")
    expect(page.locator(".preview")).to_contain_text("reached its run limit")


def test_a_calendar_lists_its_schedules_and_an_open_preview_follows_its_edit(page, world):
    world.put("/v1/calendars/office", {})
    world.schedule(cron="0 9 * * *", calendar="office")
    world.schedule("other")
    page.goto("/#/calendars/office")
    expect(page.locator(".columns li.row a")).to_have_text(["s"])
    link(page, "s").click()
    expect(page.locator("h1")).to_have_text("s")
    button(page, "Edit").click()
    expect(page.locator(".preview strong")).to_contain_text("Tue 5 Jan")
    world.put("/v1/calendars/office", {"closed": ["2027-01-05"]})
    refresh(page)
    expect(page.locator(".preview strong")).to_contain_text("Wed 6 Jan")
    expect(day(page, "2027-01-05")).to_contain_text("Closed")


def test_a_countrys_name_gets_one_error_and_the_menu_finds_its_code(page, world):
    page.goto("/#/calendars?new")
    field(page, "Name").fill("office")
    field(page, "Holidays").fill("United Kingdom")
    button(page, "Create calendar").click()
    expect(page.locator(".field-error")).to_have_count(1)
    expect(page.locator(".field-error")).to_contain_text("GB-ENG")
    field(page, "Holidays").fill("")
    field(page, "Country or market").select_option(label="United Kingdom: Scotland")
    button(page, "Add").click()
    expect(field(page, "Holidays")).to_have_value("GB-SCT")
    field(page, "Country or market").select_option(label="France")
    button(page, "Create calendar").click()
    expect(link(page, "Edit")).to_be_visible()
    assert world.get("/v1/calendars/office")["holidays"] == ["GB-SCT", "FR"]


def test_why_links_to_the_runs_that_it_tells_of(page, world):
    world.keep_runs_live()
    world.schedule()
    world.advance("2m")
    world.post("/v1/schedules/s/backfill", {"from": at("12:02"), "to": at("12:02")})
    page.goto("/#/schedules/s")
    field(page, "Time").fill("12:02")
    button(page, "Ask").click()
    expect(page.locator(".verdict a")).to_have_text([f"s:{at('12:01')}", f"s:{at('12:02')}"])


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_PUBLIC_URL": "https://cron.example.test"}], ids=["public"])
def test_the_webhooks_card_and_dialog_show_the_public_address(page, world):
    world.schedule()
    page.goto("/#/schedules/s")
    button(page, "Create webhook").click()
    expect(page.get_by_role("dialog")).to_contain_text("https://cron.example.test/hooks/s")
    confirm(page, "Done")
    expect(page.locator("section", has_text="$HOOK_SECRET")).to_contain_text("https://cron.example.test/hooks/s")
