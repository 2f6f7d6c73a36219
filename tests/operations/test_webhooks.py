import base64
import hashlib
import hmac
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from urllib.parse import quote, quote_plus

import pytest
import requests
from standardwebhooks import Webhook

from tests.support.world import World, at


@pytest.fixture
def hook(world):
    world.schedule(cron="@never")
    return world.post("/v1/schedules/s/hook", status=201)


def bearer(hook, **more):
    return {"Authorization": f"Bearer {hook['secret']}", **more}


def github(hook, body):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(hook["secret"].encode(), body, hashlib.sha256).hexdigest()}


def standard(hook, body, age=timedelta(0)):
    when = datetime.fromisoformat(at("12:00")) - age
    signature = Webhook(hook["secret"]).sign("m1", when, body)
    return {"webhook-id": "m1", "webhook-timestamp": str(int(when.timestamp())), "webhook-signature": signature}


def send(url, headers, body=b"{}"):
    return requests.post(url, data=body, headers=headers, timeout=60)


def test_thirty_deliveries_at_once_and_their_redeliveries_give_thirty_runs_one_at_a_time(world, hook, store_url):
    running = []
    world.receiver.answer("/job", lambda _: running.append(len(world.executions(status="RUNNING"))))
    with World(store_url, world.receiver) as other, ThreadPoolExecutor(60) as senders:

        def deliver(number):
            url = f"{(world, other)[number // 30].url}/hooks/s"
            return send(url, bearer(hook, **{"Idempotency-Key": str(number % 30)}), b'{"n": %d}' % (number % 30))

        answers = list(senders.map(deliver, range(60)))
    assert {answer.status_code for answer in answers} == {202}
    assert [answer.json() for answer in answers[:30]] == [answer.json() for answer in answers[30:]]
    world.tick()
    assert sorted(payload["body"]["n"] for payload in world.received("/job", "payload")) == list(range(30))
    assert (running, world.view()["fired"]) == ([1] * 30, 30)


@pytest.mark.parametrize("sign", [github, standard])
def test_a_signed_delivery_runs_once_even_if_replayed_under_a_new_key_and_never_if_tampered_with(world, hook, sign):
    headers = sign(hook, b'{"a": 1}')
    assert send(hook["url"], headers, b'{"a": 2}').status_code == 401
    first = send(hook["url"], headers, b'{"a": 1}')
    replay = send(hook["url"], headers | {"Idempotency-Key": "new"}, b'{"a": 1}')
    assert (first.status_code, replay.json(), len(world.executions())) == (202, first.json(), 1)


def test_an_old_timestamp_a_replaced_or_revoked_secret_and_an_unknown_id_get_one_answer_and_no_run(world, hook):
    refused = [
        send(hook["url"], standard(hook, b"{}", timedelta(minutes=6))),
        send(hook["url"], standard(hook, b"{}") | {"webhook-timestamp": "1e999", "webhook-signature": "é"}),
        send(hook["url"], {"Authorization": f"Bearer {world.token}"}),
        send(f"{hook['url']}?token={hook['secret']}", {}),
        send(f"{world.url}/hooks/nothing", bearer(hook)),
    ]
    world.post("/v1/schedules/s/hook", status=409)
    rotated = world.post("/v1/schedules/s/hook", {"rotate": True})
    refused.append(send(hook["url"], bearer(hook)))
    world.delete("/v1/schedules/s/hook")
    refused.append(send(hook["url"], bearer(rotated)))
    assert {(each.status_code, each.text) for each in refused} == {(401, refused[0].text)}
    assert world.executions() == []


