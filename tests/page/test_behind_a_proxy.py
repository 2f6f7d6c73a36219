"""What a real browser sends through a proxy that rewrites `Host`."""

from playwright.sync_api import expect

from tests.support.page import button, field, link
from tests.support.proxy import rewriting_host, self_signed
from tests.support.receiver import Answer


def test_one_can_sign_in_run_a_flow_and_sign_out(visitor, world):
    with rewriting_host(world.url) as url:
        visitor.goto(url)
        field(visitor, "Token").fill(world.token)
        button(visitor, "Sign in").click()
        link(visitor, "Flows").click()
        button(visitor, "Run now").click()
        expect(visitor.locator("#toasts")).to_contain_text("Started")
        button(visitor, "Sign out").click()
        expect(field(visitor, "Token")).to_be_visible()
        visitor.close()
    assert len(world.executions()) == 1


def test_over_https_the_cookie_is_secure_and_signing_out_removes_it(browser, world, tmp_path):
    with (
        rewriting_host(world.url, tls=self_signed(tmp_path)[0]) as url,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        tab = context.new_page()
        tab.goto(url)
        field(tab, "Token").fill(world.token)
        button(tab, "Sign in").click()
        link(tab, "Flows").click()
        assert [(each["secure"], each["httpOnly"]) for each in context.cookies()] == [(True, True)]
        button(tab, "Run now").click()
        expect(tab.locator("#toasts")).to_contain_text("Started")
        button(tab, "Sign out").click()
        expect(field(tab, "Token")).to_be_visible()
        assert context.cookies() == []
    assert len(world.executions()) == 1


def test_a_page_on_another_port_cannot_sign_in(browser, world):
    world.receiver.answer("/", Answer(body="<p>Another site", headers={"Content-Type": "text/html"}))
    with rewriting_host(world.url) as url, browser.new_context() as context:
        tab = context.new_page()
        tab.goto(world.receiver.url("/"))
        with tab.expect_response(f"{url}/v1/session") as answered:
            tab.evaluate(
                """([url, token]) => void fetch(url, {
                    method: "POST", mode: "no-cors", credentials: "include", body: JSON.stringify({ token }),
                }).catch(() => {})""",
                [f"{url}/v1/session", world.token],
            )
        assert (answered.value.status, context.cookies()) == (403, [])
