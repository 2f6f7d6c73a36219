"""The grants of a new key."""

from playwright.sync_api import expect

from tests.support.page import button, field, row


def test_a_flow_is_granted_by_the_pages_word_for_it_or_the_apis(page):
    page.goto("/#/keys")
    field(page, "Name").fill("ci")
    field(page, "Grants").fill("flow:job, workflow:other")
    button(page, "Create key").click()
    expect(row(page, "ci")).to_contain_text("Granted workflow:job, workflow:other")
