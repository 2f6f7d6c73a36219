"""A run's page, and lists of runs."""

from playwright.sync_api import expect

from tests.support.one_store import on_each_store
from tests.support.page import button, confirm, field, link, refresh
from tests.support.receiver import Answer

ONCE = {"attempts": 1}


def test_a_refresh_keeps_an_outputs_scroll_and_never_moves_the_focus_from_cancel_to_retry(page, world):
    world.keep_runs_live()
    world.receiver.answer("/job", Answer(500, body="a line\n" * 1000))
    run = world.run()["execution_id"]
    page.goto(f"/#/runs/{run}")
    expect(page.locator(".notice")).to_contain_text("Waiting to try again")
    page.get_by_text("Output (cut short)").click()
    expect(page.get_by_text("Only part of it is kept")).to_be_visible()
    page.locator("pre").evaluate("output => output.scrollTo(0, 200)")
    button(page, "Cancel run").focus()
    world.post(f"/v1/executions/{run}/cancel")
    refresh(page)
    expect(page.locator(".notice")).to_contain_text("Someone cancelled it")
    expect(button(page, "Retry")).to_be_enabled()
    expect(button(page, "Retry")).not_to_be_focused()
    assert page.locator("pre").evaluate("output => output.scrollTop") == 200
    page.keyboard.press("Tab")
    expect(button(page, "Retry")).to_be_focused()


def test_a_run_goes_on_refreshing_while_its_note_has_the_focus(page, world):
    steps = [{"name": "start", "call": "job", "wait": False}, {"name": "ask", "review": "Send it?"}]
    world.workflow("ask", steps=steps)
    world.keep_runs_live()
    run = world.run("ask")["execution_id"]
    page.goto(f"/#/runs/{run}")
    field(page, "Note").press_sequentially("I was")
    world.post(f"/v1/executions/{run}:start:0/cancel")
    refresh(page)
    expect(page.locator(".children")).to_contain_text("Cancelled")
    page.keyboard.type(" about")
    expect(field(page, "Note")).to_have_value("I was about")
    expect(page.locator(".run-step").first).to_contain_text("1 started. This step does not wait")
    world.post(f"/v1/executions/{run}/cancel")
    refresh(page)
    expect(page.locator("h1")).to_contain_text("Cancelled")
    expect(button(page, "Approve")).to_have_count(0)


def test_a_run_and_its_retry_link_both_ways_and_keep_the_old_address(page, world):
    old_address = world.receiver.url("/old?key=${secret:KEY}")
    world.workflow("job", url=old_address, retry=ONCE)
    run = world.run()["execution_id"]
    world.workflow("job", url=world.receiver.url("/new"))
    page.clock.pause_at(world.now.timestamp() + 3600)
    page.goto(f"/#/runs/{run}")
    expect(page.locator(".notice")).to_contain_text("keeps these steps even if the flow has changed")
    world.post(f"/v1/executions/{run}/retry")
    button(page, "Retry").click()
    expect(page.locator("#toasts")).to_contain_text("This run had been retried already")
    expect(page.locator("h1")).to_contain_text(f"{run}:retry")
    expect(page.locator(".run-step")).to_contain_text(f"POST {old_address}")
    expect(page.locator(".notice")).to_contain_text("Waiting to begin")
    link(page, run).click()
    expect(page.locator(".notice")).to_contain_text(f"It has been retried, as {run}:retry")
    expect(button(page, "Retry")).to_have_count(0)
    link(page, "Open its retry").click()
    expect(page.locator("h1")).to_contain_text(f"{run}:retry")


