"""Errors, skips and answers to `why` have a reason and params, for clients that write their own sentences."""

import pytest

from tests.keys.callers import key, team
from tests.support.world import at

SECRET = "hunter2-hunter2"


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_SECRET_BANK": SECRET}


@pytest.fixture
def admin(world):
    return key(world, "admin", "admin")


def reason_of(answer):
    return answer["reason"], answer["params"]


def refused(caller, method, path, body=None):
    return reason_of(caller.send(method, path, body).json()["error"])


def test_an_error_has_a_general_reason_or_a_more_exact_one(admin):
    assert refused(admin, "GET", "/v1/nothing") == ("not_found", {})
    assert refused(admin, "GET", "/v1/executions/absent") == ("execution_not_found", {})
    assert refused(admin, "POST", "/v1/executions", {}) == ("required", {})
    daily = {"cron": "@daily"}
    for fields, reason, params in [
        ({"cron": "soon"}, "invalid_schedule", {}),
        ({}, "no_timing", {}),
        ({"at": "2027-10-31T02:30", "timezone": "Europe/Paris"}, "time_repeated", {}),
        ({"at": "2027-03-28T02:30", "timezone": "Europe/Paris"}, "time_skipped", {}),
        (daily | {"roll": "next"}, "needs_calendar", {}),
        (daily | {"roll": "next", "business_days": [1]}, "nothing_rolls", {}),
        (daily | {"catchup": "run_all", "overlap": "skip"}, "catchup_loses_times", {"overlap": "skip"}),
        (daily | {"overlap_scope": "workflow", "overlap": "allow"}, "scope_needs_skip", {}),
    ]:
        assert refused(admin, "PUT", "/v1/schedules/s", {"workflow": "job", **fields}) == (reason, params)


def test_params_name_only_what_the_key_reaches(admin, world):
    world.workflow("sales-job")
    world.workflow("other", call="sales-job")
    path = "/v1/workflows/sales-job"
    params = {"kind": "workflow", "user_kind": "workflow", "user_name": "other"}
    assert refused(admin, "DELETE", path) == ("in_use", params)
    assert refused(team(world, "sales"), "DELETE", path) == ("workflow_in_use", {})


def test_a_skip_and_why_name_the_run_that_blocked_it(world):
    world.keep_runs_live()
    world.schedule()
    world.advance("2m")
    blocker = {"blocked_by": f"s:{at('12:01')}"}
    assert reason_of(world.get("/v1/schedules/s/timeline")["entries"][0]) == ("overlap", blocker)
    assert reason_of(world.get("/v1/schedules/s/why")) == ("skipped", {"skip_reason": "overlap", **blocker})


def test_params_are_masked_like_the_sentence(world):
    world.schedule()
    world.post("/v1/schedules/s/pause", {"note": f"leaked {SECRET}"})
    world.advance("2m")
    why = world.get("/v1/schedules/s/why", at="12:01")
    assert (why["reason"], why["params"]["paused_at"]) == ("paused", at("12:00"))
    assert f"({why['params']['note']})" in why["sentence"]
    assert SECRET not in str(why)
    assert reason_of(world.get("/v1/schedules/s/why", at="12:05")) == ("still_paused", {})
