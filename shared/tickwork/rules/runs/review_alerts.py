"""What a review that begins to wait tells its `notify` workflow."""

import hashlib

from tickwork.model import limits
from tickwork.model.execution import Execution
from tickwork.model.text.jsontext import JsonText
from tickwork.model.workflow import ReviewStep
from tickwork.rules.alerts import QUOTED_LENGTH, alert_input
from tickwork.timing import format_time


def alert_id(waiting: Execution) -> str:
    """One for each wait. A run's id may be as long as an id can be, and may be used again once the run is purged."""
    wait = f"{waiting.id} {waiting.created_at} {waiting.step_index}"
    return f"{waiting.workflow}:notify:review-{hashlib.sha256(wait.encode()).hexdigest()[:20]}"


def reason_not_to_alert(waiting: Execution, notify: str) -> str | None:
    """An alert's own run may have a review that alerts, so this is what ends a loop."""
    if notify in waiting.alert_chain:
        return f'it comes from a review\'s alert through "{notify}", so another would make a loop'
    if len(waiting.alert_chain) >= limits.ALERT_CHAIN:
        return f"it comes from {limits.ALERT_CHAIN} reviews' alerts in a row, which is the limit"
    return None


def review_waiting(waiting: Execution, step: ReviewStep, until: int, public_url: str | None) -> JsonText:
    about = {
        "schedule_id": waiting.schedule_id,
        "execution_id": waiting.id,
        "workflow": waiting.workflow,
        "step": step.name,
        "prompt": step.review,
        "until": format_time(until),
    }
    text = f"Run {waiting.id} of {waiting.workflow} waits for a review until {about['until']}"
    question = step.review[:QUOTED_LENGTH]
    return alert_input("review_waiting", about, f"{text}: {question}", ("runs", waiting.id), public_url)
