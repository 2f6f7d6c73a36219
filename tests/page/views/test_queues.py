"""Queues, and runs that wait in one or were put off."""

import pytest
from playwright.sync_api import expect

from tests.support.page import button, confirm, field, link, refresh, row
from tests.support.receiver import Answer
from tests.support.world import at

NOTE = "<b>Upgrade</b> & restart"


def test_a_queue_is_created_named_in_a_step_edited_and_deleted(page, world):
    page.goto("/#/queues")
    expect(page.get_by_text("No queues yet")).to_be_visible()
    link(page, "New queue").click()
    for label, text in {"Name": " erp ", "Attempts at once": "2", "Rate": "fast"}.items():
        field(page, label).fill(text)
    button(page, "Create queue").click()
    expect(field(page, "Rate")).to_have_attribute("aria-invalid", "true")
    field(page, "Rate").fill("5 / S")
    button(page, "Create queue").dblclick()
    expect(page.locator(".facts")).to_contain_text("0 of 2")

    link(page, "Edit").click()
    field(page, "Attempts at once").fill("")
    world.put("/v1/queues/erp", {"concurrency": 9})
    button(page, "Save").click()
    confirm(page, "Save mine")
    expect(page.locator(".facts")).to_contain_text("At most 5/s")
    assert world.get("/v1/queues/erp")["concurrency"] is None

    page.goto("/#/flows/job/edit")
    page.get_by_text("Headers, queue, timeout and retries").click()
    field(page, "Queue").fill("crm")
    button(page, "Save").click()
    expect(page.locator(".field-error")).to_contain_text("There is no such queue")
    field(page, "Queue").fill("erp")
    button(page, "Save").click()
    link(page, "erp").click()
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect(page.locator(".toast")).to_contain_text('The flow "job" names the queue')
    world.workflow("job")
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No queues yet")).to_be_visible()


@pytest.mark.parametrize("console_errors", [("Failed to load resource",)])
def test_a_new_queue_replaces_no_other_and_survives_a_lost_reply(page, world):
    world.put("/v1/queues/erp", {"concurrency": 9})
    page.goto("/#/queues?new")
    field(page, "Name").fill("erp")
    button(page, "Create queue").click()
    expect(page.locator(".field-error")).to_contain_text('a queue named "erp" already')
    assert world.get("/v1/queues/erp")["concurrency"] == 9

    def lose_the_saves_reply(route):
        response = route.fetch()
        route.abort() if route.request.method == "PUT" else route.fulfill(response=response)

    page.route("**/v1/queues/crm", lose_the_saves_reply)
    field(page, "Name").fill("crm")
    button(page, "Create queue").click()
    expect(page.get_by_text("it is safe to try again")).to_be_visible()
    page.unroute("**/v1/queues/crm")
    button(page, "Create queue").click()
    expect(page.locator("h1")).to_have_text("crmOpen")


def test_a_paused_queue_shows_why_and_what_waits_until_it_is_resumed(page, world):
    world.put("/v1/queues/erp", {"concurrency": 2})
    world.workflow("job", queue="erp")
    page.goto("/#/queues")
    button(page, "Pause").click()
    field(page, "Note").fill(NOTE)
    field(page, "Until").fill("2027-01-04T12:30")
    confirm(page, "Pause")
    expect(page.locator(".field-error")).to_contain_text("has passed")
    field(page, "Until").fill("2027-01-04T15:00")
    confirm(page, "Pause")
    expect(row(page, "erp")).to_contain_text("Paused until Mon 4 Jan, 15:00")
    assert world.get("/v1/queues/erp")["pause"]["until"] == at("14:00")

    run = world.run()["execution_id"]
    world.advance("5m")
    page.clock.fast_forward("05:00")
    expect(row(page, "erp")).to_contain_text("1 waitingthe oldest for 5 minutes")
    page.goto(f"/#/runs/{run}")
    link(page.locator(".notice"), "erp").click()
    expect(page.locator(".notice")).to_contain_text(NOTE)
    expect(page.locator(".run", has=link(page, run))).to_contain_text("Waiting for 5 minutes")
    button(page, "Resume").click()
    expect(page.locator("h1")).to_contain_text("Open")
    world.tick()
    refresh(page)
    expect(page.get_by_text("Nothing waits.")).to_be_visible()
    assert world.execution(run)["status"] == "COMPLETED"


def test_a_reader_sees_why_queues_are_not_open_and_no_controls(visitor, world):
    for name, answer in {"busy": Answer(status=429, headers={"Retry-After": "600"}), "down": 500}.items():
        world.put(f"/v1/queues/{name}", {"trip_after": 1 if name == "down" else None})
        world.workflow(name, queue=name)
        world.receiver.answer(f"/{name}", answer)
        world.run(name)
    assert visitor.request.post("/v1/session", data={"token": "only-reads"}).ok
    visitor.goto("/#/queues")
    expect(row(visitor, "busy")).to_contain_text("asked for a break until Mon 4 Jan, 13:10")
    controls = visitor.locator("main :is(button, .button, form):visible")
    expect(controls).to_have_count(0)
    visitor.goto("/#/queues/down/edit")
    expect(visitor.locator(".notice")).to_contain_text("One attempt goes through every 30s")
    expect(controls).to_have_count(0)


def test_a_run_is_put_off_and_says_when_it_will_start(page, world):
    for label, text, start in [
        ("Start in", " 3d ", "Thu 7 Jan, 13:00"),
        ("Or start at", "2027-02-01T09:00", "1 Feb, 09:00"),
    ]:
        page.goto("/#/flows/job")
        button(page, "Run later").click()
        confirm(page, "Run")
        expect(page.locator(".field-error")).to_contain_text("either a delay or a time")
        field(page, label).fill(text)
        button(page.get_by_role("dialog"), "Run").dblclick()
        expect(page.locator(".notice")).to_contain_text(start)
    assert {each["next_attempt_at"] for each in world.executions()} == {
        at("12:00", "2027-01-07"),
        at("08:00", "2027-02-01"),
    }
    assert len(world.executions()) == 2
