"""What each key is offered, an admin's keys, and undoing a change."""

import pytest
from playwright.sync_api import expect

from tests.page.test_lost_replies import lose_the_reply
from tests.support.page import button, confirm, field, link, refresh, row

refusals_are_expected = pytest.mark.parametrize("console_errors", [("Failed to load resource",)])


def sign_in(tab, world, role, **key):
    token = world.post("/v1/keys", {"name": "team", "role": role, **key})["token"]
    tab.goto("/#/schedules")
    field(tab, "Token").fill(token)
    button(tab, "Sign in").click()
    expect(tab.locator("h1")).to_have_text("Schedules")


def unfold_history(tab):
    tab.locator("summary", has_text="History").click()
    return tab.locator(".entry")


@refusals_are_expected
def test_an_operator_runs_and_pauses_but_cannot_edit_and_is_signed_out_when_revoked(visitor, world):
    world.schedule()
    world.patch("/v1/schedules/s", {"description": "Payroll"})
    sign_in(visitor, world, "operate")
    expect(visitor.locator("#account")).to_contain_text("teamoperate")
    expect(link(visitor, "Keys")).to_have_count(0)
    link(visitor, "s").click()
    expect(unfold_history(visitor)).to_have_count(2)
    offered = visitor.locator("main button:visible:not([role=switch])")
    expect(offered).to_have_text(["Run with input…", "Run now", "Ask", "Backfill"])
    visitor.get_by_role("switch").click()
    expect(visitor.locator(".row.run").first).to_contain_text("DisabledBy team")
    world.delete("/v1/keys/team")
    refresh(visitor)
    expect(field(visitor, "Token")).to_be_visible()
    expect(visitor.locator("#account")).to_be_empty()


@refusals_are_expected
def test_a_team_schedules_and_reviews_a_granted_flow_that_it_cannot_open(visitor, world):
    world.workflow("ask", review="Send it?")
    world.schedule("pay-shared", workflow="ask", memory="workflow", cron="@never")
    sign_in(visitor, world, "write", prefixes=["pay-"], grants=["workflow:ask"])
    expect(visitor.locator("#account")).to_contain_text("pay-…")
    expect(field(visitor, "Flow").locator("option")).to_have_text(["ask"])
    button(visitor, "New schedule").click()
    expect(visitor.locator("#toasts")).to_contain_text("Created pay-ask-")

    run = world.trigger("pay-shared")["execution_id"]
    world.tick()
    visitor.goto("/#/schedules/pay-shared")
    expect(visitor.get_by_text("a flow that your key may not read")).to_be_visible()
    expect(link(visitor, "ask")).to_have_count(0)
    visitor.goto(f"/#/runs/{run}")
    button(visitor, "Approve").click()
    expect(visitor.locator(".attempts")).to_contain_text("ApprovedSigned in as team")
    expect(unfold_history(visitor)).to_contain_text(["Approved by team"])

    visitor.goto("/#/flows?new")
    expect(visitor.get_by_text("Run a script")).to_have_count(0)
    field(visitor, "Name").fill("pay-out")
    field(visitor, "URL").fill(world.receiver.url("/out") + "?key=${secret:BANK}")
    button(visitor, "Create flow").click()
    expect(visitor.locator(".field-error")).to_contain_text('needs the grant "secret:BANK"')


