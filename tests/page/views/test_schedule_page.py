"""What a schedule's row and page tell, and running it by hand."""

from playwright.sync_api import expect

from tests.support.page import button, confirm, field, link, row
from tests.support.world import at


def lose_the_reply(route):
    route.fetch()
    route.fulfill(status=200, body="cut")


def test_a_reader_sees_every_setting_and_asks_why_a_time_did_not_run(visitor, world):
    page = visitor
    world.keep_runs_live()
    world.schedule(timezone="Europe/Paris", input={"customer": "<u>7"}, catchup="run_once", max_runs=40)
    world.advance("2m")
    world.post("/v1/schedules/s/pause", {"note": "workflow <u>moved"})
    world.advance("2m")
    page.request.post("/v1/session", data={"token": "only-reads"})
    page.goto("/#/schedules/s")
    settings = page.locator("section").filter(has_text="Settings")
    for text in ("* * * * *", "<u>7", "Skip the new time", "the newest missed time runs late", "Run limit40"):
        expect(settings).to_contain_text(text)
    answers = {
        "13:01": "started a run, which",
        "13:02": "was skipped because an earlier run had not ended",
        "13:03": "the schedule was disabled at Mon 4 Jan, 13:02 (workflow <u>moved)",
    }
    for time, answer in answers.items():
        field(page, "Time").fill(time)
        button(page, "Ask").click()
        expect(page.locator(".verdict")).to_contain_text(answer)
    expect(page.locator("main button:visible")).to_have_text(["Ask"])
    link(page, "Runs").click()
    expect(page.locator("h1")).to_have_text("Runs")


def test_runs_by_hand_and_a_webhook_are_made_once_though_replies_are_lost(page, world):
    world.schedule(cron="@never", overlap="allow", input={"own": False})
    page.goto("/#/schedules/s")
    toasts = page.locator("#toasts")
    page.route("**/trigger", lose_the_reply, times=1)
    button(page, "Run now").click()
    expect(toasts).to_contain_text("safe to try again")
    button(page, "Run now").click()
    expect(toasts).to_contain_text("Started")

    button(page, "Run with input…").click()
    field(page.get_by_role("dialog"), "Input").fill('{"own": true}')
    page.route("**/trigger", lose_the_reply, times=1)
    confirm(page, "Run")
    expect(page.get_by_role("dialog")).to_contain_text("safe to try again")
    confirm(page, "Run")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(link(page, "Run by hand")).to_have_count(2)
    assert sorted(world.execution(run["execution_id"])["input"]["own"] for run in world.executions()) == [False, True]
    assert world.view()["input"] == {"own": False}

    page.route("**/hook", lose_the_reply, times=1)
    button(page, "Create webhook").click()
    button(page, "Rotate").click()
    confirm(page, "Rotate")
    expect(page.get_by_role("dialog")).to_contain_text("whsec_")


def test_a_backfill_tells_of_cancelled_times_and_of_its_clash_in_local_time(page, world):
    world.keep_runs_live()
    world.schedule(overlap="buffer_all")
    [cancelled] = world.post("/v1/schedules/s/backfill", {"from": at("11:00"), "to": at("11:00")})["created"]
    world.post(f"/v1/executions/{cancelled}/cancel")
    page.goto("/#/schedules/s")
    field(page, "From").fill("2027-01-04T12:00")
    refusals = {"11:00": 'Mon 4 Jan, 11:00 is before "From"', "12:00": "left alone: 1 cancelled"}
    for time, refusal in refusals.items():
        field(page, "To").fill(f"2027-01-04T{time}")
        button(page, "Backfill").click()
        expect(page.locator("form").filter(has_text="Backfill")).to_contain_text(refusal)
    field(page, "To").fill("2027-01-04T12:02")
    button(page, "Backfill").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "own times wait for the one that is running. Its next is Mon 4 Jan, 13:01"
    )
    page.route("**/backfill", lose_the_reply, times=1)
    confirm(page, "Start")
    expect(page.get_by_text("it is safe to try again")).to_be_visible()
    button(page, "Backfill").click()
    expect(page.get_by_text("Nothing to start")).to_be_visible()
    assert len(world.executions()) == 3


def test_on_a_phone_the_list_comes_first_and_says_how_each_schedule_stands(page, world):
    world.workflow("ask", review="Send it?", timeout="1m")
    world.workflow("broken", script="exit 1", retry={"attempts": 1})
    world.schedule("late", workflow="ask", cron="@never")
    world.schedule("broken", workflow="broken", cron="@never")
    world.schedule("limited", max_runs=1)
    world.schedule("once", at=at("12:01"))
    late = world.trigger("late")["execution_id"]
    world.trigger("broken")
    world.advance("3m")
    world.schedule("daily", workflow="ask", cron="@daily")
    world.trigger("daily")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto("/#/schedules")
    expect(row(page, "broken")).to_be_in_viewport()
    expect(row(page, "daily")).to_contain_text("A run is under way")
    expect(row(page, "limited")).to_contain_text("It reached its limit of 1 run")
    expect(row(page, "once")).to_contain_text("It was set for one time only, Mon 4 Jan, 13:01")
    page.get_by_text("Make a schedule").click()
    expect(field(page, "Cron")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    field(page, "Show").select_option(label="Last run failed")
    expect(page.locator("[data-id] .title")).to_have_text(["broken", "late"])
    failure = link(row(page, "late"), "Timed out")
    assert min(failure.bounding_box()[side] for side in ("width", "height")) >= 24
    failure.click()
    expect(page.locator("h1")).to_contain_text(late)


def test_null_does_not_run_the_schedules_own_input_and_a_retry_is_named_plainly(page, world):
    world.schedule(cron="@never", input={"own": False})
    cancelled = world.trigger()["execution_id"]
    world.post(f"/v1/executions/{cancelled}/cancel")
    world.post(f"/v1/executions/{cancelled}/retry")
    page.goto("/#/schedules/s")
    expect(link(page, "Retry of an earlier run")).to_be_visible()
    button(page, "Run with input…").click()
    field(page.get_by_role("dialog"), "Input").fill("null")
    confirm(page, "Run")
    expect(page.get_by_role("dialog")).to_contain_text("For no input, write {}")
    assert len(world.executions()) == 2


def test_a_webhook_takes_a_secret_that_the_sender_issued(page, world):
    secret = "issued-by-the-sender-0123456789"
    world.schedule("orders")
    page.goto("/#/schedules/orders")
    button(page, "Use the sender's secret").click()
    field(page, "Secret").fill(f" {secret} ")
    button(page, "Save").click()
    expect(button(page, "Revoke")).to_be_visible()
    assert secret not in page.content()
    assert page.request.post("/hooks/orders", data={}, headers={"Authorization": f"Bearer {secret}"}).ok
