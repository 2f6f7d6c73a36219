"""ID tokens. Their source is always a stand-in, and the only server called is on loopback."""

import asyncio
import base64
import json
import ssl
import threading
from functools import partial

import aiohttp
import pytest
from aiohttp import web
from google.auth.exceptions import DefaultCredentialsError
from yarl import URL

from tests.support.proxy import self_signed
from tests.support.receiver import PATIENCE, Answer
from tests.support.world import World, only_tick
from tickwork.model.config.settings import Settings
from tickwork.model.errors import Refusal
from tickwork.resources.workflows.request import parse_workflow
from tickwork.rules.deployable import check_deployable
from tickwork.rules.security.audience import audience_of, token_fault
from tickwork.steps.url import identity
from tickwork.steps.url.request import parsed_url

OWN = Settings(
    store="sqlite:unused",
    public_url="https://cron.example.com/tickwork",
    start_url="https://europe-west1-acme.cloudfunctions.net/tickwork-api",
    tick_url="https://tickwork-tick-123.europe-west1.run.app",
    run_url="https://tickwork-run-abcdefghij-ew.a.run.app",
)


class Source:
    def __init__(self):
        self.now, self.error, self.audiences, self.issued = 0, None, [], []
        self.open = threading.Event()
        self.open.set()

    def __call__(self, audience):
        self.audiences.append(audience)
        assert self.open.wait(PATIENCE)
        if self.error:
            raise self.error
        claims = json.dumps({"aud": audience, "exp": self.now + 3600}).encode()
        self.issued.append(f"head.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.signature")
        return self.issued[-1]


@pytest.fixture(autouse=True)
def source(monkeypatch):
    source = Source()
    monkeypatch.setattr(identity, "id_tokens", identity.IdTokens(source, lambda: source.now))
    yield source
    source.open.set()


@pytest.fixture
async def echo(tmp_path, monkeypatch):
    """The origin of an HTTPS server that steps trust. It answers with the Authorization header, and lists those."""
    serving, certificate = self_signed(tmp_path)
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.load_verify_locations(cadata=certificate)
    monkeypatch.setattr(aiohttp, "TCPConnector", partial(aiohttp.TCPConnector, ssl=trusting))
    seen = []

    async def handle(request):
        seen.append(request.headers.get("Authorization"))
        return web.json_response({"got": seen[-1]}, status=int(request.query.get("status", 200)))

    runner = web.ServerRunner(web.Server(handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=serving).start()
    yield f"https://127.0.0.1:{runner.addresses[0][1]}", seen
    await runner.cleanup()


def save(url, **step):
    check_deployable(parse_workflow({"url": url, "oidc": True, **step}).definition, OWN, at_top=True)


async def test_only_a_step_that_asks_sends_a_token_and_it_is_for_the_origin(attempt, echo, source):
    origin, seen = echo
    assert (await attempt(f"{origin}/report?day=1", oidc=True)).error is None
    await attempt(f"{origin}/other", oidc=True)
    await attempt(origin)
    assert source.audiences == [origin]
    assert seen == [f"Bearer {source.issued[0]}"] * 2 + [None]


async def test_a_token_that_the_target_repeats_is_masked(attempt, echo):
    refused = await attempt(f"{echo[0]}/?status=403", oidc=True)
    yielded = await attempt(echo[0], oidc=True, yields="Answer")
    assert refused.excerpt == yielded.excerpt == yielded.output.decode() == '{"got": "Bearer ***"}'


async def test_a_failed_fetch_is_retryable_sends_nothing_and_is_not_remembered(attempt, echo, source):
    source.error = DefaultCredentialsError("private words")
    result = await attempt(echo[0], oidc=True)
    assert result.retryable and result.error.startswith("No ID token: no service account was found")
    source.error = ValueError("private words")
    assert (await attempt(echo[0], oidc=True)).error == "No ID token: fetching it failed (ValueError)"
    assert echo[1] == []
    source.error = None
    assert (await attempt(echo[0], oidc=True)).error is None


async def test_a_fetch_that_hangs_ends_with_the_steps_timeout(attempt, echo, source):
    source.open.clear()
    result = await attempt(echo[0], oidc=True, timeout="1ms")
    assert (result.error, result.retryable) == ("No ID token: none came within 1ms", True)


async def test_waiters_share_one_fetch_off_the_loop_even_if_one_gives_up(source):
    source.open.clear()
    first, *rest = [asyncio.create_task(identity.id_tokens.get(each)) for each in "aaab"]
    asyncio.get_running_loop().call_soon(first.cancel)
    await asyncio.wait([first])
    source.open.set()
    one, same, other = await asyncio.gather(*rest)
    assert one == same != other
    assert sorted(source.audiences) == ["a", "b"]


async def test_a_token_is_kept_until_shortly_before_it_expires(source):
    first = await identity.id_tokens.get("a")
    source.now = 3600 - identity.RENEW_SECONDS - 1
    assert await identity.id_tokens.get("a") == first
    source.now += 1
    assert await identity.id_tokens.get("a") != first


@pytest.mark.parametrize(
    ("url", "audience"),
    [
        ("https://Example.com:443/a?b", "https://example.com"),
        ("https://example.com:8443/a", "https://example.com:8443"),
        ("https://blue---report-123.us-east1.run.app/a", "https://report-123.us-east1.run.app"),
        ("https://V-2---report-abcdefghij-ue.a.run.app", "https://report-abcdefghij-ue.a.run.app"),
        ("https://report-123.us-east1.run.app/a---b", "https://report-123.us-east1.run.app"),
        ("https://blue---report.example.com", "https://blue---report.example.com"),
        ("https://us-east1-acme.cloudfunctions.net/Report/a?b", "https://us-east1-acme.cloudfunctions.net/Report"),
    ],
)
def test_the_audience_is_the_target_itself(url, audience):
    assert audience_of(URL(url)) == audience


@pytest.mark.parametrize(
    "url",
    [
        "https://CRON.example.com.:443/elsewhere",
        "https://cron.example.com/${secret:PATH}",
        "https://tickwork-tick-123.europe-west1.run.app/?stay=1m",
        "https://blue---tickwork-tick-123.europe-west1.run.app",
        "https://tickwork-tick-abcdefghij-ew.a.run.app",
        "https://blue---tickwork-run-abcdefghij-ew.a.run.app",
        "https://tickwork-run-123.europe-west1.run.app",
        "https://tickwork-api-123.europe-west1.run.app",
        "https://europe-west1-acme.cloudfunctions.net/tickwork-run/more",
        "https://europe-west1-acme.cloudfunctions.net/%74ickwork-api",
    ],
)
def test_our_own_functions_are_refused_on_save_under_each_of_their_names(url):
    with pytest.raises(Refusal, match="own functions"):
        save(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com",
        "https://report-123.europe-west1.run.app",
        "https://tickwork-tick-456.europe-west1.run.app",
        "https://my-tickwork-run-abcdefghij-ew.a.run.app",
        "https://europe-west1-acme.cloudfunctions.net/report",
        "https://europe-west1-acme.cloudfunctions.net/${secret:NAME}",
        "https://${secret:HOST}/report",
        "${secret:URL}",
    ],
)
def test_other_targets_and_those_that_a_secret_hides_are_saved(url):
    save(url)