def test_the_payload_is_json_a_form_or_text_and_holds_no_credential(world, hook):
    hook = world.post("/v1/schedules/s/hook", {"rotate": True, "in_url": True})
    url, form = f"{hook['url']}?token={hook['secret']}", "application/x-www-form-urlencoded"
    for kind, body, expected in [
        ("application/json", b'\xef\xbb\xbf{"a": "\xc3\xa9"}', {"a": "é"}),
        (form, b'{"a": 1}', {"a": 1}),
        (form, b"a=1&b=x+y&a=2", {"a": ["1", "2"], "b": "x y"}),
        ("application/json", b"{broken", "{broken"),
        ("text/plain", b"12", "12"),
        ("text/plain", url.encode(), f"{hook['url']}?token=***"),
    ]:
        headers = bearer(hook, Cookie="c=1", Referer=url, **{"Content-Type": kind, "X-Event": "push"})
        run = world.execution(send(url, headers, body).json()["execution_id"])
        assert (run["trigger"], run["payload"]["body"], run["payload"]["headers"]["x-event"]) == (
            "webhook",
            expected,
            "push",
        )
        assert not run["payload"]["headers"].keys() & {"authorization", "cookie", "referer"}
    assert send(url, github(hook, b"{}")).json() == send(url, github(hook, b"{}")).json()
    assert send(url, {}).status_code == 202
    assert send(url, {}, b"x" * (1024 * 1024 + 1)).status_code == 413
    assert hook["secret"] not in str([world.view(), world.timeline(), world.executions()])


def test_a_delivery_that_is_dropped_is_told_so_and_one_that_comes_while_paused_waits(world, hook):
    hook = world.post("/v1/schedules/s/hook", {"rotate": True, "overlap": "skip"})
    assert send(hook["url"], bearer(hook)).status_code == 202
    dropped = send(hook["url"], bearer(hook))
    world.post("/v1/schedules/s/pause")
    paused = send(hook["url"], bearer(hook))
    assert (dropped.status_code, dropped.json()["skipped"]) == (409, "overlap")
    assert (paused.status_code, world.execution(paused.json()["execution_id"])["status"]) == (202, "WAITING")


ISSUED = ["whsec_MfKQ9r8G+YqrTwjUPD8I/PZIo2LaLaSw", "It's a Secret to Everybody", 'p%41ss/"w&rd-!!!-0_9']


@pytest.mark.parametrize("secret", ISSUED)
def test_a_secret_that_the_sender_issued_is_proven_in_each_way_and_is_shown_nowhere(world, secret, caplog):
    world.schedule(cron="@never")
    hook = world.post("/v1/schedules/s/hook", {"secret": f"\ufeff {secret}\r\n", "in_url": True}, 201)
    assert hook["secret"] == secret
    key = {"secret": secret if secret.startswith("whsec_") else secret.encode()}
    forms = [secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1].replace("/", "\\/")]
    body = " | ".join(forms).encode()
    for url, headers in [
        (hook["url"], bearer(hook)),
        (hook["url"], github(hook, body)),
        (hook["url"], standard(key, body)),
        (f"{hook['url']}?token={quote(secret, safe='+')}", {}),
    ]:
        run = world.execution(send(url, headers | {"X-Echo": secret}, body).json()["execution_id"])
        assert run["payload"]["body"] == "*** | *** | *** | ***" and "x-echo" not in run["payload"]["headers"]
    assert send(hook["url"], bearer({"secret": secret[:-1]})).status_code == 401
    assert secret[-6:] not in str([world.view(), world.timeline(), world.get("/v1/history"), caplog.text])


@pytest.mark.parametrize(("secret", "left"), [("!-!-!-!-!-!-!-!-abcd", "abcd"), ("!-!-!-!-!-!-!-!-", "AAAA")])
def test_what_base64_would_leave_of_an_issued_secret_is_no_key(world, secret, left):
    world.schedule(cron="@never")
    url = world.post("/v1/schedules/s/hook", {"secret": secret}, 201)["url"]
    assert send(url, standard({"secret": base64.b64decode(left)}, b"{}")).status_code == 401


def test_an_issued_secret_may_be_sent_again_and_that_changes_nothing(world, hook):
    path, issued = "/v1/schedules/s/hook", {"secret": ISSUED[1]}
    world.post(path, issued, 409)
    world.post(path, issued | {"rotate": True}, 201)
    entries = world.get("/v1/history")
    world.post(path, issued, 201)
    world.post(path, issued | {"in_url": True}, 409)
    assert world.get("/v1/history") == entries


def test_a_secret_that_will_not_do_is_refused_without_being_quoted(world):
    world.schedule(cron="@never")
    for secret in ("", "7357", "whsec_735773577357", "7357" * 65, "7357\n" * 5, "7357é" * 5, 7357, ["7357" * 5]):
        error = world.post("/v1/schedules/s/hook", {"secret": secret}, 400)["error"]
        assert error["field"] == "secret" and "7357" not in str(error)
