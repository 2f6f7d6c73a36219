"""Setting up a webhook, and seeing what became of its deliveries."""

import hmac
import json

from playwright.sync_api import expect

from tests.support.page import button, confirm, field, link, refresh, row

SECRET = "whsec_issued-by-the-sender-0123"
NEW_SECRET = "whsec_the-senders-next-secret-0"
MARKUP = "<img src=x onerror=alert(1)>"


def from_github(world, delivery_id, body, event="push", secret=SECRET):
    """Returns the answer's status."""
    content = json.dumps(body).encode()
    signature = hmac.new(secret.encode(), content, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": delivery_id, "X-GitHub-Event": event}
    return world.http.post(f"{world.url}/hooks/s", data=content, headers=headers).status_code


def test_a_sender_is_set_up_and_each_delivery_shows_what_became_of_it(page, world):
    world.schedule(cron="@never")
    page.goto("/#/schedules/s")
    page.get_by_text("Stripe", exact=True).click()
    expect(page.get_by_text("Copy the endpoint's signing secret")).to_be_visible()
    button(page, "Use the sender's secret").click()
    field(page, "Secret").fill(SECRET)
    field(page, "Filter").fill('{"ref": "main"}')
    confirm(page, "Save")
    expect(page.locator(".field-error")).to_contain_text('expected "headers" or "body"')
    field(page, "Filter").fill('{"body": {"ref": "main"}}')
    confirm(page, "Save")
    expect(button(page, "Revoke")).to_be_visible()

    from_github(world, "1", {}, "ping")
    for delivery_id in ("2", "2", "3"):
        from_github(world, delivery_id, {"ref": "main"})
    from_github(world, "4", {"ref": "draft"}, MARKUP)
    refresh(page)
    outcomes = ["Filtered", "Replay", "Redelivery", "Started", "Handshake"]
    expect(page.locator(".deliveries .badge")).to_have_text(outcomes)
    expect(page.locator(".deliveries li").first).to_contain_text(f"GitHub · {MARKUP}")
    expect(page.locator("li.row", has_text="1 delivery did not run: the same body")).to_be_visible()

    button(page, "Filter…").click()
    field(page, "Filter").fill("")
    confirm(page, "Save")
    expect(page.locator("dt", has_text="Filter")).to_have_count(0)
    button(page, "Use the sender's secret").click()
    field(page, "Secret").fill(NEW_SECRET)
    field(page, "The present secret").select_option("1h")
    confirm(page, "Save")
    expect(page.get_by_text("The old secret works until")).to_be_visible()
    assert from_github(world, "5", {"ref": "draft"}) == 202
    assert from_github(world, "6", {"ref": "other"}, secret=NEW_SECRET) == 202


def test_enabling_a_schedule_runs_or_discards_the_deliveries_that_wait(page, world):
    world.schedule(cron="@never")
    world.post("/v1/schedules/s/hook", {"secret": SECRET})
    for choice, status in (("Discard and enable", "CANCELLED"), ("Enable and run", "COMPLETED")):
        world.post("/v1/schedules/s/pause")
        from_github(world, choice, {"choice": choice})
        [run] = world.executions(status="WAITING")
        page.goto(f"/#/runs/{run['execution_id']}")
        expect(page.locator(".notice")).to_contain_text("Waiting for its schedule to be enabled")
        link(page.locator(".notice"), "s").click()
        expect(row(page)).to_contain_text("1 delivery waiting until it is enabled")

        page.get_by_role("switch").click()
        confirm(page, choice)
        expect(page.get_by_role("switch")).to_be_checked()
        world.tick()
        assert world.execution(run["execution_id"])["status"] == status

    world.post("/v1/schedules/s/pause")
    from_github(world, "in bulk", {})
    [run] = world.executions(status="WAITING")
    page.goto("/")
    button(page, "Enable this one").click()
    field(page, "Discard waiting webhook deliveries").check()
    confirm(page, "Enable 1 schedule")
    expect(page.get_by_text("Enabled 1 schedule.")).to_be_visible()
    world.tick()
    assert world.execution(run["execution_id"])["status"] == "CANCELLED"


def test_attention_lists_refused_deliveries_until_they_are_dismissed(page, world):
    world.keep_runs_live()
    world.schedule(cron="@never")
    world.post("/v1/schedules/s/hook", {"secret": SECRET, "overlap": "skip"})
    assert [from_github(world, str(number), {"number": number}) for number in range(3)] == [202, 409, 409]
    sentence = "2 deliveries did not run: an earlier run had not ended"

    page.goto("/")
    refused = page.locator("section", has_text="Refused deliveries")
    expect(refused).to_contain_text(sentence)
    button(refused, "Dismiss…").click()
    confirm(page, "Dismiss")
    expect(refused).to_have_count(0)
    page.goto("/#/schedules/s")
    expect(page.locator("li.row", has_text=sentence)).to_contain_text("Refused")
