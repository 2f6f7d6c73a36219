import socket

import pytest

from tests.support.receiver import Answer
from tests.support.world import at, only_tick
from tickwork.client import transport
from tickwork.store.port import StoreUnavailable


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_READ_TOKEN": "only-reads"}


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr(transport, "RETRY_PAUSES", ())


def examined(cli, code):
    """The results in order, and the checks by name."""
    answer = cli.json("doctor", code=code)
    assert answer["ok"] == (code == 0)
    assert all(bool(each["mend"]) == (each["result"] == "failed") for each in answer["checks"])
    return " ".join(each["result"] for each in answer["checks"]), {each["check"]: each for each in answer["checks"]}


@pytest.mark.parametrize(("token", "may"), [("test-token", "may read and write"), ("only-reads", "may only read")])
def test_a_sound_deployment_passes_with_either_token(cli, world, token, may):
    world.schedule()
    world.tick()
    world.jump("70s")
    cli.env["TICKWORK_API_TOKEN"] = token
    assert examined(cli, 0)[0] == "ok ok ok ok ok ok ok"
    assert may in cli("doctor").stdout


@pytest.mark.parametrize("token", ["wrong", ""])
def test_a_token_that_tickwork_refuses_fails_that_check(cli, token):
    cli.env["TICKWORK_API_TOKEN"] = token
    assert examined(cli, 1)[0] == "ok failed skipped skipped skipped skipped skipped"
    assert "token: Set TICKWORK_API_TOKEN" in cli("doctor", code=1).stdout


def test_a_server_that_is_down_fails_the_first_check(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cli.env["TICKWORK_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        results, checks = examined(cli, 4)
    assert results == "failed skipped skipped skipped skipped skipped skipped"
    assert "no answer" in checks["reach"]["detail"]


@pytest.mark.parametrize(
    ("answer", "detail", "mend"),
    [
        (Answer(401, "<html>"), "not Tickwork's", "platform checks callers"),
        (Answer(403, json={"error": {"code": 403, "message": "No"}}), "not Tickwork's", "platform checks callers"),
        (Answer(404, "<html>"), "not Tickwork's", "is deployed"),
        (Answer(503, "Service Unavailable"), "not Tickwork's", "did not start"),
        (Answer(302, ""), "not Tickwork's", "Redirects"),
        (Answer(json={"hello": 1}), "not as Tickwork does", "TICKWORK_URL"),
        (Answer(400, json={"error": {"code": "INVALID_REQUEST", "message": "POST only"}}), "not as its API", "api"),
    ],
)
def test_an_answer_that_is_not_the_apis_is_told_apart(cli, receiver, answer, detail, mend):
    for path in ("/v1/health", "/v1/status"):
        receiver.answer(path, answer)
    cli.env["TICKWORK_URL"] = receiver.url("")
    results, checks = examined(cli, 4)
    assert results == "failed skipped skipped skipped skipped skipped skipped"
    assert detail in checks["reach"]["detail"] and mend in checks["reach"]["mend"]


def test_a_store_that_is_down_is_not_taken_for_stopped_ticks(cli, world, monkeypatch):
    async def down(keys):
        raise StoreUnavailable("down")

    monkeypatch.setattr(world.store, "read", down)
    assert examined(cli, 4)[0] == "ok ok failed skipped skipped skipped skipped"


def test_a_tick_that_never_came_fails_at_once(cli):
    results, checks = examined(cli, 4)
    assert (results, checks["tick"]["detail"]) == ("ok ok ok failed ok ok ok", "none has ever come")


def test_stopped_ticks_are_named_as_the_cause_of_overdue_work(cli, world):
    world.schedule()
    world.tick()
    world.jump("10m")
    results, checks = examined(cli, 4)
    assert (results, checks["tick"]["detail"]) == ("ok ok ok failed failed ok ok", "the last came 10m ago")
    assert checks["overdue"]["mend"] == "Mend the tick first."


def test_work_that_nothing_runs_fails_though_ticks_come(cli, world):
    world.tick()
    world.start()
    world.jump("4m")
    world.do(only_tick)
    results, checks = examined(cli, 4)
    assert (results, checks["overdue"]["detail"]) == ("ok ok ok ok failed ok ok", "the oldest work has waited 4m")
    assert "queue" in checks["overdue"]["mend"]


def test_a_clock_that_has_gone_back_is_named(cli, world):
    world.distrust_the_clock()
    world.tick()
    world.jump(to=at("09:00"))
    world.tick()
    results, checks = examined(cli, 4)
    assert results == "ok ok ok ok ok failed ok"
    assert f"gone back from {at('12:00')}" in checks["clock"]["detail"]


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_NOTIFY": "slack"}])
def test_the_default_notify_workflow_must_exist(cli, world):
    world.tick()
    assert "alerts are lost" in examined(cli, 4)[1]["notify"]["detail"]
    world.workflow("slack")
    assert examined(cli, 0)[1]["notify"]["result"] == "ok"
