"""Views stay current around the user's work, and after the user's actions."""

from playwright.sync_api import expect

from tests.support.page import button, confirm, field, refresh, row


def test_a_review_that_someone_else_answers_stops_looking_open_and_keeps_the_note(page, world):
    world.workflow("ask", review="Send it?")
    run = world.run("ask")["execution_id"]
    page.goto(f"/#/runs/{run}")
    field(page, "Note").fill("Half a thought")
    world.review(run)
    refresh(page)
    expect(page.get_by_text("no longer open")).to_be_visible()
    expect(button(page, "Approve")).to_have_count(0)
    expect(field(page, "Note")).to_have_value("Half a thought")
    button(page, "Discard").click()
    expect(field(page, "Note")).to_have_count(0)
    assert page.evaluate("document.activeElement !== document.body")


def test_attention_follows_an_action_for_a_while_and_the_focus_stays_in_the_view(page, world):
    world.workflow("job", retry={"attempts": 1})
    world.replies("/job", 500)
    world.run()
    world.jump("1s")
    page.goto("/#/attention")
    retry = page.locator("main").get_by_role("button", name="Retry").first
    retry.click()
    page.get_by_role("dialog").get_by_role("button", name="Retry 1 run").click()
    expect(page.get_by_text("1 retry under way")).to_be_visible()
    button(page, "Close").click()
    expect(page.locator("main:focus-within")).to_be_visible()
    world.tick()
    refresh(page)
    expect(retry).to_be_visible(timeout=8000)  # Well before the 30 seconds that Attention waits when left alone.


def test_a_row_goes_on_refreshing_around_its_open_editor(page, world):
    world.schedule()
    page.goto("/#/schedules")
    button(page, "Edit").click()
    cron = field(row(page), "Cron")
    field(row(page), "When").select_option(label="Custom")
    cron.fill("0 3 * * *")
    world.post("/v1/schedules/s/pause", {"note": "Ada is migrating"})
    refresh(page)
    expect(row(page)).to_contain_text("Ada is migrating")
    expect(cron).to_have_value("0 3 * * *")
    expect(cron).to_be_focused()
    world.delete("/v1/schedules/s")
    refresh(page)
    expect(row(page)).to_contain_text("no longer in the list")
    expect(page.get_by_role("switch")).to_have_count(0)
    button(page, "Cancel").click()
    confirm(page, "Discard")
    expect(row(page)).to_have_count(0)