@on_each_store
def test_a_retried_parent_lists_its_children_and_never_says_that_none_failed(page, world):
    handle = {"name": "handle", "call": "ask", "each": "Changes"}
    world.workflow("ask", review="Keep it?")
    world.workflow("sync", steps=[world.step("fetch", yields="Changes"), handle])
    world.replies("/fetch", [1, 2, 3])
    run = world.run("sync")["execution_id"]
    world.review(f"{run}:handle:1", approve=False)
    world.review(f"{run}:handle:2")
    page.goto(f"/#/runs/{run}")
    expect(page.locator(".children .badge").filter(has_text="Failed")).to_have_count(1)
    expect(page.locator(".run-step").last).to_contain_text("3 started")
    expect(page.locator("main")).not_to_contain_text("0 failed")
    expect(page.locator(".notice")).to_have_text("Waiting for its children to end")

    button(page, "Cancel run").click()
    confirm(page, "Cancel run")
    expect(page.locator(".children")).to_contain_text("Its parent was cancelled")
    button(page, "Retry").dblclick()
    expect(page.locator("h1")).to_contain_text(f"{run}:retry")
    world.tick()
    refresh(page)
    own, earlier = page.locator(".children section").first, page.locator(".children section").last
    expect(link(own, "Retry of an earlier run")).to_have_count(2)
    expect(earlier.get_by_role("listitem").filter(has_text=f"{run}:handle:2")).to_contain_text("Completed")


def test_a_queued_run_says_why_it_waits_and_an_ended_one_why_it_ended(page, world):
    world.keep_runs_live()
    world.schedule(overlap="buffer_all")
    world.advance("2m")
    first, second = (run["execution_id"] for run in world.executions(schedule_id="s"))
    page.goto(f"/#/runs/{second}")
    expect(page.locator(".notice")).to_contain_text("Waiting for its turn")
    link(page.locator(".notice"), first).click()
    newer = world.trigger(overlap="cancel_previous")["execution_id"]
    world.tick()
    refresh(page)
    expect(page.locator(".notice")).to_contain_text(f"A newer run of its schedule replaced it: {newer}")

    world.workflow("ask", review="Send it?", timeout="1m")
    world.workflow("outer", call="ask")
    outer = world.run("outer")["execution_id"]
    world.advance("2m")
    for view in ("runs", f"runs/{outer}"):
        page.goto(f"/#/{view}")
        expect(page.locator("main")).to_contain_text('The run of "ask" timed out: run: Nobody answered')
        expect(page.locator("main")).not_to_contain_text("TIMED_OUT")


def test_children_show_their_items_and_a_cancelled_one_is_not_called_failed(page, world):
    world.workflow("ask", review="Keep it?")
    world.workflow(
        "sync", steps=[world.step("fetch", yields="Cities"), {"name": "each", "call": "ask", "each": "Cities"}]
    )
    world.replies("/fetch", [{"city": "Oslo"}, "Lima"])
    run = world.run("sync")["execution_id"]
    world.post(f"/v1/executions/{run}:each:0/cancel")
    world.tick()
    page.clock.pause_at(world.now.timestamp() + 3600)
    page.goto(f"/#/runs/{run}")
    expect(page.locator(".children .item")).to_have_text(["Lima", '{"city":"Oslo"}'])
    expect(page.locator(".run-step").last).to_contain_text("2 started, at least 1 did not complete")


def test_the_error_filter_finds_each_error_as_it_is_shown(page, world):
    world.keep_runs_live()
    world.schedule(cron="0 0 1 1 *")
    replaced = world.trigger()["execution_id"]
    world.trigger(overlap="cancel_previous")
    world.tick()
    plain, dated = (world.run(execution_id=name)["execution_id"] for name in ("plain", "dated"))
    world.post(f"/v1/executions/{plain}/cancel")
    world.post(f"/v1/executions/{dated}/cancel", {"reason": "Closed until 2027-03-01T09:00:00Z"})
    for run in (plain, dated, replaced):
        page.goto(f"/#/runs/{run}")
        expect(page.locator("h1")).to_contain_text(run)
        shown = page.locator(".notice strong").inner_text()
        page.goto("/#/runs")
        page.locator(".filters summary").click()
        field(page, "Error").fill(shown)
        expect(page.locator(".run .title")).to_have_text([run])


def test_the_list_says_who_dismissed_a_run(page, world):
    world.workflow("job", retry=ONCE)
    world.replies("/job", 500)
    dismissed = world.run(execution_id="r-1")["execution_id"]
    world.run(execution_id="r-2")
    world.post(f"/v1/executions/{dismissed}/dismiss", {"note": "Stale"})
    page.goto("/#/runs")
    expect(page.locator(".run .title")).to_have_text(["r-2", "r-1Dismissed by api-token"])
