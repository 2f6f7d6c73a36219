import base64
import json

import pytest

from tests.importing.clouds import SAMPLES, imported, instants, move_in, scheduler_job
from tests.support.receiver import Answer

SAMPLE = (SAMPLES / "cloud-scheduler.json").read_text()


@pytest.fixture
def tickwork_env():
    return {
        "TICKWORK_SECRET_DAILY_REPORT_X_API_KEY": "sample-key-1",
        "TICKWORK_OAUTH_ACCOUNT": "caller@shop.iam.gserviceaccount.com",
    }


@pytest.fixture
def on_loopback(receiver):
    """The sample's jobs that need no token of Google's."""
    jobs = json.loads(SAMPLE.replace("https://shop.example.com", receiver.url("")))
    return json.dumps(jobs[:4])


def one(code=0, **fields):
    file, lines = imported("cloud-scheduler", [scheduler_job(**fields)], code=code)
    return file.get("workflows", {}).get("job"), lines


def encoded(body):
    return base64.b64encode(body).decode()


def test_the_whole_sample_applies(world, tmp_path):
    printed = move_in(world, tmp_path, "cloud-scheduler", SAMPLE, "--paused")
    assert [each["pause"] is not None for each in world.client.list_schedules()] == [True] * 7
    assert "sample-key-1" not in printed
    assert "TICKWORK_SECRET_DAILY_REPORT_X_API_KEY" in printed


def test_the_sample_makes_cloud_schedulers_requests(world, receiver, tmp_path, on_loopback):
    receiver.answer("/report", 503)
    receiver.answer("/form", Answer(307, headers={"Location": "/form/"}))
    move_in(world, tmp_path, "cloud-scheduler", on_loopback, "--base-url", receiver.url(""))

    world.advance("1d")

    reports, [form], [warm] = (receiver.calls_to(path) for path in ("/report", "/form/", "/warm"))
    assert instants([*reports, form, warm]) == [*["01-05T08:00"] * 3, "01-04T13:00", "01-04T18:00"]
    assert (reports[0].method, reports[0].body) == ("POST", '{"price": 1.10,  "city": "Zürich"}\n'.encode())
    names = ("Content-Type", "X-Api-Key", "User-Agent", "X-CloudScheduler-JobName")
    expected = ["application/json", "sample-key-1", "Google-Cloud-Scheduler", "daily-report"]
    assert [reports[0].headers[name] for name in names] == expected
    assert (form.method, form.body) == ("PUT", b"kind=full&note=a+b")
    assert (warm.method, warm.body) == ("POST", b"")
    assert receiver.calls_to("/ping") == []


def test_cutting_over_resumes_only_what_ran_before(world, receiver, tmp_path, on_loopback):
    move_in(world, tmp_path, "cloud-scheduler", on_loopback, "--base-url", receiver.url(""), "--paused")
    world.advance("1d")
    assert receiver.calls == []

    move_in(world, tmp_path, "cloud-scheduler", on_loopback, "--base-url", receiver.url(""))
    world.advance("1d")

    assert [call.path for call in receiver.calls] == ["/warm", "/report"]


def test_pubsub_and_cloud_run_jobs_become_calls_to_googles_apis():
    file, lines = imported("cloud-scheduler", SAMPLE)
    tidy, export = "firebase-schedule-tidy-europe-west1", file["workflows"]["export-scheduler-trigger"]
    assert file["workflows"][tidy]["url"] == "https://pubsub.googleapis.com/v1/projects/shop/topics/tidy:publish"
    assert file["schedules"][tidy]["input"] == {"messages": [{"data": "Z28=", "attributes": {"scheduled": "true"}}]}
    assert file["schedules"][tidy]["start_at"] == "2027-01-05T07:41:00Z"
    assert (file["workflows"][tidy]["oauth"], export["oauth"], export["timeout"]) == (True, True, "25m")
    assert "job export-scheduler-trigger: changed: its deadline of 30m became 25m" in lines


def test_an_app_engine_target_keeps_its_service():
    target = {"appEngineRouting": {"service": "worker", "host": "worker.shop.ew.r.appspot.com"}}
    workflow, _ = one(httpTarget=None, appEngineHttpTarget=target)
    assert workflow["url"] == "https://worker-dot-shop.ew.r.appspot.com/"


def test_an_id_token_keeps_its_audience_and_replaces_the_header():
    workflow, lines = one(target={"oidcToken": {}, "headers": {"authorization": "unused"}})
    assert workflow["oidc"] == {"audience": "https://example.com/job"}
    assert "authorization" not in workflow["headers"]
    assert "add https://example.com/job to TICKWORK_OIDC_AUDIENCES" in lines


