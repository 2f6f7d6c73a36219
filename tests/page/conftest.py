import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.console import is_a_refusal
from tests.support.world import PATIENCE

WAIT_MS = int(os.environ.get("TICKWORK_TEST_PAGE_WAIT", PATIENCE)) * 1000
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium reads only the last --disable-features, so ours repeats those of Playwright's that matter here.
DISABLED_FEATURES = [
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    "PreconnectToSearch",
    # Each test has a new window. These would start two more processes for it: the address bar's popup, and a spare.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
]
ARGUMENTS = [*OFFLINE, "--disable-gpu", f"--disable-features={','.join(DISABLED_FEATURES)}"]


@pytest.fixture(scope="session")
def browser():
    """Async tests cannot run while it is open, so `tests/support/scheduling.py` puts its tests last."""
    executable = shutil.which(os.environ.get("TICKWORK_TEST_BROWSER") or "chromium")
    if not executable:
        pytest.skip("there is no browser; install chromium, or set TICKWORK_TEST_BROWSER")
    expect.set_options(timeout=WAIT_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=ARGUMENTS) as each,
    ):
        yield each


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_READ_TOKEN": "only-reads"}


@pytest.fixture
def console_errors():
    """How those begin that a test expects."""
    return ()


@pytest.fixture
def visitor(browser, world, console_errors):
    """A tab in Paris that is not signed in. An error in its console fails the test, unless it is the API's refusal."""
    errors = []
    options = {"timezone_id": "Europe/Paris", "locale": "en-GB", "reduced_motion": "reduce"}
    with browser.new_context(base_url=world.url, **options) as context:
        context.set_default_timeout(WAIT_MS)
        context.clock.install(time=world.now)
        tab = context.new_page()
        tab.on(
            "console",
            lambda message: errors.append((message.text, message.location)) if message.type == "error" else None,
        )
        tab.on("pageerror", lambda error: errors.append((error.message, error.stack)))
        yield tab
    assert not [each for each in errors if not each[0].startswith(console_errors) and not is_a_refusal(*each)]


@pytest.fixture
def page(visitor, world):
    """The same tab, signed in."""
    assert visitor.request.post("/v1/session", data={"token": world.token}).ok
    return visitor
