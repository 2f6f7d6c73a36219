"""Closing an incident on the page, from the first failure to an empty Attention."""

from playwright.sync_api import expect

from tests.support.page import button, confirm, field, link, refresh

ONCE = {"attempts": 1}


def group(page, text):
    return page.locator("section > .rows > .failure").filter(has_text=text)


def test_an_outage_a_wrong_url_and_a_stale_failure_are_closed_and_attention_is_empty(page, world):
    def elsewhere(path):
        """The same receiver, under another host name."""
        return world.receiver.url(path).replace("127.0.0.1", "localhost")

    world.workflow("old-report", review="Send it?", timeout="1m")
    stale = world.run("old-report")["execution_id"]
    world.advance("2m")
    for number in range(20):
        world.workflow(f"shop-{number}", url=world.receiver.url("/billing"), retry=ONCE)
    world.workflow("export", url=elsewhere("/exprot"), retry=ONCE)
    world.replies("/billing", 503)
    world.replies("/exprot", 404)
    outage = [world.start(f"shop-{number}") for number in range(20)]
    export = world.start("export")
    world.advance("1m")
    world.replies("/billing", 200)

    page.goto("/")
    expect(page.get_by_role("heading", name="22 unresolved failures")).to_be_visible()
    expect(group(page, "")).to_have_count(3)
    button(group(page, "20 flows"), "Retry these 20").click()
    expect(page.get_by_role("dialog")).to_contain_text("Target host127.0.0.1:")
    confirm(page, "Retry 20 runs")
    confirm(page, "Close")
    expect(page.get_by_role("heading", name="20 retries under way")).to_be_visible()
    world.tick()

    link(group(page, "export"), "export").click()
    link(page, "Edit").click()
    field(page, "URL").fill(elsewhere("/export"))
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("Saved")
    link(page, "Attention").click()
    link(group(page, "export"), "the newest").click()
    expect(page.locator(".notice")).to_contain_text("export has been edited since")
    button(page, "Retry with the current flow").click()
    expect(page.locator(".run-step")).to_contain_text(elsewhere("/export"))

    link(page, "Attention").click()
    button(group(page, "old-report"), "Dismiss…").click()
    field(page, "Note").fill("Nobody reads it")
    confirm(page, "Dismiss 1 run")
    confirm(page, "Close")
    expect(page.get_by_role("heading", name="1 retry under way")).to_be_visible()
    expect(page.get_by_text("Nothing needs attention")).to_have_count(0)
    world.tick()
    refresh(page)
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()

    assert {world.execution(f"{each}:retry")["status"] for each in (*outage, export)} == {"COMPLETED"}
    [wrong], [right] = world.receiver.calls_to("/exprot"), world.receiver.calls_to("/export")
    assert right.headers["Idempotency-Key"] == wrong.headers["Idempotency-Key"]
    assert world.execution(stale)["dismissed"]["note"] == "Nobody reads it"
    assert world.executions(unresolved="true") == []
