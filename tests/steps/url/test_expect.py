import gzip

import pytest

from tests.steps.attempts import wire
from tests.support.receiver import Answer
from tickwork.model.errors import Refusal
from tickwork.model.limits import OUTPUT_BYTES
from tickwork.model.text.jsontext import loads
from tickwork.resources.batches.forms import workflow_changes
from tickwork.resources.workflows.request import parse_workflow

OK = {"json": {"ok": True}}


@pytest.mark.parametrize(
    ("status", "error", "retried"),
    [
        (200, None, False),
        (304, None, False),
        (302, None, False),
        (503, None, False),
        (202, "HTTP 202; expected 200 or 302 or 304 or 503", True),
        (404, "HTTP 404", False),
        (500, "HTTP 500", True),
    ],
)
async def test_listed_statuses_succeed_in_place_of_2xx(attempt, receiver, status, error, retried):
    receiver.answer("/", Answer(status, "", headers={"Location": "/next"}))
    result = await attempt(receiver.url(), method="GET", follow_redirects=True, expect={"status": [200, 302, 304, 503]})
    assert (result.error, result.retryable, result.status_code, len(receiver.calls)) == (error, retried, status, 1)


@pytest.mark.parametrize(
    ("expected", "body"),
    [
        ('{"ok":true}', '\ufeff {"more": 1, "ok": true}\r\n'),
        ('{"a":{"b":null}}', '{"a":{"b":null,"c":2}}'),
        ('{"a":[1,{"b":"é"}]}', '{"a":[1.0,{"b":"\\u00e9","c":2}]}'),
        ('{"a":0.10,"b":0}', '{"a":1e-1,"b":-0}'),
    ],
)
async def test_an_answer_that_holds_the_values_succeeds(attempt, receiver, expected, body):
    receiver.answer("/", Answer(body=body))
    result = await attempt(receiver.url(), expect={"json": loads(expected)})
    assert (result.error, result.output) == (None, b"")


@pytest.mark.parametrize(
    ("expected", "body", "error"),
    [
        ('{"ok":true}', '{"ok":false}', '"ok" is not true'),
        ('{"ok":true}', '{"ok":1}', '"ok" is not true'),
        ('{"ok":true}', '{"ok":"true"}', '"ok" is not true'),
        ('{"ok":1}', '{"ok":true}', '"ok" is not 1'),
        ('{"a":[{"b":0}]}', '{"a":[{"b":false}]}', '"a[0].b" is not 0'),
        ('{"errors":[]}', '{"errors":["x"]}', '"errors" is not []'),
        ('{"error":null}', "{}", '"error" is missing; expected null'),
        ('{"n":0.1}', '{"n":0.10000000000000000001}', '"n" is not 0.1'),
        ('{"n":1}', '{"n":1e99999999999999999999999}', '"n" is not 1'),
        ('{"ok":true}', '[{"ok":true}]', "not a JSON object"),
        ('{"ok":true}', "", "not JSON"),
        ('{"ok":true}', '{"ok":true,"rows":[1,', "not JSON"),
        ('{"ok":true}', '{"ok":true}<b>Fatal error</b>', "not JSON"),
        ('{"ok":true}', b'{"ok":true,"a":"\xff"}', "not JSON"),
        pytest.param('{"ok":true}', '{"ok":true,"a":' + "[" * 100_000, "not JSON", id="deep"),
    ],
)
async def test_any_other_answer_is_retried(attempt, receiver, expected, body, error):
    receiver.answer("/", Answer(body=body))
    result = await attempt(receiver.url(), expect={"json": loads(expected)}, yields="Report")
    assert error in result.error
    assert (result.retryable, result.status_code, result.output) == (True, 200, b"")


@pytest.mark.parametrize(("over", "passes"), [(0, True), (1, False)])
async def test_an_answer_is_judged_only_if_all_of_it_fits(attempt, receiver, over, passes):
    body = b'{"ok":true}'.ljust(OUTPUT_BYTES + over)
    receiver.answer("/", Answer(body=gzip.compress(body), headers={"Content-Encoding": "gzip"}))
    result = await attempt(receiver.url(), expect=OK)
    assert result.error is None if passes else "too large" in result.error


@pytest.mark.parametrize(("stall", "error"), [(False, "broke off"), (True, "did not end")])
async def test_good_json_in_an_answer_that_is_cut_does_not_pass(attempt, stall, error):
    async with wire(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"ok":true}', stall=stall) as target:
        result = await attempt(target.url, send="nothing", expect=OK, timeout="500ms" if stall else "1m")
    assert error in result.error and result.retryable


async def test_a_status_without_a_body_is_excused_only_when_listed(attempt, receiver):
    receiver.answer("/", Answer(204, ""))
    assert (await attempt(receiver.url(), expect=OK | {"status": [200, 204]})).error is None
    assert "not JSON" in (await attempt(receiver.url(), expect=OK)).error


async def test_a_checked_answer_is_still_yielded(attempt, receiver):
    receiver.answer("/", Answer(409, '{"ok":true}'))
    assert (await attempt(receiver.url(), expect=OK | {"status": "409"}, yields="Report")).output == b'{"ok":true}'


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('"expect":{}', "expects nothing"),
        ('"expect":{"status":[99]}', "200"),
        ('"expect":{"status":[true]}', "integer"),
        ('"expect":{"jsn":{"ok":true}}', 'did you mean "json"'),
        ('"expect":{"json":[1]}', "object"),
        ('"expect":{"json":{"n":1e999}}', "exactly"),
        ('"expect":{"json":{"n":"\\ud800"}}', "surrogate"),
        ('"method":"HEAD","expect":{"json":{"ok":true}}', "no body"),
    ],
)
def test_an_expectation_that_cannot_work_is_refused(fields, message):
    with pytest.raises(Refusal, match=message):
        parse_workflow(loads(f'{{"url":"https://example.com",{fields}}}'))


def test_apply_sees_a_change_from_1_to_true():
    old, new = (parse_workflow({"url": "https://example.com", "expect": {"json": {"ok": ok}}}) for ok in (1, True))
    assert (workflow_changes(old, new), workflow_changes(new, new)) == (["steps"], [])
