"""Calendars, the schedules that use them or a rule, and the month view."""

import pytest
from playwright.sync_api import expect

from tests.page.views.test_keys_and_history import sign_in, unfold_history
from tests.support.page import button, confirm, field, link, row


def day(page, date):
    return page.locator(f'[data-date="{date}"]')


def test_month_end_leads_to_a_calendar_without_losing_the_form(page, world):
    page.goto("/#/schedules")
    field(page, "When").select_option(label="Last business day of the month")
    expect(page.locator(".preview")).to_contain_text('press "New calendar…"')
    button(page, "New calendar…").click()
    field(page, "Name").fill("uk")
    field(page, "Holidays").fill("gb-eng")
    field(page, "Also closed").fill("2027-01-29")
    button(page, "Create calendar").click()
    expect(day(page, "2027-01-28")).to_contain_text("18:00")
    expect(day(page, "2027-01-29")).to_contain_text("Closed")
    button(page, "New schedule").click()
    expect(page.locator("[data-id]")).to_have_count(1)
    (saved,) = world.every("/v1/schedules", "schedules")
    assert (saved["calendar"], saved["business_days"]) == ("uk", [-1])

    button(page, "Edit").click()
    when = field(page.locator("[data-id]"), "When")
    expect(when.locator("option:checked")).to_have_text("Last business day of the month")
    when.select_option(label="Every day at 9:00")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    (saved,) = world.every("/v1/schedules", "schedules")
    assert (saved["calendar"], saved.get("business_days")) == ("uk", None)


def test_every_other_week_counts_from_its_start_and_an_edit_keeps_the_rule(page, world):
    page.goto("/#/schedules")
    field(page, "When").select_option(label="Every other week")
    expect(field(page, "Starts")).to_have_value("2027-01-11T09:00")
    field(page, "Starts").fill("2027-01-06T10:00")
    expect(page.locator(".preview")).to_contain_text("Wed 20 Jan, 10:00")
    button(page, "New schedule").click()
    button(page, "Edit").click()
    editor = page.locator(".editor")
    editor.get_by_text("Input and policies").click()
    field(editor, "Description").fill("Sprint")
    button(page, "Save").click()
    expect(editor).to_have_count(0)
    (saved,) = world.every("/v1/schedules", "schedules")
    assert "INTERVAL=2" in saved["rrule"]
    assert (saved["start_at"], saved["description"]) == ("2027-01-06T09:00:00Z", "Sprint")


