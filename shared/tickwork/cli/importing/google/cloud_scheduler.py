"""What `gcloud scheduler jobs list --format=json` prints."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.entries import entry_as, json_of, leaving_out
from tickwork.cli.importing.google.cloud_scheduler_targets import AppEngineTarget, HttpTarget, PubsubTarget, Request
from tickwork.cli.importing.google.retries import Retries, retry_of
from tickwork.cli.importing.google.times import google_times
from tickwork.cli.importing.result import Found, Job, LeftOut, Options
from tickwork.model.limits import STEP_TIMEOUT
from tickwork.timing import MINUTE, SECOND, format_duration, format_time, parse_duration, parse_time

_EXPECTED = "what `gcloud scheduler jobs list --format=json` prints"
_LONGEST_TIMEOUT = parse_duration(STEP_TIMEOUT)

Count = Annotated[int, Meta(ge=0)]
Seconds = Annotated[str, Meta(pattern=r"^[0-9]{1,9}(\.[0-9]+)?s$")]


class _RetryConfig(Struct, rename="camel", forbid_unknown_fields=True):
    retry_count: Count = 0
    max_retry_duration: Seconds = "0s"
    min_backoff_duration: Seconds = "0s"
    max_backoff_duration: Seconds = "0s"
    max_doublings: Count | None = None


class _Job(Struct, rename="camel"):
    name: str
    schedule: str = ""
    time_zone: str = ""
    description: str = ""
    state: str = "ENABLED"
    schedule_time: str = ""
    attempt_deadline: Seconds = "0s"
    retry_config: _RetryConfig = field(default_factory=_RetryConfig)
    http_target: HttpTarget | None = None
    app_engine_http_target: AppEngineTarget | None = None
    pubsub_target: PubsubTarget | None = None


def read_cloud_scheduler(text: str, options: Options) -> Found:
    listed, found = json_of(text, _EXPECTED, "jobs"), Found()
    if isinstance(listed, dict):  # One job that was described, or a page of the API's answer.
        if listed.get("nextPageToken"):
            found.leave_out("nextPageToken", "this is one page of a longer list, and the later jobs are not in it")
        listed = [listed] if "schedule" in listed else listed.get("jobs")
    if not isinstance(listed, list):
        raise UserError(f"expected {_EXPECTED}")
    for number, data in enumerate(listed, 1):
        with leaving_out(found, place := f"job {_id_of(data) or number}"):
            found.jobs.append(_job(place, _id_of(data), entry_as(_Job, data), options))
    if any("headers" in job.workflow for job in found.jobs):
        found.note("", "a 301, 302 or 303 is followed only for GET and HEAD, and another origin gets no body or header")
    return found


def _id_of(data: Any) -> str:
    name = data.get("name") if isinstance(data, dict) else None
    return name.rpartition("/")[2].strip() if isinstance(name, str) else ""


def _job(place: str, job_id: str, job: _Job, options: Options) -> Job:
    next_at = format_time(parse_time(job.schedule_time) // MINUTE * MINUTE) if job.schedule_time else None
    times = google_times(job.schedule, job.time_zone, next_at=next_at)
    request = _request(job_id, job, options)
    config = job.retry_config
    lengths = _length(config.max_retry_duration), _length(config.min_backoff_duration)
    retry, retry_changes = retry_of(
        Retries(config.retry_count, *lengths, _length(config.max_backoff_duration), config.max_doublings)
    )
    changes = [*times.changes, *request.changes, *retry_changes]
    if retry["attempts"] > 1:
        changes.append("a time that comes during retries waits for them, where the source may skip it")
        if request.step.get("oauth"):
            request.step["idempotent"] = True  # The source also repeats a call whose answer was lost.
    timeout = (0 if job.pubsub_target else _length(job.attempt_deadline)) or request.default_timeout
    if timeout > _LONGEST_TIMEOUT:
        changes.append(f"its deadline of {format_duration(timeout)} became 25m, the longest; for more, use a callback")
    if (state := job.state.strip().upper()) not in ("ENABLED", "PAUSED"):
        changes.append(f"it is paused, since its state is {state}")

    described = {"description": job.description} if job.description else {}
    limits = {"timeout": format_duration(min(timeout, _LONGEST_TIMEOUT)), "retry": retry}
    shared = {"overlap": "buffer_one"} | request.schedule_fields | {"paused": state != "ENABLED"}
    return Job(place, job_id, described | request.step | limits, [each | shared for each in times.schedules], changes)


def _request(job_id: str, job: _Job, options: Options) -> Request:
    if job.http_target:
        return job.http_target.request(job_id)
    if job.app_engine_http_target:
        return job.app_engine_http_target.request(job_id, options.base_url)
    if job.pubsub_target:
        return job.pubsub_target.request()
    raise LeftOut("it has no httpTarget, appEngineHttpTarget or pubsubTarget")


def _length(seconds: str) -> int:
    return round(float(seconds.removesuffix("s")) * SECOND)
