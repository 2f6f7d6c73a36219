from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.one_store import on_each_store
from tests.support.page import REFRESH_MS, button, confirm, field, link, refresh, row
from tests.support.world import at

WHENS = {
    "Every minute": "* * * * *",
    "Every 5 minutes": "*/5 * * * *",
    "Every 15 minutes": "*/15 * * * *",
    "Every hour": "0 * * * *",
    "Every day at 9:00": "0 9 * * *",
    "Weekdays at 9:00": "0 9 * * 1-5",
    "Mondays at 9:00": "0 9 * * 1",
    "Only by hand or webhook": "@never",
}


@on_each_store
def test_a_schedule_made_from_a_preset_fires_and_its_runs_outlive_it(page, world):
    page.goto("/#/schedules")
    field(page, "When").select_option(label="Every 5 minutes")
    expect(page.locator(".preview")).to_contain_text("13:05")
    button(page, "New schedule").click()
    expect(page.get_by_role("switch")).to_be_checked()
    [made] = world.every("/v1/schedules", "schedules")
    assert (made["cron"], made["timezone"], made["overlap_scope"]) == ("*/5 * * * *", "Europe/Paris", "schedule")

    world.advance("5m")
    refresh(page)
    listed = row(page, made["schedule_id"])
    expect(listed).to_contain_text("Every 5 minutes")
    expect(listed.locator(".badge")).to_have_text("Completed")
    expect(listed.locator('.strip [data-status="COMPLETED"]')).to_have_count(1)
    button(listed, "Delete").click()
    confirm(page, "Keep it")
    world.view(made["schedule_id"])
    button(listed, "Delete").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No schedules yet")).to_be_visible()
    link(page, "Runs").click()
    expect(page.get_by_role("img", name="Scheduled")).to_have_count(1)
    assert world.delivered() == [at("12:05")]


def test_when_and_cron_keep_in_step_and_the_preview_says_what_is_wrong(page, world):
    world.workflow("tidy", procedure=True)
    page.goto("/#/schedules")
    when, cron, preview = field(page, "When"), field(page, "Cron"), page.locator(".preview")
    expect(field(page, "Flow").locator("option")).to_have_text(["job", "tidy (procedure)"])
    *timed, by_hand = WHENS
    whens = [*timed, "Every other week", "Last business day of the month", by_hand]
    expect(when.locator("option")).to_have_text([*whens, "At an interval", "Once", "By a recurrence rule", "Custom"])
    for label, expression in WHENS.items():
        when.select_option(label=label)
        expect(cron).to_have_value(expression)
    cron.fill("61 * * * *")
    expect(when.locator("option:checked")).to_have_text("Custom")
    expect(preview).to_contain_text("61")
    expect(button(page, "New schedule")).to_be_disabled()
    cron.fill("0 9 * * *")
    expect(when.locator("option:checked")).to_have_text("Every day at 9:00")
    expect(preview).to_contain_text("Next: ")
    field(page, "Time zone").fill("Mars/Olympus")
    expect(preview).to_contain_text("Mars/Olympus")
    expect(field(page, "Time zone")).to_have_attribute("aria-invalid", "true")


def test_a_custom_schedule_takes_an_id_input_and_policies(page, world):
    page.goto("/#/schedules")
    field(page, "When").select_option(label="Custom")
    field(page, "Cron").fill("@daily")
    field(page, "Time zone").fill("Asia/Tokyo")
    page.get_by_text("Id, input and policies").click()
    field(page, "Id").fill("s")
    field(page, "Input").fill("{")
    button(page, "New schedule").click()
    expect(page.get_by_text("This is not JSON")).to_be_visible()
    field(page, "Input").fill('{"account": 9007199254740993}')
    button(page, "New schedule").click()
    expect(row(page)).to_be_visible()
    wanted = {"timezone": "Asia/Tokyo", "input": {"account": 9007199254740993}, "overlap_scope": "schedule"}
    assert wanted.items() <= world.view().items()
    assert world.view()["next_fire_at"] == at("15:00")

    page.get_by_text("Id, input and policies").click()
    expect(field(page, "Input")).to_have_value("{}")
    field(page, "Id").fill("own")
    field(page, "Blocked by").select_option("schedule")
    button(page, "New schedule").click()
    expect(row(page, "own")).to_be_visible()
    assert (world.view("own")["overlap_scope"], world.view("own")["input"]) == ("schedule", {})


def test_a_schedule_is_toggled_off_and_on_and_run_now(page, world):
    world.schedule()
    page.goto("/#/schedules")
    page.get_by_role("switch").click()
    expect(row(page)).to_contain_text("Disabled")
    assert world.view()["paused"]
    page.get_by_role("switch").click()
    expect(row(page)).not_to_contain_text("Disabled")
    button(page, "Run now").click()
    expect(page.locator("#toasts")).to_contain_text("Started")
    assert [each["trigger"] for each in world.executions()] == ["manual"]