def test_on_a_phone_the_month_shows_a_moved_payday_in_its_own_zone_and_an_edit_keeps_the_roll(page, world):
    world.put("/v1/calendars/uk", {"holidays": ["GB-ENG"]})
    world.schedule(cron="0 0 26 * *", timezone="Asia/Tokyo", calendar="uk", roll="previous")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/#/schedules")
    button(row(page), "Edit").click()
    expect(day(page, "2027-01-26")).to_contain_text("00:00")
    button(row(page), "Next month").dblclick()
    expect(page.get_by_role("table", name="March 2027")).to_be_visible()
    expect(day(page, "2027-03-25")).to_contain_text("00:00 moved")
    expect(page.get_by_text("Moved from Fri 26 Mar to Thu 25 Mar")).to_contain_text("Good Friday")
    expect(page.get_by_text("Mon 29 Mar is closed: Easter Monday")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    button(row(page), "Previous month").click()
    expect(day(page, "2027-02-26")).to_contain_text("00:00")
    field(row(page), "Cron").fill("0 8 25 * *")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    assert {"cron": "0 8 25 * *", "calendar": "uk", "roll": "previous"}.items() <= world.view().items()


def test_the_month_of_a_frequent_schedule_is_whole(page):
    page.goto("/#/schedules")
    page.get_by_text("Month view").click()
    expect(day(page, "2027-01-31")).to_have_text("31 00:00 01:00 +22")
    field(page, "When").select_option(label="Every 5 minutes")
    expect(day(page, "2027-01-31")).to_have_text("31 00:00 00:05 and more")


def test_a_calendar_is_made_edited_restored_and_deleted(page, world):
    page.goto("/#/calendars")
    link(page, "New calendar").click()
    field(page, "Name").fill("office")
    field(page, "Holidays").fill("Atlantis")
    button(page, "Create calendar").click()
    expect(field(page, "Holidays")).to_have_attribute("aria-invalid", "true")
    field(page, "Holidays").fill("DE")
    field(page, "Description").fill("<u>Berlin")
    button(page, "Create calendar").click()
    expect(day(page, "2027-01-01")).to_contain_text("New Year")
    expect(page.locator(".heading")).to_contain_text("<u>Berlin")

    link(page, "Edit").click()
    field(page, "Friday").check()
    field(page, "Open anyway").fill("2027-01-09")
    world.put("/v1/calendars/office", {"holidays": ["FR"]})
    button(page, "Save").click()
    confirm(page, "Save mine")
    expect(day(page, "2027-01-08")).to_contain_text("Closed")
    expect(day(page, "2027-01-09")).to_have_text("9")
    button(unfold_history(page).first, "Restore this version").click()
    confirm(page, "Restore")
    expect(day(page, "2027-01-08")).to_have_text("8")

    page.goto("/#/history")
    field(page, "Kind").select_option(label="Only calendars")
    expect(page.locator(".entry")).to_have_count(4)
    link(page, "office").first.click()
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No calendars yet")).to_be_visible()


def test_the_editor_warns_of_a_country_whose_regions_close_more(page):
    page.goto("/#/calendars?new")
    field(page, "Name").fill("office")
    field(page, "Holidays").fill("DE")
    expect(page.locator("form .warning").first).to_contain_text("DE-")


def test_the_weekend_follows_the_country_until_a_day_is_ticked(page, world):
    page.goto("/#/calendars?new")
    field(page, "Name").fill("office")
    field(page, "Holidays").fill("IL")
    expect(field(page, "Friday")).to_be_checked()
    button(page, "Create calendar").click()
    expect(page.get_by_text("FRI, SAT, as in the holidays' country")).to_be_visible()
    link(page, "Edit").click()
    field(page, "Friday").uncheck()
    field(page, "Sunday").check()
    expect(field(page, "As in the holidays' country")).not_to_be_checked()
    button(page, "Save").click()
    expect(page.get_by_text("SAT, SUN", exact=True)).to_be_visible()
    assert world.get("/v1/calendars/office")["weekend"] == ["SAT", "SUN"]


def test_the_editor_shows_whose_next_time_would_move(page, world):
    world.put("/v1/calendars/office", {})
    world.schedule("payroll", cron="0 8 5 * *", calendar="office", roll="previous")
    page.goto("/#/calendars/office/edit")
    field(page, "Also closed").fill("2027-01-05")
    expect(page.locator("form .moves li")).to_contain_text(["payroll"])
    expect(page.locator("form .moves li")).to_contain_text("runs at once")
    button(page, "Save").click()
    expect(link(page, "Edit")).to_be_visible()
    world.tick()
    page.goto("/#/schedules/payroll")
    expect(page.locator("li.row", has_text="so it runs late")).to_contain_text("Moved")


@pytest.mark.parametrize("role", ["read", "write"])
def test_a_team_sees_its_own_calendars_and_may_only_use_a_granted_one(visitor, world, role):
    for name in ("pay-days", "uk", "other"):
        world.put(f"/v1/calendars/{name}", {})
    grants = ["calendar:uk", "workflow:job"] if role == "write" else []
    sign_in(visitor, world, role, prefixes=["pay-"], grants=grants)
    link(visitor, "Calendars").click()
    expect(visitor.locator("[data-id]")).to_have_text(["pay-days"])
    link(visitor, "pay-days").click()
    expect(day(visitor, "2027-01-09")).to_contain_text("Closed")
    expect(link(visitor, "Edit").or_(button(visitor, "Delete"))).to_have_count(2 if grants else 0)
    if grants:
        link(visitor, "Schedules").click()
        field(visitor, "When").select_option(label="Last business day of the month")
        expect(field(visitor, "Calendar").locator("option")).to_have_text(["None", "pay-days", "uk"])
        field(visitor, "Calendar").select_option("uk")
        expect(day(visitor, "2027-01-29")).to_contain_text("18:00")
        expect(visitor.locator(".month")).to_contain_text("but not see its closed days")
