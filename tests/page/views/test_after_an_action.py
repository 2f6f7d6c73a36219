"""What the page says and reads after something was disabled or dismissed."""

import pytest
from playwright.sync_api import expect

from tests.support.page import button, confirm, field, refresh


@pytest.mark.parametrize("view", ["attention", "history", "schedules/s"])
def test_the_notes_that_tickwork_writes_do_not_call_a_schedule_paused(page, world, view):
    world.replies("/job", 400)
    world.schedule(pause_after_failures=1)
    world.advance("1m")
    page.goto(f"/#/{view}")
    expect(page.locator("main")).to_contain_text("Too many of its runs failed in a row")
    expect(page.locator("main")).not_to_contain_text("Paused")


def test_an_applied_files_note_is_reworded_and_a_persons_is_not(page, world):
    for name, note in (("a", "Paused in the applied file"), ("b", "Paused after the outage")):
        world.schedule(name)
        world.post(f"/v1/schedules/{name}/pause", {"note": note})
    page.goto("/#/schedules")
    expect(page.locator(".row.schedule")).to_contain_text(["The applied file says so", "Paused after the outage"])


def test_a_dismissal_is_named_in_the_history_and_attention_is_then_read_less_and_less(page, world):
    world.workflow("job")
    world.schedule(cron="0 * * * *", missed_after="1m")
    world.jump("70m")
    world.tick()
    page.add_init_script(
        """window.reads = 0;
        const real = fetch;
        window.fetch = (url, ...rest) => ((reads += url === "/v1/attention"), real(url, ...rest));"""
    )
    page.goto("/#/attention")
    button(page, "Dismiss…").click()
    field(page, "Note").fill("Not needed")
    confirm(page, "Dismiss")
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()

    with page.expect_response("**/v1/attention"):
        page.clock.fast_forward(80_000)
    reads = page.evaluate("reads")
    for _ in range(3):
        page.wait_for_timeout(200)  # No refresh starts while another is under way.
        refresh(page)
    assert page.evaluate("reads") == reads

    page.goto("/#/history")
    expect(page.locator(".entry").first).to_contain_text("Missed times dismissed by api-token")
