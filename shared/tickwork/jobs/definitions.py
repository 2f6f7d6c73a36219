"""Converts jobs to workflow and schedule definitions."""

from copy import deepcopy
from typing import Any

from tickwork.common.job_protocol import COMPLETED
from tickwork.jobs.fields import TIMINGS, StepFields
from tickwork.jobs.registry import Jobs
from tickwork.jobs.serving.receiving import CURSOR


def document_of(jobs: Jobs, base_url: str) -> dict[str, Any]:
    """What a file for `apply` would hold. `base_url` is where `jobs.asgi` or `jobs.wsgi` is served."""
    workflows, schedules = {}, {}
    for name, job in jobs._jobs.items():
        fields = deepcopy(job._fields)
        step = {key: fields.pop(key) for key in StepFields.__annotations__ if key in fields}
        shared = {key: fields[key] for key in ("description", "memory") if key in fields}
        # The workflow and the schedule each have a `memory`. Only the value "workflow" is common to both.
        if (memory := str(fields.get("memory")).strip().lower()) in ("input", "schedule"):
            del (fields if memory == "input" else shared)["memory"]
        # As a list, so that an answer without the key leaves the Cursor as it is.
        own = {"url": _url_of(base_url, name), "yields": [CURSOR], "expect": {"json": {COMPLETED: name}}}
        workflows[name] = shared | own | step
        if not fields.keys().isdisjoint(TIMINGS):
            schedules[name] = {"workflow": name, **fields}
    return {"workflows": workflows, "schedules": schedules}


def _url_of(base_url: str, name: str) -> str:
    base, mark, query = base_url.strip().partition("#")[0].partition("?")
    return f"{base.rstrip('/')}/{name}{mark}{query}"