@pytest.mark.parametrize(
    ("config", "attempts"),
    [
        ({}, 1),
        ({"retryCount": 5}, 6),
        ({"maxRetryDuration": "60s"}, 4),
        ({"maxRetryDuration": "60s", "retryCount": 1}, 4),
        ({"maxRetryDuration": "6s", "retryCount": 4}, 5),
    ],
)
def test_retries_go_on_until_both_limits_are_reached(config, attempts):
    assert one(retryConfig=config)[0]["retry"]["attempts"] == attempts


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"schedule": "0 9 1-7 * 1"}, "fires on either"),
        ({"schedule": "*/10 2 * * *", "timeZone": "Europe/Berlin"}, "clocks change"),
        ({"state": "UPDATE_FAILED"}, "it is paused"),
        ({"retryConfig": {"retryCount": 5, "maxDoublings": 2}}, "not just 2 times"),
    ],
)
def test_a_difference_gets_a_line(fields, line):
    assert line in one(**fields)[1].partition("job job: changed: ")[2]


@pytest.mark.parametrize(
    ("code", "target"),
    [
        (0, {"uri": "https://me:hunter2@example.com/"}),
        (0, {"uri": "https://hooks.slack.com/services/T0/B0/hunter2"}),
        (0, {"uri": "https://example.com/?api_key=hunter2", "oidcToken": {}}),
        (0, {"headers": {"Authorization": "Basic hunter2"}}),
        (3, {"uri": "example.com/?token=hunter2"}),
        (3, {"body": encoded(b'{"login": {"password": "hunter2"}}')}),
        (3, {"body": encoded(b"client_secret=hunter2")}),
        (3, {"body": encoded(b'{"env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}')}),
    ],
)
def test_a_credential_is_never_printed(code, target):
    assert "hunter2" not in str(one(target=target, code=code))


def test_an_ordinary_key_in_a_body_is_no_credential():
    workflow, _ = one(target={"body": encoded(b'{"key": "value"}')})
    assert workflow["headers"]["Content-Type"] == "application/octet-stream"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"target": {"httpMethod": "OPTIONS"}}, "method"),
        ({"target": {"body": encoded(b"\xff\x00")}}, "not UTF-8"),
        ({"target": {"body": "{}"}}, "base64"),
        ({"target": {"oauthToken": {}}}, "googleapis.com"),
        ({"schedule": "0 9 */2 * 1"}, "1-31/2"),
        ({"timeZone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"httpTarget": None}, "no httpTarget"),
    ],
)
def test_what_tickwork_cannot_do_is_left_out(fields, reason):
    workflow, lines = one(code=3, **fields)
    assert workflow is None
    assert reason in lines.partition("job job: left out: ")[2]


def test_one_page_of_a_longer_list_is_not_taken_for_all_of_it():
    file, lines = imported("cloud-scheduler", {"jobs": [scheduler_job()], "nextPageToken": "x"}, code=3)
    assert list(file["schedules"]) == ["job"]
    assert "one page of a longer list" in lines


def test_an_interval_begins_at_the_next_time_however_that_is_written():
    job = scheduler_job(schedule="every 24 hours", scheduleTime="2027-01-05T13:11:07.512345678+05:30")
    assert imported("cloud-scheduler", [job])[0]["schedules"]["job"]["start_at"] == "2027-01-05T07:41:00Z"


def test_a_handler_gets_one_schedule_time_for_all_attempts_at_a_time(world, receiver, tmp_path):
    receiver.answer("/job", 500, 200)
    job = scheduler_job(target={"uri": receiver.url("/job")}, retryConfig={"retryCount": 1})
    move_in(world, tmp_path, "cloud-scheduler", json.dumps([job]))
    world.advance("2d")
    world.trigger("job")
    world.tick()
    times = [call.headers.get("X-CloudScheduler-ScheduleTime") for call in receiver.calls]
    assert times == ["2027-01-05T09:00:00Z", "2027-01-05T09:00:00Z", "2027-01-06T09:00:00Z", "2027-01-06T12:00:00Z"]


def test_a_call_to_google_is_retried_after_a_lost_answer_only_if_the_source_retried():
    target = {"uri": "https://run.googleapis.com/v2/job:run", "oauthToken": {}}
    assert one(target=target, retryConfig={"retryCount": 2})[0]["idempotent"] is True
    assert "idempotent" not in one(target=target)[0]
