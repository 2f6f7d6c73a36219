"""The HTTP responses that a job's app sends to Tickwork."""

import json
from typing import NamedTuple

from tickwork.common.job_protocol import COMPLETED, ERROR_LINES_HEADER, OUTCOME_HEADER, Outcome
from tickwork.jobs.run import Fail, RetryAfter
from tickwork.jobs.serving.reports import members_of, report_of


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


def success(name: str, yielded: dict[str, object]) -> Answer:
    output = json.dumps({COMPLETED: name, **yielded}, allow_nan=False)
    return _answer(200, output, {"Content-Type": "application/json"})


def refusal(status: int, reason: str) -> Answer:
    allow = {"Allow": "POST"} if status == 405 else {}
    return _failure(status, "refused", f"The app refused the call: {reason}", allow)


def answer_to(error: BaseException) -> Answer:
    """In an exception group, any `Fail` wins, since it forbids another attempt. Otherwise the longest delay wins."""
    members = members_of(error)
    report, error_lines = report_of(error)
    headers = {ERROR_LINES_HEADER: str(error_lines)}
    if any(isinstance(each, Fail) for each in members):
        return _failure(422, "failed", report, headers)
    if delays := [each.seconds for each in members if isinstance(each, RetryAfter)]:
        headers["Retry-After"] = str(max(delays))
    if len(delays) == len(members):
        # Not 429 or 503, which tell a queue and any load balancer that the whole app is overloaded.
        return _failure(425, "postponed", report, headers)
    return _failure(500, "error", report, headers)


def _failure(status: int, outcome: Outcome, text: str, headers: dict[str, str]) -> Answer:
    own = {"Content-Type": "text/plain; charset=utf-8", "X-Content-Type-Options": "nosniff", OUTCOME_HEADER: outcome}
    return _answer(status, text, own | headers)


def _answer(status: int, text: str, headers: dict[str, str]) -> Answer:
    body = text.encode(errors="backslashreplace")
    return Answer(status, headers | {"Content-Length": str(len(body))}, body)