@pytest.mark.parametrize(
    ("url", "headers", "reason"),
    [
        ("http://${secret:HOST}/", {}, "only over HTTPS"),
        ("${secret:URL}", {"authorization": "Basic x"}, "remove that header"),
        ("https://me:word@example.com", {}, "credentials in the url"),
        ("https://europe-west1-acme.cloudfunctions.net", {}, "put its name first"),
    ],
)
def test_a_step_that_could_never_send_its_token_is_refused_on_save(url, headers, reason):
    with pytest.raises(Refusal, match=reason) as refused:
        save(url, headers=headers)
    assert refused.value.field == "oidc"


async def test_what_a_secret_hid_is_refused_at_run_time_before_any_fetch(attempt, echo, receiver, source):
    origin, seen = echo
    secrets = {"OWN": f"{origin}/a", "PLAIN": receiver.url(), "USER": origin.replace("//", "//me:word@")}
    attempt.settings |= {"run_url": origin, "secrets": secrets}
    for name, reason in (("OWN", "own functions"), ("PLAIN", "only over HTTPS"), ("USER", "credentials")):
        result = await attempt(f"${{secret:{name}}}", oidc=True)
        assert reason in result.error and not result.retryable
    assert source.audiences == seen == receiver.calls == []


@pytest.mark.parametrize("path", ["ship/../pay", "ship/%2e%2e/pay", "pay/../ship", "ship/x/../../pay", "./pay"])
def test_a_path_that_may_name_either_of_two_functions_gets_no_token(path):
    def fault(path):
        url = f"https://europe-west1-acme.cloudfunctions.net/{path}"
        return token_fault(parse_workflow({"url": url, "oidc": True}).definition.steps[0], parsed_url(url), OWN)

    assert "dots" in fault(path)
    assert fault("pay/x/../y") is None


async def test_an_audience_is_used_only_while_it_is_listed_and_never_for_our_own_functions(attempt, echo, source):
    client = "123.apps.googleusercontent.com"
    attempt.settings |= {"oidc_audiences": f"{client}, {OWN.run_url}/", "run_url": OWN.run_url}
    for audience, reason in (("https://other.example.com", "TICKWORK_OIDC_AUDIENCES"), (f"{OWN.run_url}/", "own")):
        result = await attempt(echo[0], oidc={"audience": audience})
        assert reason in result.error and not result.retryable
        with pytest.raises(Refusal, match="TICKWORK_OIDC_AUDIENCES"):
            save(echo[0], oidc={"audience": audience})
    assert (await attempt(echo[0], oidc={"audience": client})).error is None
    assert (source.audiences, echo[1]) == ([client], [f"Bearer {source.issued[0]}"])


def test_a_remote_start_waits_for_an_id_token_and_sends_it_beside_the_api_token(tickwork_sqlite, receiver, source):
    receiver.answer("/v1/executions", Answer(json={"results": [{"created": True}]}))
    env = {"TICKWORK_START_URL": receiver.url(""), "TICKWORK_START_OIDC": "true"}
    with World(tickwork_sqlite, receiver, env) as world:
        world.workflow("job")
        world.schedule()
        world.jump("1m")
        source.error = DefaultCredentialsError()
        assert world.do(only_tick).failed == 1
        assert world.view()["last_error"].startswith("TICKWORK_START_OIDC: No ID token")
        source.error = None
        world.jump("5s")
        assert world.do(only_tick).started == 1
    [call] = receiver.calls
    assert set(source.audiences) == {receiver.url("")}
    assert call.headers["X-Serverless-Authorization"] == f"Bearer {source.issued[0]}"
    assert call.headers["Authorization"] == f"Bearer {world.token}"
