import asyncio
import gzip
import socket
import struct
import tracemalloc
import zlib

import pytest

from tests.steps.attempts import wire
from tests.support.receiver import Answer
from tickwork.model.limits import EXCERPT_BYTES, OUTPUT_BYTES

OK = b"HTTP/1.1 200 OK\r\n"
HALF_AN_ANSWER = OK + b"Content-Length: 100\r\n\r\nhalf"
ONE_CHUNK = OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"


@pytest.mark.parametrize("status", [400, 404, 408, 409, 425, 429, 500, 503])
async def test_only_failures_that_may_pass_are_retried(attempt, receiver, status):
    receiver.answer("/", Answer(status, "why"))
    result = await attempt(receiver.url(), yields="Report")
    assert (result.error, result.status_code, result.excerpt, result.output) == (f"HTTP {status}", status, "why", b"")
    assert result.retryable == (status not in (400, 404, 409))


async def test_a_redirect_is_not_followed(attempt, receiver):
    receiver.answer("/", Answer(307, headers={"Location": "/moved"}))
    result = await attempt(receiver.url())
    assert result.error.startswith("HTTP 307 to /moved; redirects are not followed")
    assert not result.retryable and not receiver.calls_to("/moved")


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("https://example.com/report/", "https://example.com/report/"),
        ("https://example.com/swordfish/report", "https://example.com/***/report"),
        ("https://ops:pass@example.com/in?session=abc&bare#token", "https://***@example.com/in?session=***&***"),
    ],
)
async def test_a_redirect_says_where_to_without_secrets(attempt, receiver, location, shown):
    attempt.settings["secrets"] = {"KEY": "swordfish"}
    receiver.answer("/", Answer(308, headers={"Location": location}))
    assert (await attempt(receiver.url())).error.startswith(f"HTTP 308 to {shown}; ")


async def test_a_redirect_from_a_secret_address_shows_no_path(attempt, receiver):
    attempt.settings["secrets"] = {"HOOK": receiver.url("/T0/key")}
    receiver.answer("/T0/key", Answer(308, headers={"Location": "https://example.com/T0/key/"}))
    assert (await attempt("${secret:HOOK}")).error.startswith("HTTP 308 to https://example.com/***; ")


@pytest.mark.parametrize(
    ("header", "hours"),
    [("7200", 2), ("Fri, 01 Jan 2027 03:00:00 GMT", 3), ("Fri Jan  1 03:00:00 2027", 3), ("9" * 30, 168)],
)
async def test_retry_after_is_read_as_seconds_or_a_date(attempt, receiver, header, hours):
    receiver.answer("/", Answer(429, headers={"Retry-After": header}))
    assert round((await attempt(receiver.url())).retry_after / 3_600_000) == hours


@pytest.mark.parametrize("header", ["soon", "-5", "", "Thu, 01 Jan 2026 00:00:00 GMT", "1 Jan 99999 00:00:00 GMT"])
async def test_a_retry_after_that_makes_no_sense_is_ignored(attempt, receiver, header):
    receiver.answer("/", Answer(503, headers={"Retry-After": header}))
    result = await attempt(receiver.url())
    assert (result.retryable, result.retry_after) == (True, 0)


async def test_a_refused_connection_is_retried(attempt):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        result = await attempt(f"http://127.0.0.1:{not_listening.getsockname()[1]}/")
    assert (result.error, result.retryable) == ("Connection refused", True)


async def test_https_to_a_plain_port_is_told_in_plain_words(attempt, receiver):
    assert (await attempt(receiver.url().replace("http", "https"))).error == "TLS handshake failed"


