"""Making, checking and ending keys."""

import asyncio
import base64
import hashlib
import hmac
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.keys.callers import Holder, browser, key, team
from tests.support.one_store import on_each_store
from tests.support.world import World, at
from tickwork.engine.context import wall_clock
from tickwork.engine.logs import logger
from tickwork.model.keys import Keyring
from tickwork.resources.keys import operations as keys
from tickwork.store.port import StoreUnavailable

PREVIEW = ("/v1/preview", {"cron": "* * * * *"})
"""A call that needs a token and nothing from the store."""


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_READ_TOKEN": "only-reads"}


@pytest.fixture(autouse=True)
def no_gap_between_reads(monkeypatch):
    """The gap is in real time, and only the test of a flood is about it."""
    monkeypatch.setattr(keys, "GAP_SECONDS", 0)


@on_each_store
def test_a_token_is_shown_once_and_only_its_hash_is_stored(world):
    pay = team(world, "pay", "secret:BANK")
    assert world.get("/v1/keys")["keys"] == [
        {
            "name": "pay",
            "role": "write",
            "prefixes": ["pay-"],
            "grants": ["secret:BANK"],
            "created_at": at("12:00"),
            "expires_at": None,
        }
    ]
    digest, stored = hashlib.sha256(pay.token.encode()).hexdigest(), repr(world.record(Keyring, "keyring"))
    assert digest in stored
    assert pay.token[4:] not in stored
    history = json.dumps(world.get("/v1/history", kind="key"))
    assert "pay" in history
    assert pay.token[4:] not in history
    assert digest not in history
    Holder(world, f"twk_{digest}").post(*PREVIEW, 401)

    world.post("/v1/keys", {"name": "pay", "role": "admin"}, 409)
    pay.post(*PREVIEW)
    world.delete("/v1/keys/pay")
    pay.post(*PREVIEW, 401)
    world.delete("/v1/keys/pay", 404)
    team(world, "pay").post(*PREVIEW)
    pay.post(*PREVIEW, 401)


@on_each_store
def test_a_key_works_at_once_in_another_process_and_ends_there_within_ten_seconds(world, store_url, receiver):
    with World(store_url, receiver) as other:
        Holder(other, key(world, "earlier").token).post(*PREVIEW)
        there = Holder(other, key(world, "ci").token)
        there.post(*PREVIEW)
        world.delete("/v1/keys/ci")
        other.jump("10s")
        there.post(*PREVIEW, 401)


def test_keys_come_in_pages_as_other_lists_do(world):
    for name in ("c", "a", "b"):
        world.post("/v1/keys", {"name": name, "role": "read"})
    assert [each["name"] for each in world.get("/v1/keys", limit=2)["keys"]] == ["a", "b"]
    assert [each["name"] for each in world.every("/v1/keys", "keys", limit=2)] == ["a", "b", "c"]


def test_a_key_ends_when_it_expires(world):
    ci = key(world, "ci", expires_at=at("12:05"))
    world.jump(to=at("12:04:59"))
    ci.post(*PREVIEW)
    world.jump("1s")
    assert "expired" in ci.post(*PREVIEW, 401)["error"]["message"]


def test_checking_a_key_seldom_reads_and_checking_a_built_in_token_never(world):
    callers = [key(world, name) for name in "abc"]

    def a_minute_of_requests():
        for _ in range(30):
            world.jump("2s")
            for caller in callers:
                caller.post(*PREVIEW)

    assert world.cost_of(a_minute_of_requests)[0] <= 12
    callers = [world, Holder(world, "only-reads")]
    assert world.cost_of(a_minute_of_requests) == (0, 0)


@pytest.mark.parametrize("is_down", [False, True])
def test_a_flood_of_wrong_tokens_shares_its_reads(world, monkeypatch, is_down):
    ci = key(world, "ci")
    monkeypatch.undo()

    async def unavailable(_):
        raise StoreUnavailable("down")

    def knock(number):
        with browser() as session:
            headers = {"Authorization": f"Bearer twk_{number:064}"}
            return session.get(f"{world.url}/v1/workflows", headers=headers, timeout=60).status_code

    if is_down:
        monkeypatch.setattr(world.store.real, "read", unavailable)
    reads = world.store.reads
    with ThreadPoolExecutor(50) as pool:
        assert set(pool.map(knock, range(100))) == {503 if is_down else 401}
    assert world.store.reads - reads <= 25
    world.post(*PREVIEW)
    ci.post(*PREVIEW, 503 if is_down else 200)
    monkeypatch.undo()
    ci.post(*PREVIEW)


@pytest.mark.parametrize("ending", ["revoked", "replaced", "expired"])
def test_a_page_session_is_its_key_and_ends_with_it(world, ending):
    token = key(world, "pay", "operate", prefixes=["pay-"], expires_at=at("13:00")).token
    with browser() as page:
        caller = page.post(f"{world.url}/v1/session", json={"token": f" {token}\r\n"}).json()["caller"]
        assert (caller["name"], caller["role"], caller["prefixes"]) == ("pay", "operate", ["pay-"])
        assert token[4:] not in str(page.cookies)
        assert page.get(f"{world.url}/v1/workflows").json()["workflows"] == []
        assert page.put(f"{world.url}/v1/queues/pay-erp", json={}).status_code == 403

        key(world, "boss", "admin")
        [(name, cookie)] = page.cookies.items()
        for edited in (cookie.replace("~pay", "~boss"), cookie.replace("~pay", "")):
            assert page.get(f"{world.url}/v1/keys", headers={"Cookie": f"{name}={edited}"}).status_code == 401

        if ending == "expired":
            world.jump("1h")
        else:
            world.delete("/v1/keys/pay")
        if ending == "replaced":
            team(world, "pay")
        assert page.get(f"{world.url}/v1/workflows").status_code == 401
        assert page.get(f"{world.url}/v1/session").json()["access"] is None


