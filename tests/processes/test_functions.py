"""The three functions, each served by functions-framework in a process of its own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import TOKEN, eventually, settings
from tests.support.receiver import Answer
from tickwork.timing import SECOND, format_time, parse_time

on_one_store = pytest.mark.stores("sqlite")
"""For what the settings alone decide. Each further store would start three more processes."""


def deploy(processes, store_url, **more):
    api = processes.function("api", settings(store_url, **more))
    env = settings(store_url, start_url=api.url, **more)
    tick, run = processes.function("tick", env), processes.function("run", env)
    return api.wait_until_up(), tick.wait_until_up(), run.wait_until_up()


def test_a_schedule_fires_once_per_time_through_the_api_function(processes, store_url, receiver):
    api, tick, run = deploy(processes, store_url)
    api.call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")})
    spec = {"workflow": "job", "interval": "1s", "overlap": "allow", "max_runs": 3}
    first = parse_time(api.call("PUT", "/v1/schedules/s", spec)["next_fire_at"])
    times = [format_time(first + each * SECOND) for each in range(3)]
    reports = []

    with ThreadPoolExecutor(3) as callers:

        def all_completed():
            reports.extend(callers.map(tick.call, ["POST"] * 3))
            run.call("POST")
            executions = api.call("GET", "/v1/executions")["executions"]
            return [each["status"] for each in executions] == ["COMPLETED"] * 3

        eventually(all_completed, "three executions to complete")

    assert sorted(call.json["scheduled_at"] for call in receiver.calls) == times
    assert sum(report["started"] for report in reports) == 3
    schedule = api.call("GET", "/v1/schedules/s")
    assert (schedule["fired"], schedule["skipped"], schedule["last_error"]) == (3, 0, None)
    assert api.call("GET", "/v1/status")["last_tick_at"]

    api.call("PATCH", "/v1/schedules/s", {"max_runs": 4})
    api.kill()
    assert eventually(lambda: tick.call("POST")["failed"], "a start to fail without the api function") == 1
    assert len(receiver.calls) == 3


def test_the_run_function_runs_what_the_api_started(processes, store_url, receiver):
    api, run = (processes.function(target, settings(store_url)) for target in ("api", "run"))
    api.wait_until_up().call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")})
    api.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "one", "input": {"n": 1}})
    assert api.call("GET", "/v1/executions/one")["status"] == "QUEUED"

    assert run.wait_until_up().call("POST") == {"taken": 1, "more": False}
    assert run.call("POST") == {"taken": 0, "more": False}

    assert api.call("GET", "/v1/executions/one")["status"] == "COMPLETED"
    assert [call.json["input"] for call in receiver.calls] == [{"n": 1}]


def test_one_tick_that_stays_fires_and_runs_times_that_come_due_later(processes, store_url, receiver):
    api = processes.function("api", settings(store_url))
    tick = processes.function("tick", settings(store_url, start_url=api.url))
    api.wait_until_up().call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")})
    tick.wait_until_up()
    for stay in ("soon", "61s"):
        refusal = tick.request("POST", f"/?stay={stay}")
        assert (refusal.status_code, refusal.json()["error"]["field"]) == (400, "stay")
    idle = {"claimed": 0, "started": 0, "skipped": 0, "failed": 0, "more": False}
    assert tick.call("POST", "/?stay=1s") == idle
    last_tick_at = api.call("GET", "/v1/status")["last_tick_at"]

    with ThreadPoolExecutor(1) as caller:
        staying = caller.submit(tick.call, "POST", "/?stay=1m")
        try:
            eventually(lambda: api.call("GET", "/v1/status")["last_tick_at"] != last_tick_at, "the tick to begin")
            api.call("PUT", "/v1/schedules/s", {"workflow": "job", "interval": "1s", "overlap": "allow"})
            calls = receiver.wait_for(2)
            assert not staying.done()
        finally:
            tick.kill()

    assert len({call.json["scheduled_at"] for call in calls}) == len(calls)


@on_one_store
def test_each_function_refuses_a_missing_or_wrong_token(processes, store_url, receiver):
    api, tick, run = deploy(processes, store_url, read_token="only-reads")
    api.call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")})
    api.call("POST", "/v1/executions", {"workflow": "job"})

    for function, path in ((api, "/v1/executions"), (tick, "/"), (run, "/")):
        for token in (None, "wrong", TOKEN[:-1]):
            refusal = function.request("POST", path, {"workflow": "job"}, token)
            assert (refusal.status_code, refusal.json()["error"]["code"]) == (401, "UNAUTHENTICATED")
            assert refusal.headers["WWW-Authenticate"] == "Bearer"
        assert function.request("POST", path, {"workflow": "job"}, "only-reads").status_code == 403

    assert api.call("GET", "/v1/health", token=None) == {"status": "ok"}
    assert [each["status"] for each in api.call("GET", "/v1/executions")["executions"]] == ["QUEUED"]
    assert receiver.calls == []


@on_one_store
def test_no_function_boots_without_a_token(processes, store_url):
    env = {"TICKWORK_STORE": store_url}
    for function in [processes.function(target, env) for target in ("api", "tick", "run")]:
        assert function.wait() != 0
        assert "TICKWORK_API_TOKEN: not set" in function.output


@on_one_store
def test_with_auth_none_the_functions_need_no_token(processes, store_url, receiver):
    api, tick, run = deploy(processes, store_url, auth="none", api_token="")
    api.call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")}, token=None)
    api.call("PUT", "/v1/schedules/s", {"workflow": "job", "interval": "1s", "max_runs": 1}, token=None)

    eventually(lambda: tick.call("POST", token=None)["started"], "the schedule to fire")
    run.call("POST", token=None)

    assert len(receiver.calls) == 1


def test_logs_are_json_lines_with_one_per_skip_and_ending_and_no_secret(processes, store_url, receiver):
    secret, signing_key = "swordfish-8d1e4c", "c2lnbmluZy1rZXktb2YtdGhlLXRlc3Rz"
    api, tick, run = functions = deploy(processes, store_url, secret_key=secret, signing_key=f"whsec_{signing_key}")
    step = {"url": receiver.url("/job?key=${secret:KEY}"), "headers": {"X-Key": "${secret:KEY}"}}
    api.call("PUT", "/v1/workflows/job", step | {"retry": {"attempts": 2, "backoff": "1h"}})
    receiver.answer("/job", 200, Answer(400, f"bad key {secret}\nand a second line"), 503)
    for name in ("good", "bad"):
        api.call("POST", "/v1/executions", {"workflow": "job", "execution_id": name})
        run.call("POST")

    # Its first execution waits an hour for a retry, so every later time is skipped.
    api.call("PUT", "/v1/schedules/s", {"workflow": "job", "interval": "1s"})
    eventually(lambda: tick.call("POST")["started"], "a start")
    for _ in range(2):
        eventually(lambda: tick.call("POST")["skipped"], "a skip")
    schedule = api.call("GET", "/v1/schedules/s")
    api.call("POST", f"/v1/executions/{schedule['last_execution_id']}/cancel", {})
    api.request("GET", "/v1/schedules", token=secret)

    assert receiver.calls[0].headers["X-Key"] == receiver.calls[0].query["key"] == secret
    endings = [(line["execution_id"], line["status"], line["severity"]) for f in functions for line in f.logs("ending")]
    assert sorted(endings) == [
        ("bad", "FAILED", "WARNING"),
        ("good", "COMPLETED", "INFO"),
        (schedule["last_execution_id"], "CANCELLED", "INFO"),
    ]
    skips = tick.logs("skip")
    assert [line["reason"] for line in skips].count("overlap") >= 2  # A slow tick may skip twice.
    assert sum(line["count"] for line in skips) == schedule["skipped"]
    for function in functions:
        assert all(line.keys() >= {"severity", "time", "message"} for line in function.logs())
        assert function.output == function.stdout
        assert not [each for each in (secret, signing_key, TOKEN) if each in function.output]
