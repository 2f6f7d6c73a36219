"""Addresses, history, and reach by keyboard and on a phone."""

from playwright.sync_api import expect

from tests.support.page import confirm, field, link


def test_a_malformed_address_says_so(page):
    page.goto("/#/runs/%")
    expect(page.get_by_text("There is nothing at this address")).to_be_visible()
    link(page, "Runs").click()
    expect(page.locator("h1")).to_have_text("Runs")


def test_back_from_typed_text_skips_no_page(page, world):
    world.workflow("ask", review="Go?")
    world.run("ask")
    for view in ("Flows", "Queues", "Inbox"):
        page.goto(f"/#/{view.lower()}")
        expect(page.locator("h1")).to_have_text(view)
    field(page, "Note").fill("Half a thought")
    link(page, "Runs").click()
    confirm(page, "Keep editing")
    page.go_back()
    confirm(page, "Keep editing")
    expect(field(page, "Note")).to_have_value("Half a thought")
    page.wait_for_url("**/#/inbox")
    page.go_back()
    confirm(page, "Discard")
    expect(page.locator("h1")).to_have_text("Queues")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Flows")


def test_a_slow_view_says_that_it_is_loading(page):
    page.goto("/#/flows")
    expect(page.locator("h1")).to_have_text("Flows")
    page.route("**/v1/executions?*", lambda route: None)
    link(page, "Inbox").click()
    expect(page.locator("main")).to_have_text("Loading…")


def test_the_first_link_skips_the_header(page):
    page.goto("/#/flows")
    expect(page.locator("h1")).to_have_text("Flows")
    link(page, "Tickwork").press("Shift+Tab")
    expect(link(page, "Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    assert page.url.endswith("#/flows")


def test_a_text_box_grows_with_its_text(page, world):
    world.workflow("ask", review="How many?", yields="Limit")
    world.run("ask")
    page.goto("/#/inbox")
    field(page, "Value").fill("line\n" * 12)
    assert field(page, "Value").evaluate("box => box.scrollHeight <= box.clientHeight")


def test_on_a_phone_the_header_is_two_rows_of_links_that_a_finger_can_hit(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/#/keys")
    expect(page.locator("h1")).to_have_text("Keys")
    expect(link(page, "Keys")).to_be_in_viewport()
    assert page.locator("header").bounding_box()["height"] <= 100
    assert min(each.bounding_box()["height"] for each in page.locator("header :is(a, button)").all()) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == 390
