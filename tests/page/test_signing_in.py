"""The page tells the truth about who is signed in, and keeps typed text when that changes."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.page import button, field


@pytest.fixture
def console_errors():
    """A browser logs each failed request."""
    return ("Failed to load resource",)


def make_key(world, name, **fields):
    return world.post("/v1/keys", {"name": name, "role": "write", **fields})["token"]


def sign_in(tab, token):
    assert tab.request.post("/v1/session", data={"token": token}).ok


@pytest.mark.parametrize("why", ["revoked", "expired"])
def test_an_ended_sign_in_says_why_and_closes_dialogs(visitor, world, why):
    sign_in(visitor, make_key(world, "ada", expires_at=(world.now + timedelta(hours=1)).isoformat()))
    visitor.goto("/#/flows/job")
    button(visitor, "Run with input").click()
    world.delete("/v1/keys/ada") if why == "revoked" else world.jump("2h")
    visitor.clock.fast_forward(4000)
    expect(visitor.locator("main .warning")).to_contain_text(why)
    expect(visitor.locator("dialog")).to_have_count(0)
    expect(field(visitor, "Token")).to_be_focused()


def test_typed_text_is_kept_for_a_key_with_another_name(visitor, world):
    world.workflow("ask", review="Go?")
    run = world.run("ask")["execution_id"]
    sign_in(visitor, make_key(world, "ada"))
    visitor.goto("/#/inbox")
    field(visitor, "Note").fill("Half a thought")
    world.delete("/v1/keys/ada")
    visitor.clock.fast_forward(4000)
    field(visitor.get_by_role("dialog"), "Token").fill(make_key(world, "ada-2"))
    visitor.keyboard.press("Enter")
    expect(visitor.locator("#account")).to_contain_text("ada-2")
    button(visitor, "Approve").click()
    expect(visitor.get_by_text("Nothing is waiting for you")).to_be_visible()
    assert world.execution(run)["steps"][0]["attempts"][0]["note"] == "Half a thought"


def test_the_header_follows_the_cookie(page, world):
    page.goto("/#/flows")
    expect(page.locator("h1")).to_have_text("Flows")
    sign_in(page, make_key(world, "ada"))
    page.clock.fast_forward(4000)
    expect(page.locator("#account")).to_contain_text("ada", timeout=10_000)


def test_a_sign_out_that_fails_says_so_until_one_works(page):
    page.goto("/#/flows")
    expect(page.locator("h1")).to_have_text("Flows")
    page.route("**/v1/**", lambda route: route.abort())
    button(page, "Sign out").click()
    expect(page.locator("#banners")).to_contain_text("you are still signed in")
    page.unroute("**/v1/**")
    button(page, "Sign out").click()
    expect(field(page, "Token")).to_be_visible()
    expect(page.locator("#banners")).to_have_text("")
