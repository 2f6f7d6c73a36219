"""The schedule form saves what it shows, once, and loses nothing that was typed."""

from playwright.sync_api import expect

from tests.support.page import button, confirm, field, refresh, row
from tests.support.world import at


def unfold(scope):
    for summary in scope.locator("form summary").all():
        summary.click()


def test_every_field_is_set_and_an_edit_changes_only_what_was_touched(page, world):
    world.workflow("alert")
    page.goto("/#/schedules")
    field(page, "When").select_option(label="At an interval")
    unfold(page)
    typed = {
        "Interval": ("interval", "90m", "90m"),
        "Time zone": ("timezone", "Asia/Tokyo", "Asia/Tokyo"),
        "Id": ("schedule_id", "s", "s"),
        "Description": ("description", "One\nTwo", "One\nTwo"),
        "Input": ("input", '{"n": 9007199254740993}', {"n": 9007199254740993}),
        "Starts": ("start_at", "2027-02-01T09:00", "2027-02-01T00:00:00Z"),
        "Ends": ("end_at", "2027-03-01T09:00", "2027-03-01T00:00:00Z"),
        "Run limit": ("max_runs", "7", 7),
        "Excluded dates": ("exclude", "2027-02-03\n2027-02-05/2027-02-06", ["2027-02-03", "2027-02-05/2027-02-06"]),
        "Jitter": ("jitter", "5m", "5m"),
        "Missed after": ("missed_after", "10m", "10m"),
        "Catch up within": ("catchup_window", "2d", "2d"),
        "Disable after failures": ("pause_after_failures", "3", 3),
        "Expect a success every": ("expect_success_every", "26h", "26h"),
        "Labels": ("labels", "team=a\nsum=1=1", {"team": "a", "sum": "1=1"}),
    }
    chosen = {
        "Missed times": ("catchup", "run_all", "run_all"),
        "Memory": ("memory", "workflow", "workflow"),
        "Alert flow": ("notify", "alert", "alert"),
        "Flow": ("workflow", "job", "job"),
        "Created as": ("paused", "true", True),
    }
    for label, (_, text, _) in typed.items():
        field(page, label).fill(text)
    for label, (_, value, _) in chosen.items():
        field(page, label).select_option(value)
    button(page, "New schedule").click()
    expect(page.locator(".field-error")).to_contain_text('"Run them all" would lose times to "Skip the new time"')
    field(page, "Overlap").select_option("buffer_all")
    expect(page.get_by_text("Each time waits for the earlier runs to end")).to_be_visible()
    button(page, "New schedule").click()
    expect(row(page)).to_be_visible()
    assert {name: world.view()[name] for name, _, _ in (typed | chosen).values()} == {
        name: saved for name, _, saved in (typed | chosen).values()
    }
    expect(field(page, "Description")).to_have_value("")

    world.patch("/v1/schedules/s", {"start_at": "2027-02-01T00:00:00.250Z", "labels": {"note": "a\nb"}})
    before = world.view()
    button(page, "Edit").click()
    field(row(page), "Time zone").fill("Europe/London")
    unfold(row(page))
    expect(field(row(page), "Ends")).to_have_value("2027-03-01T09:00")
    field(row(page), "Description").fill("One\nTwo\nThree")
    field(row(page), "Labels").fill("note=a b\nteam=b")
    field(row(page), "Run limit").fill("")
    button(page, "Save").click()
    expect(button(page, "Save")).to_have_count(0)
    changed = {name: value for name, value in world.view().items() if value != before[name]}
    for derived in ("timing_description", "updated_at", "etag"):
        changed.pop(derived, None)
    assert changed == {
        "timezone": "Europe/London",
        "start_at": "2027-02-01T09:00:00Z",
        "end_at": "2027-03-01T09:00:00Z",
        "description": "One\nTwo\nThree",
        "labels": {"note": "a\nb", "team": "b"},
        "max_runs": None,
        "runs_left": None,
    }


def test_an_edit_keeps_the_zone_of_a_prefix_and_asks_before_it_loses_text_or_a_newer_change(page, world):
    world.schedule(cron="CRON_TZ=Asia/Tokyo 0 9 * * *")
    world.schedule("other")
    page.goto("/#/schedules")
    button(row(page), "Edit").click()
    cron = field(row(page), "Cron")
    cron.fill("0 10 * * *")
    cron.press("Escape")
    confirm(page, "Keep editing")
    field(page, "Search").fill("nothing")
    expect(row(page, "other")).to_have_count(0)
    expect(cron).to_have_value("0 10 * * *")

    world.patch("/v1/schedules/s", {"description": "Theirs"})
    button(page, "Save").click()
    confirm(page, "Keep editing")
    assert world.view()["cron"].startswith("CRON_TZ")
    button(page, "Save").click()
    confirm(page, "Save mine")
    expect(row(page)).to_have_count(0)
    assert {"cron": "0 10 * * *", "timezone": "Asia/Tokyo", "description": "Theirs"}.items() <= world.view().items()


def test_a_double_click_or_a_press_after_a_lost_reply_makes_one_schedule(page, world):
    def lose_the_reply(route):
        route.fetch()
        route.fulfill(status=200, body="cut")

    page.goto("/#/schedules")
    button(page, "New schedule").dblclick()
    expect(page.locator("[data-id]")).to_have_count(1)
    expect(page.locator("#toasts")).to_contain_text("Created")
    unfold(page)
    page.locator("[name=overlap_scope]").select_option("workflow")  # Only this scope has rivals to warn of.
    page.route("**/v1/schedules", lose_the_reply, times=1)
    button(page, "New schedule").click()
    expect(page.get_by_text("it is safe to try again")).to_be_visible()
    button(page, "New schedule").click()
    expect(page.get_by_text("it is safe to try again")).to_have_count(0)
    expect(page.locator("[data-id]")).to_have_count(2)
    expect(page.locator("#toasts")).to_contain_text("due together with")
    expect(page.locator(".field-error")).to_have_count(0)
    assert len(world.every("/v1/schedules", "schedules")) == 2


def test_the_preview_keeps_up_with_the_clock_and_warns_in_the_forms_words(page, world):
    page.goto("/#/schedules")
    preview = page.locator(".preview")
    field(page, "When").select_option(label="Every 5 minutes")
    expect(preview.locator("strong")).to_contain_text("13:05")
    world.jump("6m")
    page.clock.fast_forward(6 * 60_000)
    refresh(page)
    expect(preview.locator("strong")).to_contain_text("13:10")

    field(page, "When").select_option(label="Mondays at 9:00")
    unfold(page)
    field(page, "Input").fill('{"customer": 1}')
    expect(field(page, "Blocked by")).to_have_value("schedule")
    field(page, "Blocked by").select_option("workflow")
    expect(preview).to_contain_text("Have it blocked by only its own runs")

    field(page, "When").select_option(label="Once")
    field(page, "Date and time").fill("2027-01-04T09:00")
    expect(preview).to_contain_text("Date and time: No time of this schedule lies after Mon 4 Jan, 13:06")
    field(page, "Date and time").fill("2027-10-31T02:30")
    expect(preview).to_contain_text("This time comes twice in that zone, as the clocks go back. Choose another time.")
    field(page, "Date and time").fill("2027-01-04T19:00")
    expect(preview).to_contain_text("Once at Mon 4 Jan, 19:00")
    button(page, "New schedule").click()
    expect(page.locator("[data-id]")).to_contain_text("Once at Mon 4 Jan, 19:00")
    assert world.every("/v1/schedules", "schedules")[0]["at"] == at("18:00")