@pytest.mark.parametrize(("asked", "ceiling", "shown"), [("50ms", "25m", "50ms"), ("3m", "1s", "1s")])
async def test_an_attempt_ends_at_its_timeout_or_the_deployments(attempt, receiver, asked, ceiling, shown):
    attempt.settings["max_step_timeout"] = ceiling
    receiver.hang("/")
    result = await attempt(receiver.url(), timeout=asked)
    assert (result.error, result.retryable, result.timed_out) == (f"No answer within {shown}", True, True)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_a_request_dropped_on_a_kept_connection_is_not_sent_again(attempt, method):
    async with wire(OK + b"Content-Length: 0\r\n\r\n", b"") as server:
        await attempt(server.url, method=method, send="nothing")
        result = await attempt(server.url, method=method, send="nothing")
    assert (result.error, result.retryable, server.requests) == ("Connection closed without an answer", True, 2)


@pytest.mark.parametrize("answer", [b"", HALF_AN_ANSWER])
async def test_cancelling_hangs_up(attempt, answer):
    async with wire(answer, stall=True) as server:
        running = asyncio.create_task(attempt(server.url, yields="Report"))
        await server.asked.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        await server.hung_up.wait()


async def reset(writer):
    await asyncio.sleep(0.1)  # So that the status is read first.
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def garble(writer):
    await asyncio.sleep(0.1)
    writer.write(b"not a chunk\r\n")


def packed(encoding, body):
    return OK + b"Content-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s" % (encoding, len(body), body)


STEPS = pytest.mark.parametrize("step", [{}, {"yields": "Report"}, {"callback": "1h"}], ids=str)


@STEPS
@pytest.mark.parametrize(
    ("answer", "then"),
    [
        pytest.param(HALF_AN_ANSWER, None, id="short of its length"),
        pytest.param(ONE_CHUNK, None, id="no last chunk"),
        pytest.param(ONE_CHUNK, reset, id="reset"),
        pytest.param(OK + b"\r\nhalf", reset, id="reset with no length"),
        pytest.param(packed(b"gzip", b"\x1f\x8b garbled"), None, id="garbled gzip"),
        pytest.param(packed(b"gzip", gzip.compress(b"{}")[:-8]), None, id="half of a gzip"),
        pytest.param(packed(b"deflate", zlib.compress(b"{}")[:-4]), None, id="half of a deflate"),
    ],
)
async def test_a_2xx_that_breaks_off_fails_the_attempt(attempt, answer, then, step):
    attempt.settings["public_url"] = "https://tickwork.invalid"
    async with wire(answer, then=then) as server:
        result = await attempt(server.url, method="GET", timeout="20s", **step)
    assert (result.error, result.status_code, result.output) == ("The answer broke off before its end", 200, b"")
    assert result.retryable


async def test_a_2xx_whose_chunks_turn_to_nonsense_fails_the_attempt(attempt):
    async with wire(ONE_CHUNK, then=garble) as server:
        result = await attempt(server.url, method="GET", timeout="500ms")
    assert result.error and result.retryable


@STEPS
async def test_a_2xx_that_stalls_times_out(attempt, step):
    attempt.settings["public_url"] = "https://tickwork.invalid"
    async with wire(HALF_AN_ANSWER, stall=True) as server:
        result = await attempt(server.url, method="GET", timeout="500ms", **step)
    assert (result.error, result.excerpt) == ("The answer did not end within 500ms", "half")
    assert result.retryable and result.timed_out


@pytest.mark.parametrize(
    ("header", "forever"),
    [(b"", b"x" * 65536), (b"Content-Encoding: gzip\r\n", gzip.compress(bytes(50_000_000)))],
    ids=["plain", "gzip bombs"],
)
async def test_an_endless_2xx_times_out_and_only_its_start_is_kept(attempt, header, forever):
    attempt.settings["claim_ttl"] = "1s"
    async with wire(OK + header + b"\r\n", forever=forever) as server:
        result = await attempt(server.url, method="GET", timeout="500ms")
    assert (result.timed_out, result.output) == (True, b"")
    assert 2000 < len(result.excerpt) <= EXCERPT_BYTES


