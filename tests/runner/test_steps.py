"""Several steps, reviews, callbacks and retries by hand."""

import pytest
import requests

from tests.support import writes
from tests.support.receiver import Answer
from tests.support.world import at, only_run


def test_objects_pass_from_step_to_step_and_a_missing_key_leaves_one_as_it_was(world):
    steps = [world.step("a", yields="All"), world.step("b", yields=["X", "Y"]), world.step("c", yields=["X", "Y"])]
    world.workflow("flow", steps=steps)
    world.replies("/a", [1])
    world.replies("/b", {"X": 1, "Y": 2, "Z": 3})
    world.replies("/c", {"Y": None})
    run = world.run("flow")
    assert world.received("/c", "objects") == [{"All": [1], "X": 1, "Y": 2}]
    assert (run["status"], run["objects"]) == ("COMPLETED", {"All": [1], "X": 1, "Y": None})


def test_a_crash_resumes_at_the_step_that_was_running(world):
    world.workflow("flow", steps=[world.step("a"), world.step("b"), world.step("c")])
    run = world.start("flow")
    world.stall(only_run, before=writes.result_of("b"))
    world.advance("4m")
    assert [call.path for call in world.receiver.calls] == ["/a", "/b", "/b", "/c"]
    assert world.execution(run)["status"] == "COMPLETED"


def test_output_that_cannot_be_yielded_fails_the_step_at_once_with_the_reason(world):
    world.workflow("flow", steps=[world.step("a", yields=["Cursor", "Big"])])
    for body, reason in [
        ("<html>", "not JSON"),
        ("", "empty"),
        ("[1]", "not a JSON object"),
        (f'{{"Cursor": "{"x" * 65_535}"}}', "Cursor is too large"),
        (f'{{"Big": "{"x" * 524_288}"}}', "objects are too large"),
        (" " * 3_000_000, "output is too large"),
        ('{"Big":' + "[" * 65 + "]" * 65 + "}", "nested more than 64"),
    ]:
        world.receiver.answer("/a", Answer(200, body))
        run = world.run("flow")
        assert (run["status"], run["steps"][0]["attempt_count"]) == ("FAILED", 1)
        assert reason in run["error"]


def test_a_review_waits_for_a_person_and_takes_one_answer(world):
    world.workflow("flow", steps=[{"name": "ask", "review": "Pay?", "yields": "Sum"}, world.step("pay")])
    run = world.run("flow")
    assert run["waiting"] == {"kind": "review", "step": "ask", "prompt": "Pay?", "until": at("12:00", "2027-02-03")}
    assert [each["execution_id"] for each in world.executions(waiting="review")] == [run["execution_id"]]
    answered = world.review(run["execution_id"], by="accounts", output=12)
    assert answered["steps"][0]["attempts"][0]["by"] == "accounts"
    assert world.review(run["execution_id"], approve=False, status=409)["error"]["code"] == "CONFLICT"
    world.tick()
    assert world.review(run["execution_id"], status=409)["error"]["code"] == "EXECUTION_FINISHED"
    assert world.received("/pay", "objects") == [{"Sum": 12}]


def test_an_answer_that_names_its_step_cannot_settle_the_next_review(world):
    world.workflow("flow", steps=[{"name": "first", "review": "?"}, {"name": "second", "review": "?"}])
    run = world.run("flow")["execution_id"]
    world.review(run, step="first")
    world.tick()
    world.review(run, step="first", status=409)
    assert world.execution(run)["waiting"]["step"] == "second"


def test_a_review_ends_by_rejection_or_by_its_deadline_and_not_by_a_slip(world):
    world.workflow("flow", review="Pay?", timeout="1h", yields=["Sum"])
    rejected, ignored = world.run("flow")["execution_id"], world.run("flow")["execution_id"]
    world.review(rejected, output=[], status=400)
    assert world.review(rejected, approve=False, note="Too much")["error"] == "run: Rejected: Too much"
    world.jump("1h")
    world.review(ignored, status=409)
    world.tick()
    assert world.execution(ignored)["status"] == "TIMED_OUT"


def test_a_time_is_skipped_while_any_run_of_the_workflow_waits_on_a_person(world):
    world.workflow("job", review="Go on?")
    world.schedule(overlap_scope="workflow")
    by_hand = world.run()["execution_id"]
    world.advance("2m")
    assert (world.view()["blocked_by"], world.skips()) == (by_hand, [("overlap", 2)])
    assert world.trigger() == {"schedule_id": "s", "started": False, "skipped": "overlap"}
    world.review(by_hand)
    assert world.view()["blocked_by"] is None
    world.advance("1m")
    assert world.view()["blocked_by"] == f"s:{at('12:03')}"


