"""The tests' own clicks survive a refresh that comes at the worst moment."""

import pytest
from playwright.sync_api import expect

from tests.page import clicks
from tests.support.page import button

MOVE_THE_BUTTONS_DURING_THE_NEXT_PRESS = """async () => {
  const { steadily } = await import(new URL("parts/acting.js", document.scripts[0].src));
  const move = () => steadily(() => (document.querySelector("main").style.marginTop = "100px"));
  window.addEventListener("mousedown", move, { once: true });
}"""


def test_a_button_that_moves_during_the_press_is_pressed_again(page, world):
    page.goto("/#/flows/job")
    expect(button(page, "Run now")).to_be_enabled()
    page.evaluate(MOVE_THE_BUTTONS_DURING_THE_NEXT_PRESS)
    with page.expect_response("**/v1/executions"):
        button(page, "Run now").click()
    assert len(world.executions()) == 1


def test_a_button_that_ignores_every_press_fails_the_test(visitor, monkeypatch):
    monkeypatch.setattr(clicks, "MOST_PRESSES", 2)
    visitor.goto("data:text/html,<button data-settling>Stuck</button>")
    with pytest.raises(AssertionError, match=r"ignored 2 presses in a row on .*Stuck"):
        button(visitor, "Stuck").click()