async def test_a_job_that_streams_as_it_works_is_heard_out(attempt):
    done = []

    async def work(writer):
        for line in range(10):
            await asyncio.sleep(0.01)
            writer.write(b"1000\r\n%s\r\n" % (b"x" * 4096))
            await writer.drain()
            done.append(line)
        writer.write(b"0\r\n\r\n")

    async with wire(ONE_CHUNK, then=work) as server:
        result = await attempt(server.url, method="GET")
        assert (result.error, len(done), result.excerpt_cut) == (None, 10, True)


@pytest.mark.parametrize(
    ("method", "answer", "excerpt"),
    [
        ("HEAD", OK + b"Content-Encoding: gzip\r\nContent-Length: 100\r\n\r\n", None),
        ("GET", b"HTTP/1.1 204 No Content\r\n\r\n", None),
        ("GET", OK + b"Set-Cookie: " + b"x" * 20_000 + b"\r\n\r\nuntil it closes", "until it closes"),
        ("GET", packed(b"gzip", b""), None),
        ("GET", packed(b"gzip", gzip.compress(b"done") + b"\n\0"), "done"),
        ("GET", packed(b"gzip", b"done"), "done"),
        ("GET", packed(b"GZIP", gzip.compress(b"one, ") + gzip.compress(b"two")), "one, two"),
        ("GET", packed(b"deflate", zlib.compress(b"wrapped")), "wrapped"),
        ("GET", packed(b"deflate", zlib.compress(b"bare", wbits=-15)), "bare"),
    ],
    ids=[
        "HEAD",
        "204",
        "no length",
        "empty gzip",
        "padded gzip",
        "called gzip",
        "two gzips",
        "deflate",
        "bare deflate",
    ],
)
async def test_a_2xx_that_is_whole_succeeds(attempt, method, answer, excerpt):
    async with wire(answer) as server:
        result = await attempt(server.url, method=method)
    assert (result.error, result.excerpt) == (None, excerpt)


async def test_a_failure_is_told_by_its_status_whatever_becomes_of_its_body(attempt):
    async with wire(HALF_AN_ANSWER.replace(b"200 OK", b"404 No"), stall=True) as server:
        result = await attempt(server.url, method="GET")
    assert (result.error, result.retryable, result.excerpt) == ("HTTP 404", False, "half")


async def test_a_yielding_step_gets_the_whole_answer(attempt, receiver):
    body = b'"%s"' % (b"x" * 500_000)
    receiver.answer("/", Answer(body=gzip.compress(body), headers={"Content-Encoding": "gzip"}))
    result = await attempt(receiver.url(), yields="Report")
    assert (result.output, result.excerpt[:2000]) == (body, body[:2000].decode())


async def test_an_endless_answer_is_read_to_one_byte_past_the_limit(attempt):
    async with wire(OK + b"\r\n", forever=b"x" * 65536) as server:
        assert len((await attempt(server.url, method="GET", yields="Report")).output) == OUTPUT_BYTES + 1


async def test_a_compressed_answer_is_not_unpacked_past_the_limit(attempt, receiver):
    receiver.answer("/", Answer(body=gzip.compress(bytes(32 * OUTPUT_BYTES)), headers={"Content-Encoding": "gzip"}))
    tracemalloc.start()
    try:
        result = await attempt(receiver.url(), yields="Report")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(result.output) == OUTPUT_BYTES + 1
    assert peak < 8 * OUTPUT_BYTES


@pytest.mark.parametrize("label", ["ISO-8859-1", "us-ascii", "utf8mb4", "utf-8, application/json"])
async def test_utf8_under_a_servers_default_label_is_read_as_utf8(attempt, receiver, label):
    body = '{"Cursor":"Zoë"}'.encode()
    receiver.answer("/", Answer(body=body, headers={"Content-Type": f"application/json; charset={label}"}))
    assert (await attempt(receiver.url(), yields=["Cursor"])).output == body


async def test_a_redirect_that_repeats_a_long_path_does_not_show_it(attempt, receiver):
    path = "/services/T0/B0/SeCrEtToKeN"
    receiver.answer(path, Answer(301, headers={"Location": f"https://example.com{path}"}))
    assert "HTTP 301 to https://example.com/***;" in (await attempt(receiver.url(path))).error
