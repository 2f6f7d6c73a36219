"""Clicks as a person does, who presses again when a press had no effect.

The page ignores a click on a button that has just moved. Playwright waits for such a button, but a refresh can move it
between that wait and the release. Tests of that rule use `page.mouse`, which this leaves alone.
"""

MOST_PRESSES = 20
"""A press is lost only if a refresh moves the button just then, so even two in a row are rare."""

NOTE_LOST_CLICKS = """
{
  const onFirst = (type, note) =>
    window.addEventListener(type, ({ target, detail }) => detail === 1 && note(target.closest("button")), true);
  const ignored = "[data-settling]:not([data-repeats])";
  onFirst("mousedown", (button) => (window.isClickLost = Boolean(button)));
  onFirst("click", (button) => (window.isClickLost &&= !button || button.matches(ignored)));
}
"""


def until_taken(click):
    """Wraps `Locator.click` or `Locator.dblclick`."""

    def clicking(control, **options):
        for _ in range(MOST_PRESSES):
            click(control, **options)
            if not control.page.evaluate("window.isClickLost"):
                return
        raise AssertionError(f"the page ignored {MOST_PRESSES} presses in a row on {control}")

    return clicking
