"""A colleague saves at the last moment, while the page's own save is on its way."""

import pytest
from playwright.sync_api import expect

from tests.support.page import button, confirm, field

each_kind = pytest.mark.parametrize("kind", ["queue", "calendar"])


def colleague_saves_first(page, world, path):
    def save(route):
        if route.request.method == "PUT":
            world.put(path, {"description": "Theirs"})
        route.continue_()

    page.route(f"**{path}", save)


@each_kind
def test_an_edit_asks_before_it_overwrites_a_newer_one(page, world, kind):
    world.put(path := f"/v1/{kind}s/shared", {})
    page.goto(f"/#/{kind}s/shared/edit")
    field(page, "Description").fill("Mine")
    colleague_saves_first(page, world, path)
    button(page, "Save").click()
    expect(page.get_by_text("Save over a newer change?")).to_be_visible()
    assert world.get(path)["description"] == "Theirs"
    confirm(page, "Save mine")
    expect(page.locator(".toast")).to_contain_text("Saved shared")
    assert world.get(path)["description"] == "Mine"


@each_kind
def test_a_new_one_does_not_replace_one_that_was_just_made(page, world, kind):
    page.goto(f"/#/{kind}s?new")
    field(page, "Name").fill("shared")
    colleague_saves_first(page, world, path := f"/v1/{kind}s/shared")
    button(page, f"Create {kind}").click()
    expect(page.locator(".field-error")).to_contain_text(f'a {kind} named "shared" already')
    assert world.get(path)["description"] == "Theirs"
