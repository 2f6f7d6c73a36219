"""Only the workflow of a job's name can run it."""

import base64
import hmac
import time

import pytest
import requests

from tests.jobs.serving import KEY, OTHER_KEY, attempts_of, save
from tests.keys.callers import YEARLY, team
from tickwork.common.job_protocol import signature_of


@pytest.fixture
def paid(jobs):
    runs = []
    jobs.job(runs.append, name="pay")
    return runs


@pytest.fixture
def real_call(world):
    """What Tickwork sends for the workflow "pay"."""
    world.workflow("pay")
    world.run("pay")
    return world.receiver.calls_to("/pay")[0]


def test_another_workflow_cannot_run_a_job(world, base, paid, real_call):
    world.workflow("own-envelope", url=f"{base}/pay")
    world.workflow("copied-envelope", url=f"{base}/pay", send="input")
    world.workflow("copied-header", url=f"{base}/pay", send="input", headers={"Tickwork_Signature": "t=1,v1=0"})

    assert 'from the workflow "own-envelope"' in world.run("own-envelope", input={"workflow": "pay"})["error"]
    assert "has no Tickwork-Signature" in world.run("copied-envelope", input=real_call.json)["error"]
    assert "refused the call" in world.run("copied-header", input=real_call.json)["error"]
    world.put("/v1/workflows/forged", {"url": f"{base}/pay", "headers": {"tickwork-SIGNATURE": "t=1"}}, status=400)
    assert not paid


def test_one_teams_key_cannot_run_another_teams_job(world, jobs, base):
    runs = []
    jobs.job(runs.append, name="pay-out")
    save(world, jobs, base)
    ship, url = team(world, "ship"), f"{base}/pay-out"

    ship.put("/v1/workflows/pay-out", {"url": url}, status=403)
    ship.put("/v1/workflows/ship-call", {"call": "pay-out"}, status=403)
    ship.put("/v1/schedules/ship-yearly", {"workflow": "pay-out", "cron": YEARLY}, status=403)
    assert ship.send("POST", "/v1/executions", {"workflow": "pay-out"}).status_code in (403, 404)
    ship.put("/v1/workflows/ship-direct", {"steps": [{"name": "pay-out", "url": url}]}, status=201)
    assert 'from the workflow "ship-direct"' in world.run("ship-direct", input='","workflow":"pay-out')["error"]
    assert not runs


def test_only_envelopes_carry_the_second_signature(world):
    for send in ("envelope", "input", "form", "nothing"):
        world.workflow(send, send=send)
        world.run(send, input={"a": "b"})
        [call] = world.receiver.calls_to(f"/{send}")
        assert call.headers.get("webhook-signature")
        assert bool(call.headers.get("Tickwork-Signature")) == (send == "envelope")


def test_the_signature_is_made_as_the_docs_say(real_call):
    sent_at, digest = (part.partition("=")[2] for part in real_call.headers["Tickwork-Signature"].split(","))
    derived = hmac.digest(base64.b64decode(KEY.removeprefix("whsec_")), b"tickwork envelope v1", "sha256")

    assert digest == hmac.digest(derived, f"{sent_at}.".encode() + real_call.body, "sha256").hex()


def test_a_request_that_is_old_changed_or_misshapen_is_refused(base, paid, real_call):
    body, signature, now = real_call.body, real_call.headers["Tickwork-Signature"], int(time.time())

    def status(signature, body=body, method="POST"):
        headers = {"Tickwork-Signature": signature}
        return requests.request(method, f"{base}/pay", data=body, headers=headers, timeout=30).status_code

    assert status(signature_of(body, [KEY], now - 400)) == 401
    assert status(signature_of(body, [KEY], now + 400)) == 401
    assert status(signature_of(body, [KEY], now - 400).replace(str(now - 400), str(now), 1)) == 401
    assert status(signature, body.replace(b'"input":{}', b'"input":[]')) == 401
    assert status(real_call.headers["webhook-signature"]) == status("t=é") == status("") == 401
    assert status(signature_of(b"[]", [KEY], now), b"[]") == 400
    assert status(signature, method="PUT") == 405
    assert status(signature, b" " * (8 * 1024 * 1024 + 1)) == 413
    assert not paid
    assert status(signature) == status(signature, iter([body[:9], body[9:]])) == 200
    assert len(paid) == 2


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_SIGNING_KEY": f"{OTHER_KEY},{KEY}"}])
def test_one_key_in_common_is_enough_and_otherwise_the_run_says_what_is_wrong(world, jobs, base, paid, monkeypatch):
    third = "whsec_" + "b2xk" * 8
    save(world, jobs, base)

    def error_with(keys):
        monkeypatch.setenv("TICKWORK_SIGNING_KEY", keys)
        return world.run("pay")["error"]

    assert "the app has no TICKWORK_SIGNING_KEY" in error_with(" ")
    assert "is not a key" in error_with("hunter2")
    assert "does not match" in error_with(third)
    assert not paid
    assert [error_with(keys) for keys in (KEY, OTHER_KEY, f" {third} , {KEY}\r\n")] == [None] * 3


def test_a_job_that_is_not_deployed_says_so(world, base):
    world.workflow("new", url=f"{base}/new")

    assert 'there is no job "new"' in attempts_of(world.run("new"))[0]["error"]
