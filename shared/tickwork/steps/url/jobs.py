"""The runner's side of a call to a Python job."""

import re
import time
from collections.abc import Mapping

from tickwork.common.job_protocol import (
    ERROR_LINES_HEADER,
    OUTCOME_HEADER,
    REPORT_BYTES,
    SIGNATURE_HEADER,
    signature_of,
)
from tickwork.model.execution import Result
from tickwork.steps.masking import masked_part
from tickwork.steps.url.body import Body

ERROR_CHARACTERS = 2000


def envelope_signature(envelope: bytes, keys: tuple[str, ...]) -> dict[str, str]:
    """Sign only envelopes, never a body that a workflow's author controls: a job trusts the name in a signed body."""
    # The real clock, not the engine's, because the job compares this with its own.
    return {SIGNATURE_HEADER: signature_of(envelope, keys, int(time.time()))}


def is_report(headers: Mapping[str, str]) -> bool:
    return OUTCOME_HEADER in headers


def with_report(
    failure: Result, headers: Mapping[str, str], body: Body, secrets: list[str], others: list[str]
) -> Result:
    """Replace the generic "HTTP 500" error with the job's own error report."""
    is_long = len(body.start) > REPORT_BYTES
    text = masked_part(body.start[:REPORT_BYTES], secrets, others, cut_at_end=is_long or bool(body.trouble)).encode()
    # Masks and replacement characters can be longer than what they replace.
    report, is_cut = text[:REPORT_BYTES].decode(errors="ignore"), is_long or len(text) > REPORT_BYTES
    count = headers.get(ERROR_LINES_HEADER, "")
    lines = report.split("\n")[: int(count) if re.fullmatch("[0-9]{1,5}", count) else 1]
    error = "\n".join("".join(each if each.isprintable() else " " for each in line).rstrip() for line in lines).strip()
    if len(error) > ERROR_CHARACTERS:
        error = error[: ERROR_CHARACTERS - 1] + "…"
    postponed = failure.status_code == 404 or (failure.retryable and headers[OUTCOME_HEADER] == "postponed")
    return failure._replace(
        error=error or failure.error, excerpt=report or None, excerpt_cut=is_cut, postponed=postponed
    )