def test_schedules_that_share_a_workflow_as_their_scope_do_not_start_together(world):
    world.workflow("job", review="Go on?")
    for name in "abc":
        world.schedule(name, overlap_scope="workflow")
    world.jump("1m")
    report = world.tick()
    assert (report["started"], report["skipped"]) == (1, 2)


def call_back(url, **body):
    return requests.post(url, json=body, timeout=60)


def test_a_long_job_finishes_its_step_by_callback_without_a_token(world):
    world.workflow("flow", steps=[world.step("job", callback="1h", yields="Report"), {"name": "ask", "review": "?"}])
    world.receiver.answer("/job", lambda call: Answer(202, call.body))
    run = world.run("flow")
    [url] = world.received("/job", "callback_url")
    assert run["waiting"] == {"kind": "callback", "step": "job", "prompt": None, "until": at("13:00")}
    assert url.rpartition("/")[2] not in str(run)
    assert call_back(url[:-1], status="completed").status_code == 404
    assert call_back(url, status="completed", output={"rows": 3}).status_code == 200
    assert call_back(url, status="failed").status_code == 409
    assert world.execution(run["execution_id"])["objects"] == {"Report": {"rows": 3}}


@pytest.mark.parametrize("answer", [200, 500])
def test_a_callback_that_beats_the_answer_wins(world, answer):
    def finish_first(call):
        call_back(call.json["callback_url"], status="completed", output=7).raise_for_status()
        return answer

    world.workflow("flow", steps=[world.step("job", callback="1h", yields="N"), world.step("next")])
    world.receiver.answer("/job", finish_first)
    run = world.start("flow")
    world.advance("1m")
    assert (world.execution(run)["status"], world.received("/next", "objects")) == ("COMPLETED", [{"N": 7}])
    assert len(world.receiver.calls_to("/job")) == 1


def test_a_callback_can_fail_its_step_and_one_that_never_comes_times_it_out(world):
    world.workflow("job", callback="1h")
    failed, silent = world.run()["execution_id"], world.run()["execution_id"]
    call_back(world.received("/job", "callback_url")[0], status="failed", error="Disk full")
    world.advance("1h")
    assert world.execution(failed)["error"] == "run: Disk full"
    assert world.execution(silent)["error"] == "run: No callback came within 1h"
    assert call_back(world.received("/job", "callback_url")[1], status="completed").status_code == 409


def test_retry_pressed_twice_sends_the_mail_and_does_not_pay_again(world):
    world.workflow("job", steps=[world.step("pay", yields="Receipt"), world.step("mail")])
    world.replies("/pay", {"id": 9})
    world.replies("/mail", 400, 200)
    world.schedule(cron="1 * * * *")
    world.advance("1m")
    failed = f"s:{at('12:01')}"
    assert world.post(f"/v1/executions/{failed}/retry") == {"execution_id": f"{failed}:retry", "created": True}
    assert world.post(f"/v1/executions/{failed}/retry") == {"execution_id": f"{failed}:retry", "created": False}
    world.tick()
    assert [call.headers["Idempotency-Key"] for call in world.receiver.calls] == [
        f"{failed}:{step}" for step in ("pay", "mail", "mail")
    ]
    assert world.received("/mail", "objects") == [{"Receipt": {"id": 9}}] * 2
    assert (world.view()["last_status"], world.get("/v1/schedules/s/memory")["since"]) == ("COMPLETED", None)
    world.post(f"/v1/executions/{failed}:retry/retry", status=409)


def test_a_retry_waits_its_turn_in_its_schedule(world):
    world.workflow("job", review="?")
    world.schedule(cron="@never")
    first = world.trigger()["execution_id"]
    world.post(f"/v1/executions/{first}/cancel")
    second = world.trigger()["execution_id"]
    world.post(f"/v1/executions/{first}/retry")
    world.tick()
    assert world.execution(f"{first}:retry")["status"] == "QUEUED"
    world.review(second)
    world.tick()
    assert world.execution(f"{first}:retry")["status"] == "WAITING"


def test_a_review_value_with_a_key_that_the_step_would_drop_is_refused_and_can_be_corrected(world):
    steps = [{"name": "ask", "review": "?", "yields": ["limit", "note"]}, {"name": "sure", "review": "?"}]
    world.workflow("flow", steps=steps)
    run = world.run("flow")["execution_id"]
    error = world.review(run, output={"note": "", "Limit": 5}, status=400)["error"]
    assert error["message"] == 'output: the step "ask" does not yield "Limit"; did you mean "limit"?'
    world.review(run, output={"limit": 5})
    world.tick()
    assert "takes none" in world.review(run, output={"limit": 6}, status=400)["error"]["message"]
    assert world.review(run)["objects"] == {"limit": 5}
