"""What `gcloud scheduler jobs list --format=json` prints."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.entries import entry_as, json_of, leaving_out
from tickwork.cli.importing.google.cloud_scheduler_targets import AppEngineTarget, HttpTarget, PubsubTarget
from tickwork.cli.importing.google.retries import retry_of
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
            found.jobs.append(_job(place, _id_of(data), entry_as(_Job, data), options.base_url))
    if any("headers" in job.workflow for job in found.jobs):
        found.note("", "a 301, 302 or 303 is followed only for GET and HEAD, and another origin gets no body or header")
    return found


def _id_of(data: Any) -> str:
    name = data.get("name") if isinstance(data, dict) else None
    return name.rpartition("/")[2].strip() if isinstance(name, str) else ""


def _job(place: str, job_id: str, given: _Job, base_url: str | None) -> Job:
    job = Job(place, job_id, {"description": given.description} if given.description else {})
    next_at = format_time(parse_time(given.schedule_time) // MINUTE * MINUTE) if given.schedule_time else None
    job.schedules = google_times(given.schedule, given.time_zone, job.changes, next_at=next_at)
    job.set_on_schedules(overlap="buffer_one")
    if given.http_target:
        given.http_target.add_step(job)
        timeout = _length(given.attempt_deadline) or 3 * MINUTE
    elif given.app_engine_http_target:
        given.app_engine_http_target.add_step(job, base_url)
        timeout = _length(given.attempt_deadline) or 10 * MINUTE
    elif given.pubsub_target:
        given.pubsub_target.add_step(job)
        timeout = 3 * MINUTE
    else:
        raise LeftOut("it has no httpTarget, appEngineHttpTarget or pubsubTarget")

    config = given.retry_config
    first, longest = _length(config.min_backoff_duration), _length(config.max_backoff_duration)
    age = _length(config.max_retry_duration)
    retry = retry_of(config.retry_count, age, first, longest, config.max_doublings, job.changes)
    if retry["attempts"] > 1:
        job.changes.append("a time that comes during retries waits for them, where the source may skip it")
        if job.workflow.get("oauth"):
            job.workflow["idempotent"] = True  # The source also repeats a call whose answer was lost.
    if timeout > _LONGEST_TIMEOUT:
        job.changes.append(
            f"its deadline of {format_duration(timeout)} became 25m, the longest; for more, use a callback"
        )
    if (state := given.state.strip().upper()) not in ("ENABLED", "PAUSED"):
        job.changes.append(f"it is paused, since its state is {state}")
    job.workflow |= {"timeout": format_duration(min(timeout, _LONGEST_TIMEOUT)), "retry": retry}
    job.set_on_schedules(paused=state != "ENABLED")
    return job


def _length(seconds: str) -> int:
    return round(float(seconds.removesuffix("s")) * SECOND)
