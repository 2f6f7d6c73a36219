"""Attempts at one step share the request's fixed part, and nothing else."""

from tests.steps.attempts import NEW_YEAR_2027


async def test_an_attempt_carries_no_header_of_an_earlier_run(attempt, receiver):
    attempt.execution |= {"scheduled_at": NEW_YEAR_2027, "since": 0}
    await attempt(receiver.url())
    attempt.execution |= {"id": "report.2", "scheduled_at": None, "since": None}
    await attempt(receiver.url())

    first, second = (call.headers for call in receiver.calls)
    assert "Tickwork-Since" in first
    assert "Tickwork-Since" not in second
    assert "Tickwork-Scheduled-At" not in second
    assert second["Idempotency-Key"] == "report.2:run"
    assert second["traceparent"] != first["traceparent"]


async def test_an_edited_step_sends_its_new_headers(attempt, receiver):
    await attempt(receiver.url(), headers={"X-Team": "red"})
    await attempt(receiver.url(), headers={"X-Team": "blue", "accept-encoding": "identity"})

    sent = [(call.headers["X-Team"], call.headers["Accept-Encoding"]) for call in receiver.calls]
    assert sent == [("red", "gzip, deflate"), ("blue", "identity")]
