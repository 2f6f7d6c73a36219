"""Answering reviews, in the Inbox and on a run's page."""

import pytest
from playwright.sync_api import expect

from tests.support.one_store import on_each_store
from tests.support.page import button, field, refresh

TWO_REVIEWS = [{"name": "staging", "review": "Deploy to staging?"}, {"name": "live", "review": "Deploy to production?"}]
SETTLE_MS = 600


@pytest.fixture
def console_errors():
    return ("Failed to load resource",)


@pytest.fixture
def page(page, world):
    """Its clock stands still, so it refreshes only after an action, or when the test says."""
    page.clock.pause_at(world.now.timestamp() + 3600)
    return page


def waiting_row(page, run):
    return page.get_by_role("listitem").filter(has_text=run)


def centre(control):
    expect(control).to_be_visible()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def answers(world, run):
    return [attempt["approved"] for step in world.execution(run)["steps"] for attempt in step["attempts"]]


def watch_answers(page):
    """The steps that the page has sent an answer to, once all that it sent before has been reported."""
    sent = []
    page.on("request", lambda request: request.url.endswith("/review") and sent.append(request.post_data_json["step"]))

    def so_far():
        page.evaluate("fetch('/v1/session').then(() => {})")
        return sent

    return so_far


def second_click_on(page, control, place):
    """Ends a double click as late as can be: `control` has come under the pointer, and takes single clicks again."""
    assert centre(control) == pytest.approx(place, abs=10)
    page.clock.run_for(SETTLE_MS)
    expect(control).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_approves_one_of_two_waiting_runs(page, world):
    world.workflow("ask", review="Send it?")
    oldest, older, newest = (world.run("ask", execution_id=name)["execution_id"] for name in ("r-1", "r-2", "r-3"))
    sent = watch_answers(page)
    page.goto("/#/inbox")
    place = centre(button(waiting_row(page, newest), "Approve"))
    page.mouse.dblclick(*place)
    expect(waiting_row(page, newest)).to_have_count(0)
    assert len(sent()) == 1

    page.clock.run_for(SETTLE_MS)
    page.mouse.click(*place)
    expect(waiting_row(page, older)).to_have_count(0)
    second_click_on(page, button(waiting_row(page, oldest), "Approve"), place)
    assert len(sent()) == 2
    assert [answers(world, run) for run in (oldest, older, newest)] == [[], [True], [True]]


def test_a_double_click_approves_only_the_first_review_of_a_run(page, world):
    world.workflow("deploy", steps=TWO_REVIEWS)
    run = world.run("deploy")["execution_id"]
    sent = watch_answers(page)
    page.goto(f"/#/runs/{run}")
    place = centre(button(page, "Approve"))
    page.mouse.click(*place)
    expect(page.locator(".attempts").first).to_contain_text("Approved")
    world.tick()
    refresh(page)
    expect(page.locator(".notice")).to_contain_text("Deploy to production?")
    second_click_on(page, button(page, "Approve"), place)
    assert (sent(), answers(world, run)) == (["staging"], [True])

    field(page, "Note").fill("Not on a Friday")
    button(page, "Reject").click()
    steps = page.locator(".run-step")
    expect(steps).to_contain_text(["Deploy to staging?Approved", "Deploy to production?Rejected"])
    expect(steps.last).to_contain_text("Not on a Friday")


def test_a_review_that_arrives_does_not_take_a_click_meant_for_another(page, world):
    world.workflow("ask", review="Send it?")
    meant = world.run("ask", execution_id="r-1")["execution_id"]
    sent = watch_answers(page)
    page.goto("/#/inbox")
    place = centre(button(page, "Approve"))
    page.mouse.move(*place)
    arrival = world.run("ask", execution_id="r-2")["execution_id"]
    refresh(page)
    assert centre(button(waiting_row(page, arrival), "Approve")) == pytest.approx(place, abs=10)
    page.mouse.click(*place)
    assert sent() == []

    page.clock.run_for(SETTLE_MS)
    button(waiting_row(page, meant), "Approve").click()
    expect(waiting_row(page, meant)).to_have_count(0)
    assert (answers(world, meant), answers(world, arrival)) == ([True], [])