def test_an_admin_gets_one_token_from_a_double_click_and_is_told_when_one_is_lost(page, world):
    page.goto("/#/keys")
    field(page, "Name").fill("ci")
    field(page, "Grants").fill("secret:A, Scripts")
    expect(page.locator("form")).to_contain_text("as good as admin")
    button(page, "Create key").dblclick()
    token = page.locator("dialog pre").inner_text()
    assert page.request.get("/v1/status", headers={"Authorization": f"Bearer {token}"}).json()["caller"]["name"] == "ci"
    confirm(page, "Done")
    expect(row(page, "ci")).to_contain_text("Granted scripts, secret:A")
    expect(page.locator("body")).not_to_contain_text(token)

    field(page, "Name").fill("lost")
    page.route("**/v1/keys", lose_the_reply, times=1)
    button(page, "Create key").click()
    expect(page.locator("form")).to_contain_text("may have been made, but its token cannot be shown again")
    button(page, "Create key").click()
    expect(page.locator("form")).to_contain_text("Your earlier press may have made it")
    button(row(page, "lost"), "Revoke").click()
    confirm(page, "Revoke")
    expect(row(page, "lost")).to_have_count(0)
    assert [key["name"] for key in world.get("/v1/keys")["keys"]] == ["ci"]


def test_a_bad_edit_shows_as_a_diff_and_the_version_before_it_is_restored(page, world):
    good, bad = world.receiver.url("/good"), world.receiver.url("/bad")
    world.workflow("report", url=good)
    world.workflow("report", url=bad)
    page.goto("/#/flows/report")
    edit = unfold_history(page).first
    expect(edit).to_contain_text("Edited by api-token")
    expect(edit.locator("dt, del, ins")).to_have_text(["step run \u203a url", f"\u2212 {good}", f"+ {bad}"])
    button(edit, "Restore this version").click()
    expect(page.locator("dialog ins")).to_contain_text(good)
    confirm(page, "Restore")
    expect(edit).to_contain_text("An earlier version was restored")
    assert world.get("/v1/workflows/report")["steps"][0]["url"] == good


def test_a_deleted_schedule_is_found_in_the_history_and_comes_back_with_a_warning(page, world):
    world.schedule()
    world.delete("/v1/schedules/s")
    page.goto("/#/history")
    field(page, "Name").fill("s")
    expect(page.locator(".entry")).to_have_count(2)
    button(page, "Restore this version").click()
    expect(page.locator("dialog")).to_contain_text("comes back disabled, without its own memory")
    confirm(page, "Restore")
    expect(page.locator("#toasts")).to_contain_text("Restored s")
    assert world.view()["paused"]


@refusals_are_expected
def test_a_restore_overwrites_a_schedule_that_has_taken_the_id_only_after_saying_so(page, world):
    world.schedule()
    world.delete("/v1/schedules/s")
    page.goto("/#/history?kind=schedule")
    restore = button(page.locator(".entry", has_text="Deleted by"), "Restore this version")
    restore.click()
    expect(page.locator("dialog")).to_contain_text("comes back disabled")
    world.schedule(cron="@yearly")
    confirm(page, "Restore")
    expect(page.locator("#toasts")).to_contain_text("Nothing was restored")
    assert world.view()["cron"] == "@yearly"

    restore.click()
    expect(page.locator("dialog")).to_contain_text("would overwrite it. It is enabled, and stays so.")
    expect(page.locator("dialog del")).to_contain_text("@yearly")
    confirm(page, "Overwrite")
    expect(page.locator("#toasts")).to_contain_text("Restored s")
    assert world.view()["cron"] == "* * * * *"


@refusals_are_expected
def test_a_refused_restore_names_the_missing_flow(page, world):
    world.schedule()
    world.delete("/v1/schedules/s")
    world.delete("/v1/workflows/job")
    page.goto("/#/history?kind=schedule")
    button(page, "Restore this version").click()
    expect(page.locator("#toasts")).to_contain_text('the flow "job" does not exist')


def test_a_diff_marks_only_the_items_of_a_list_that_changed(page, world):
    days = [f"2030-01-{day:02}" for day in range(1, 21)]
    world.schedule(exclude=days[:-1])
    world.schedule(exclude=days[1:])
    page.goto("/#/history?kind=schedule")
    expect(page.locator(".diff").locator("del, ins")).to_have_text([f'\u2212 "{days[0]}"', f'+ "{days[-1]}"'])
    expect(page.locator(".diff")).not_to_contain_text(days[10])
