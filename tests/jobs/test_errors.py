"""What a run, and the app's log, show of a job's exception."""

import asyncio
import subprocess

import pytest
import requests

from tests.jobs.serving import attempts_of, save, served_by_asgi
from tests.support.world import at
from tickwork.jobs import Fail, RetryAfter
from tickwork.jobs.serving.masking import masked


@pytest.fixture
def run_of(world, jobs):
    def run_of(function, **fields):
        jobs.job(function, name="book", **fields)
        with served_by_asgi(jobs.asgi) as base:
            save(world, jobs, base)
            return world.run("book")

    return run_of


def raising_together(*errors):
    async def throw(error):
        raise error

    async def job(run):
        async with asyncio.TaskGroup() as group:
            for error in errors:
                group.create_task(throw(error))

    return job


def test_a_key_in_an_address_reaches_neither_the_run_nor_the_logs_nor_the_alert(world, jobs, caplog):
    key = "sk_live_" + "4eC39HqLyjWD"

    @jobs.job(cron="* * * * *", retry={"attempts": 1}, notify="job")
    def fetch(run):
        try:
            requests.get(world.receiver.url(f"/orders?api_key={key}"), timeout=30).raise_for_status()
        except requests.HTTPError as error:
            raise Fail(f"The shop said: {error}") from error

    world.replies("/orders", 403)
    with served_by_asgi(jobs.asgi) as base:
        save(world, jobs, base)
        world.advance("1m")

    [run], [alert] = world.executions(workflow="fetch"), world.receiver.calls_to("/job")
    for text in (str(world.execution(run["execution_id"])), caplog.text, alert.body.decode()):
        assert "/orders?api_key=***" in text and key not in text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("for url 'https://a.example/x?k=s3cret&n=2'.", "for url 'https://a.example/x?k=***&n=***'."),
        ("with url: /x?k=s3cret (Caused by Timeout)", "with url: /x?k=*** (Caused by Timeout)"),
        ("https://a.example/x?q=two words&k=it's", "https://a.example/x?q=*** words&k=***"),
        ("https://a.example/x?s3cret and #token=s3cret", "https://a.example/x?*** and #token=***"),
        ("postgresql://app:p@ss/w0rd@db:5432/shop failed", "postgresql://app:***@db:5432/shop failed"),
        ("redis://:s3cret@cache https://s3cret@git.example/x", "redis://:***@cache https://***@git.example/x"),
        ("https://hooks.example/T01/B02/aB3dE5fG7hJ9kL1mN3pQ5rS7", "https://hooks.example/T01/B02/***"),
        ("postgresql://app:12345/ab@db/shop", "postgresql://app:***@db/shop"),
        ("with url: /bot123456:AAH-dq_Tcv-CH1/send", "with url: /***/send"),
        ("https://chat.example/hooks/1/aB3dE5-fG7hJ9kL_1mN3pQ5-rS7", "https://chat.example/hooks/1/***"),
        ("postgresql://app:two words@db/shop", "postgresql://app:***@db/shop"),
        ("redis://cache:6379 is down, tell ops@a.example", None),
        ("host=db password=s3cret user=app", "host=db password=*** user=app"),
        ("https://a.example/Quarterly-Sales-Report_2027-01.csv", None),
        ("Why? x=1 & y=2 at https://a.example:8443/users/zoe@b.example/Report_2027.csv?", None),
    ],
)
def test_only_the_secret_parts_of_addresses_are_masked(text, shown):
    assert masked(text) == (shown or text)


@pytest.mark.parametrize("piece", ["://a:", "?a", "/", "/?", "http://", "&", "url: /"])
def test_a_huge_message_is_masked_in_time_and_shown_in_part(run_of, piece):
    run = run_of(raising_together(Fail(piece * 200_000)))

    assert run["status"] == "FAILED" and "at throw (" in attempts_of(run)[0]["output"]


@pytest.mark.parametrize(
    ("errors", "status", "next_attempt_at", "error"),
    [
        ([Fail("No customer 1"), Fail("No customer 2")], "FAILED", None, "No customer 1; No customer 2"),
        ([OSError("down"), ExceptionGroup("inner", [Fail("No")])], "FAILED", None, "OSError: down; No"),
        (
            [RetryAfter("2h"), RetryAfter("1h")],
            "RUNNING",
            at("14:00"),
            "Asked to retry after 2h; Asked to retry after 1h",
        ),
        ([RetryAfter("1h"), KeyError("k")], "RUNNING", at("13:00"), "Asked to retry after 1h; KeyError: 'k'"),
    ],
)
def test_a_group_acts_as_its_members_do_and_the_error_names_them(run_of, errors, status, next_attempt_at, error):
    run = run_of(raising_together(*errors))

    [attempt] = attempts_of(run)
    assert (run["status"], run["next_attempt_at"], attempt["error"]) == (status, next_attempt_at, error)


def test_a_large_group_names_its_first_members_and_counts_the_rest(run_of):
    run = run_of(raising_together(*(Fail(f"No customer {number}") for number in range(500))))

    assert run["error"].endswith("No customer 9; and 490 more")


def test_the_whole_message_of_a_fail_and_the_whole_chain_are_kept(run_of):
    message = "Some rows are wrong:\n\n" + "\n".join(f"  row {number}: no price" for number in range(60))

    def connect():
        raise ConnectionError("refused\nby the firewall")

    def fetch():
        try:
            connect()
        except ConnectionError:
            {}["cached"]

    def book(run):
        try:
            fetch()
        except KeyError as error:
            raise Fail(message) from error

    run = run_of(book)

    assert run["error"] == f"run: {message}"
    chain = [line.partition(" (")[0] for line in attempts_of(run)[0]["output"].removeprefix(message).split("\n")]
    assert chain[2:] == [
        *("at book", "from KeyError: 'cached'", "at fetch", "at book"),
        *("while handling ConnectionError: refused", "by the firewall", "at connect", "at fetch"),
    ]


def test_a_long_chain_is_shortened_so_that_its_first_cause_still_shows(run_of):
    def book(run, depth=0):
        try:
            book(run, depth + 1) if depth < 12 else 1 / 0
        except Exception as error:
            raise RuntimeError("it went wrong " * 100) from error

    assert "from ZeroDivisionError" in attempts_of(run_of(book))[0]["output"]


def test_a_failed_commands_credentials_reach_neither_the_run_nor_the_apps_log(run_of, caplog):
    def book(run):
        subprocess.run(["false", "Authorization: Bearer sk_live_0123456789", "--password=hunter2"], check=True)

    for text in (str(run_of(book)), caplog.text):
        assert "--password=***" in text and "sk_live_" not in text and "hunter2" not in text


@pytest.mark.parametrize("in_group", [False, True])
def test_an_exceptions_notes_are_in_the_output(run_of, in_group):
    def book(run):
        error = ExceptionGroup("all", [KeyError("price")]) if in_group else KeyError("price")
        error.add_note("in row 7 of https://a.example/x?k=s3cret")
        raise error

    [attempt] = attempts_of(run_of(book, retry={"attempts": 1}))

    assert attempt["error"] == "KeyError: 'price'"
    assert "in row 7 of https://a.example/x?k=***" in attempt["output"]


def test_the_output_leaves_out_the_librarys_own_frames(run_of):
    def book(run):
        raise Fail("No seats")

    output = attempts_of(run_of(book))[0]["output"]
    assert [line.split()[1] for line in output.splitlines() if line.startswith("at ")] == ["book"]