@pytest.mark.parametrize("timing", [{"cron": "* * * * *"}, {"interval": "10m"}, {"at": at("18:00")}], ids=str)
def test_cancel_drops_an_edit_and_save_keeps_what_was_not_touched(page, world, timing):
    world.schedule(labels={"team": "a"}, **timing)
    before = world.view()
    page.goto("/#/schedules")
    button(page, "Edit").click()
    expect(row(page).locator(".preview")).to_contain_text("Next: ")
    field(row(page), "When").select_option(label="Custom")
    field(row(page), "Cron").fill("0 3 * * *")
    button(page, "Cancel").click()
    confirm(page, "Discard")
    expect(button(page, "Edit")).to_be_focused()
    assert world.view() == before
    button(page, "Edit").click()
    field(row(page), "When").select_option(label="Every 15 minutes")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    expect(row(page)).to_contain_text("Every 15 minutes")
    assert (world.view()["cron"], world.view()["labels"]) == ("*/15 * * * *", {"team": "a"})


def test_a_blocked_schedule_links_to_the_run_and_its_timeline_says_why(page, world):
    world.keep_runs_live()
    world.schedule()
    world.advance("2m")
    page.goto("/#/schedules")
    expect(page.locator('.strip [data-status="SKIPPED"]')).to_have_count(1)
    link(page, "Skipping its times until this run ends").click()
    expect(page.locator("h1")).to_contain_text(world.executions()[0]["execution_id"])
    link(page, "s").click()
    expect(page.get_by_text("Skipped 1 time: an earlier run had not ended")).to_be_visible()


def test_a_schedules_page_resets_memory_backfills_and_makes_a_webhook(page, world):
    world.schedule()
    world.advance("1m")
    page.goto("/#/schedules/s")
    expect(link(page, "Scheduled run")).to_have_count(1)
    expect(page.locator(".upcoming li").first).to_contain_text("13:02")

    button(page, "Reset memory").click()
    confirm(page, "Reset")
    expect(button(page, "Reset memory")).to_have_count(0)
    assert world.get("/v1/schedules/s/memory")["since"] is None

    field(page, "From").fill("2027-01-04T12:00")
    field(page, "To").fill("2027-01-04T12:03")
    button(page, "Backfill").click()
    confirm(page, "Start")
    expect(link(page, "Backfill run").first).to_be_visible()
    assert at("11:01") in [each["scheduled_at"] for each in world.executions()]

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Create webhook").click()
    expect(page.get_by_text("the secret is shown only once")).to_be_visible()
    button(page, "Copy").click()
    expect(page.get_by_role("dialog")).to_contain_text("Copied")
    line = page.evaluate("navigator.clipboard.readText()")
    assert line.startswith(f"curl -X POST '{world.url}/hooks/s' ")
    secret = {"Authorization": line.split('"')[1].removeprefix("Authorization: ")}
    world.post("/hooks/s", {}, headers=secret)
    confirm(page, "Done")
    expect(page.locator("body")).not_to_contain_text("whsec_")  # It could be rotated elsewhere, unknown to the page.
    button(page, "Revoke").click()
    confirm(page, "Revoke")
    expect(button(page, "Create webhook")).to_be_visible()
    assert world.view()["hook"] is None


def test_schedules_are_paged_and_searched(page, world):
    for number in range(30):
        world.schedule(f"s{number:02}", labels={"third": str(number % 3)})
    page.goto("/#/schedules")
    rows = page.locator("[data-id]")
    expect(rows).to_have_count(25)
    button(page, "Next page").click()
    expect(rows).to_have_count(5)
    button(page, "Previous").click()
    expect(rows).to_have_count(25)
    button(page, "Next page").click()
    for text, count in (("s1", 10), ("nothing", 0), ("third=0", 10), ("s29", 1)):
        field(page, "Search").fill(text)
        expect(rows).to_have_count(count)


def test_a_refresh_is_one_list_call_and_pauses_in_a_hidden_tab(page, world):
    for name in "abs":
        world.schedule(name)
    page.clock.pause_at(world.now + timedelta(hours=1))
    page.goto("/#/schedules")
    expect(row(page)).to_be_visible()
    page.evaluate("""() => {
        const real = fetch;
        window.calls = [];
        window.fetch = (url, options) => calls.push(url.split("?")[0]) && real(url, options);
        window.hide = (value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        };
    }""")
    world.schedule("new")
    page.clock.run_for(REFRESH_MS)
    expect(row(page, "new")).to_be_visible()
    assert page.evaluate("calls") == ["/v1/session", "/v1/schedules"]
    page.evaluate("hide(true)")
    world.schedule("unseen")
    page.clock.run_for(10 * REFRESH_MS)
    assert page.evaluate("calls") == ["/v1/session", "/v1/schedules"]
    page.evaluate("hide(false)")
    expect(row(page, "unseen")).to_be_visible()


def test_a_refresh_never_disturbs_typing(page, world):
    world.schedule()
    page.goto("/#/schedules")
    field(page, "Cron").fill("1 2")
    button(page, "Edit").click()
    typed = field(row(page), "Cron")
    typed.fill("5 4")
    world.advance("1m")
    world.schedule("a")
    refresh(page)
    expect(row(page, "a")).to_be_visible()
    page.keyboard.type(" *")

    for number in range(25):  # These push the edited row on to the next page.
        world.schedule(f"b{number}")
    world.patch("/v1/schedules/a", {"description": "Seen"})
    refresh(page)
    expect(row(page, "a")).to_contain_text("Seen")
    page.keyboard.type(" * *")
    expect(typed).to_have_value("5 4 * * *")
    expect(field(page, "Cron").first).to_have_value("1 2")
    page.keyboard.press("Enter")
    expect(row(page)).to_have_count(0)
    assert world.view()["cron"] == "5 4 * * *"
