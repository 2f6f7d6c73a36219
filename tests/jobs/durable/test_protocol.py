"""What the library sends for steps, and what it does with each answer."""

import contextlib
import json
import sys
import threading

import pytest

from tests.jobs.reporting.stand_in import StandIn
from tickwork.jobs.serving.reporting.reporter import reporter


@pytest.fixture(params=["asgi", "wsgi"])
def api(request, jobs):
    return StandIn(jobs, request.param)


def sent(api):
    return [(step["name"], step["status"]) for report in api.received for step in report.get("steps", ())]


def answer(**fields):
    return 200, json.dumps({"stop": None} | fields).encode()


def test_a_step_costs_one_report_and_a_job_without_steps_sets_nothing_up(api):
    def plain(run) -> bool:
        return run._channel.steps is None

    def job(run):
        run.step("one", int)
        run.step("two", int)

    assert (api.run(plain)["outcome"]["result"], api.received) == (True, [])
    api.run(job)
    assert sent(api) == [("one", "completed"), ("two", "completed")]


def test_a_replaced_attempt_that_saves_late_runs_no_further_step(api):
    calls = []

    def job(run):
        with contextlib.suppress(BaseException):
            run.step("late", setattr, api, "stop", "replaced")
            calls.append("used the result")
        with contextlib.suppress(BaseException):
            run.step("next", calls.append, "next")

    assert (api.run(job)["outcome"]["status"], calls) == ("stopped", [])


def test_the_first_result_wins(api):
    api.answer = answer(entries={"pick": {"kind": "step", "status": "completed", "result": "first"}})

    def job(run) -> str:
        return run.step("pick", str, "second")

    assert api.run(job)["outcome"]["result"] == "first"


def test_a_job_does_not_go_on_past_a_step_that_was_not_saved(api):
    api.is_down, calls = True, []

    def job(run):
        for name in ("one", "two"):
            with contextlib.suppress(Exception):
                run.step(name, calls.append, name)

    outcome = api.run(job, heartbeat_seconds=0.02)["outcome"]
    api.is_down = False

    assert (outcome["status"], calls) == ("error", ["one"]) and "TICKWORK_PUBLIC_URL" in outcome["error"]


@pytest.mark.parametrize("is_back", [False, True])
def test_a_step_that_waited_behind_an_unanswered_report_is_still_reported(api, is_back):
    api.is_down = True

    def job(run):
        try:
            run.step("one", run._channel.beat)
        finally:
            api.is_down = not is_back

    final = api.run(job, heartbeat_seconds=0.02)
    api.is_down = False

    in_answer = [(step["name"], step["status"]) for step in final.get("steps", ())]
    assert ("one", "completed") in in_answer + (sent(api) if is_back else [])


def test_a_step_that_could_not_be_announced_does_not_spend_an_attempt(api):
    api.is_down, calls = True, []

    def job(run):
        run._channel.beat()
        run.step("charge", lambda: calls.append("charge"), retry={"attempts": 1})

    final = api.run(job, heartbeat_seconds=0.02)
    api.is_down = False

    assert (final["outcome"]["status"], final.get("steps"), calls) == ("error", None, [])


def test_without_reports_no_step_runs(api):
    calls = []

    def job(run):
        run.step("one", calls.append, 1)

    outcome = api.run(job, report_url=None)["outcome"]

    assert (outcome["status"], calls) == ("failed", []) and "TICKWORK_PUBLIC_URL" in outcome["error"]


def test_a_last_attempt_is_announced_and_a_heartbeat_names_any_other(api):
    def beat():
        (thread := threading.Thread(target=reporter().report_now)).start()
        thread.join()

    def job(run):
        run.step("once", int, retry={"attempts": 1})
        run.step("long", beat)

    api.run(job)

    assert sent(api) == [("once", "running"), ("once", "completed"), ("long", "running"), ("long", "completed")]


def test_after_a_crash_only_the_first_unfinished_step_is_reported_lost(api):
    def job(run):
        for name in ("done", "cut", "new"):
            run.step(name, int)

    api.run(job, after_crash=True, journal=journal_of(["done"]))

    assert sent(api) == [("cut", "lost"), ("cut", "completed"), ("new", "completed")]


def test_tickwork_may_ask_for_a_hand_over(api):
    api.answer = answer(hand_over=True)

    def job(run):
        run.step("one", int)
        run.step("two", int)

    assert (api.run(job)["outcome"], sent(api)) == ({"status": "suspended", "waits": []}, [("one", "completed")])


def test_a_late_step_does_no_more_work_and_sends_no_more_than_an_early_one(jobs):
    api, calls = StandIn(jobs, "wsgi"), {}

    def job(run):
        for number in range(2000):
            events = calls[number] = []
            sys.setprofile(lambda *_, events=events: events.append(1))
            run.step(f"step {number:04}", int)
            sys.setprofile(None)

    api.run(job, journal=journal_of(f"step {number:04}" for number in range(1000)))

    assert len(calls[990]) <= len(calls[10]) and len(calls[1990]) <= len(calls[1010])
    assert len(json.dumps(api.received[998])) == len(json.dumps(api.received[100]))


def journal_of(names):
    return {"entries": {name: {"kind": "step", "status": "completed", "result": 0} for name in names}, "next": None}