@pytest.mark.parametrize("view", ["inbox", "runs/r-1"])
def test_an_answer_repeated_after_a_lost_reply_is_no_failure_and_leaves_the_next_review(page, world, view):
    def lose_the_reply(route):
        route.fetch()
        world.tick()
        route.abort()

    world.workflow("deploy", steps=TWO_REVIEWS)
    run = world.run("deploy", execution_id="r-1")["execution_id"]
    page.route("**/review", lose_the_reply, times=1)
    page.goto(f"/#/{view}")
    place = centre(button(page, "Approve"))
    page.mouse.click(*place)
    expect(page.locator("form .error").first).to_contain_text("safe to try again")
    expect(button(page, "Approve").nth(1) if view == "inbox" else page.locator(".attempts li")).to_be_visible()
    page.clock.run_for(SETTLE_MS)
    page.mouse.click(*place)
    expect(page.locator("#toasts")).to_contain_text("Approved already")
    expect(page.locator("form")).to_have_count(1)  # The toast comes before the refresh that removes the answered one.
    expect(page.locator("form")).to_have_attribute("data-key", "review live")
    expect(page.locator(".error:visible")).to_have_count(0)
    assert answers(world, run) == [True]

    def let_ada_answer_first(route):
        world.review(run, approve=False, by="Ada")
        route.fallback()

    page.route("**/review", let_ada_answer_first)
    page.clock.run_for(SETTLE_MS)
    button(page, "Approve").click()
    expect(page.locator("#toasts .error")).to_contain_text("Rejected by Ada already, so your answer was not used")


def test_the_inbox_shows_a_webhooks_payload_and_never_an_error_in_its_place(page, world):
    world.workflow("ask", review="Refund it?")
    world.schedule(workflow="ask", cron="0 0 1 1 *", input={"shop": "Oslo"})
    secret = world.post("/v1/schedules/s/hook", {})["secret"]
    world.post("/hooks/s", {"order": 4711}, headers={"Authorization": f"Bearer {secret}"})
    world.tick()
    page.route("**/v1/executions/*", lambda route: route.abort(), times=1)
    page.goto("/#/inbox")
    expect(page.locator("main .error")).to_contain_text("This review could not be loaded. Tickwork cannot be reached.")
    expect(page.locator("pre, form")).to_have_count(0)
    refresh(page)
    page.get_by_text("What it is about").click()
    expect(page.locator("dt")).to_have_text(["Input", "Webhook payload"])
    expect(page.locator("pre")).to_contain_text(["Oslo", '"order": 4711'])
    expect(page.locator(".error:visible")).to_have_count(0)


@on_each_store
def test_a_review_that_yields_is_answered_with_a_value(page, world):
    world.workflow("ask", review="How many?", yields=["Limit", "Cursor"])
    run = world.run("ask")["execution_id"]
    page.goto("/#/inbox")
    value = field(page, "Value")
    slips = {"{Limit: 5}": "This is not JSON", "5": "Write a JSON object", f'{{"Cursor": "{"x" * 70_000}"}}': "large"}
    for text, error in slips.items():
        value.fill(text)
        button(page, "Approve").click()
        expect(page.locator(".field .error")).to_contain_text(error)
        expect(value).to_be_focused()
    value.fill('{"Limit": 12345678901234567890}')
    button(page, "Approve").click()
    expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
    assert world.execution(run)["objects"] == {"Limit": 12345678901234567890}


def test_a_review_that_a_colleague_answers_closes_and_keeps_the_typed_note(page, world):
    world.workflow("ask", review="Send it?")
    run = world.run("ask")["execution_id"]
    page.goto("/#/inbox")
    field(page, "Note").fill("I was about")
    world.review(run, approve=False, by="Ada")
    refresh(page)
    expect(waiting_row(page, run)).to_contain_text("Rejected by Ada already")
    expect(button(page, "Approve")).to_have_count(0)
    refresh(page)
    expect(page.locator("pre")).to_have_text("I was about")
    button(page, "Close").press("Enter")
    expect(waiting_row(page, run)).to_have_count(0)


def test_a_value_with_an_unknown_key_is_refused_and_stays_as_typed(page, world):
    world.workflow("ask", review="How many?", yields=["limit"])
    run = world.run("ask")["execution_id"]
    page.goto("/#/inbox")
    field(page, "Value").fill('{"Limit": 5}')
    field(page, "Note").fill("Five")
    button(page, "Approve").click()
    expect(page.locator(".field .error")).to_contain_text('does not yield "Limit"')
    refresh(page)
    expect(field(page, "Value")).to_have_value('{"Limit": 5}')
    expect(field(page, "Note")).to_have_value("Five")
    assert answers(world, run) == []