@pytest.mark.parametrize(
    ("token", "name", "access"), [(World.token, "api-token", "write"), ("only-reads", "read-token", "read")]
)
def test_a_built_in_token_works_as_a_bearer_and_as_the_cookie_that_it_signed(world, token, name, access):
    until = wall_clock() + 3_600_000
    cookie = f"{until}.{hmac.new(token.encode(), f'session {until}'.encode(), 'sha256').hexdigest()}"
    for headers in (
        {"Cookie": f"tickwork_session_{world.url.rpartition(':')[2]}={cookie}"},
        {"Authorization": f"bearer  {token}"},
    ):
        with browser() as page:
            session = page.get(f"{world.url}/v1/session", headers=headers).json()
        assert (session["caller"]["name"], session["access"]) == (name, access)


def test_a_refusal_is_logged_without_the_token(world, caplog, monkeypatch):
    reader, wrong = key(world, "reader", "read"), "twk_" + base64.b32encode(b"a mistyped token").decode()
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    with caplog.at_level(logging.WARNING, logger.name):
        reader.delete(f"/v1/workflows/job?token={reader.token}", 403)
        Holder(world, wrong).get("/v1/workflows", 401)
        Holder(world, None).post("/v1/session", {"token": wrong}, 401)
    assert [(each.fields["event"], each.fields["actor"], each.fields["code"]) for each in caplog.records] == [
        ("refused", "reader", "FORBIDDEN"),
        *[("refused", None, "UNAUTHENTICATED")] * 2,
    ]
    assert "twk_" not in str([vars(each) for each in caplog.records])


def test_a_start_that_is_refused_inside_a_batch_is_logged_too(world, caplog, monkeypatch):
    pay = team(world, "pay")
    pay.workflow("pay-job")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    starts = [{"workflow": "pay-job", "execution_id": f"ship-{number}"} for number in range(3)]
    with caplog.at_level(logging.WARNING, logger.name):
        pay.post("/v1/executions", {"executions": starts})
    assert [(each.fields["event"], each.fields["actor"]) for each in caplog.records] == [("refused", "pay")]


def test_a_key_is_understood_as_people_type_it(world):
    grants = [" Secret: BANK ", "secret:BANK", "OIDC:HTTPS://Api.Example.com:443/", "Workflow:Slack\r\n"]
    key(world, " ci ", " Write", prefixes=[" tax-", "pay-\r\n", "pay-"], grants=grants, expires_at=f" {at('13:00')} ")
    [made] = world.get("/v1/keys")["keys"]
    assert (made["name"], made["role"], made["prefixes"]) == ("ci", "write", ["pay-", "tax-"])
    assert made["grants"] == ["oidc:https://api.example.com", "secret:BANK", "workflow:Slack"]
    assert made["expires_at"] == at("13:00")


def test_a_key_that_cannot_be_what_was_meant_is_refused_with_the_field(world):
    for fields, field in (
        ({"name": "API-Token"}, "name"),
        ({"name": "tickwork"}, "name"),
        ({"name": "a~b"}, "name"),
        ({"role": "owner"}, "role"),
        ({"prefixes": []}, "prefixes"),
        ({"prefixes": [" "]}, "prefixes"),
        ({"prefixes": ["pay-*"]}, "prefixes"),
        ({"prefixes": ["pay-,tax-"]}, "prefixes"),
        ({"prefixes": "pay-"}, "prefixes"),
        ({"prefix": ["pay-"]}, "prefix"),
        ({"role": "admin", "prefixes": ["pay-"]}, "prefixes"),
        ({"prefixes": ["pay-"], "grants": ["Scripts"]}, "grants"),
        ({"grants": ["secret:*"]}, "grants"),
        ({"grants": ["BANK"]}, "grants"),
        ({"grants": ["oidc:api.example.com"]}, "grants"),
        ({"grants": ["oidc:https://api.example.com/v1"]}, "grants"),
        ({"grants": ["oidc:https://me:pw@api.example.com"]}, "grants"),
        ({"expires_at": at("11:00")}, "expires_at"),
        ({"expires_at": "soon"}, "expires_at"),
    ):
        error = world.post("/v1/keys", {"name": "ci", "role": "write", **fields}, 400)["error"]
        assert error["field"].startswith(field), fields
    assert world.get("/v1/keys")["keys"] == []


def test_a_slow_read_from_before_a_key_was_revoked_does_not_let_later_requests_in(world, monkeypatch):
    ci, read, has_read, may_answer = key(world, "ci"), world.store.real.read, threading.Event(), threading.Event()

    async def slow_once(wanted):
        records = await read(wanted)
        if not has_read.is_set():
            has_read.set()
            await asyncio.to_thread(may_answer.wait, 60)
        return records

    monkeypatch.setattr(world.store.real, "read", slow_once)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(ci.post, *PREVIEW)
        try:
            assert has_read.wait(60)
            world.do(lambda engine: keys.revoke_key(engine, "ci"))
            world.jump("10s")
            ci.post(*PREVIEW, 401)
        finally:
            may_answer.set()
