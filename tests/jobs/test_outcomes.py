"""What a function does, and what its run then shows."""

import asyncio
import sys
import threading
from concurrent.futures import Future
from datetime import UTC, datetime

import pytest

from tests.jobs.serving import attempts_of, save, served_by_asgi
from tests.support.one_store import on_each_store
from tests.support.world import PATIENCE, at
from tickwork.jobs import Fail, RetryAfter
from tickwork.jobs.run import Run
from tickwork.jobs.serving.calling import call_on_loop
from tickwork.jobs.serving.receiving import Call


@on_each_store
def test_an_exception_is_retried_from_the_old_cursor_with_the_same_key(world, jobs):
    seen = []

    @jobs.job()
    def book(run):
        seen.append((run.attempt, run.cursor, run.idempotency_key))
        run.cursor = "moved"
        if run.attempt == 1:
            raise ConnectionError("the shop is closed\nuntil Monday")

    with served_by_asgi(jobs.asgi) as base:
        save(world, jobs, base)
        world.run("book", execution_id="b")
        world.advance("1m")

    run = world.execution("b")
    assert run["status"] == "COMPLETED"
    assert [each["error"] for each in attempts_of(run)] == ["ConnectionError: the shop is closed", None]
    assert "until Monday" in attempts_of(run)[0]["output"]
    assert seen == [(1, None, "b:run"), (2, None, "b:run")]


def test_a_job_that_fails_with_the_word_cancelled_was_not_cancelled(world, jobs, base):
    @jobs.job()
    def book(run):
        raise Fail("Cancelled")

    save(world, jobs, base)
    run = world.run("book")
    assert (run["status"], run["reason"]) == ("FAILED", None)


def test_fail_ends_the_run_and_a_retry_by_hand_keeps_the_key(world, jobs, base):
    keys = []

    @jobs.job()
    async def book(run):
        async def check():
            raise Fail("No such customer: Zoë \x1b[31m hunter2-hunter2 " + "x " * 1500)

        keys.append(run.idempotency_key)
        async with asyncio.TaskGroup() as group:
            group.create_task(check())

    save(world, jobs, base)
    run = world.run("book", execution_id="b")
    world.client.retry("b")
    world.tick()

    [attempt] = attempts_of(run)
    assert run["status"] == "FAILED"
    assert attempt["error"].startswith("No such customer: Zoë  [31m *** x")
    assert len(attempt["error"]) == 2000
    assert "hunter2" not in str(run)
    assert keys == ["b:run", "b:run"]


def test_retry_after_delays_that_run_and_neither_holds_nor_trips_its_queue(world, jobs, base):
    @jobs.job(queue="erp", retry={"backoff": "1d", "max_backoff": "1d"})
    def book(run):
        if run.input["wait"] and run.attempt == 1:
            raise RetryAfter("10m", "not ready")

    world.client.put_queue("erp", concurrency=1, trip_after=1)
    save(world, jobs, base)
    later = world.run("book", input={"wait": True})

    assert later["next_attempt_at"] == at("12:10")
    assert attempts_of(later)[0]["error"] == "Asked to retry after 10m: not ready"
    assert world.client.get_queue("erp")["state"] == "open"
    assert world.run("book", input={"wait": False})["status"] == "COMPLETED"
    world.advance("10m")
    assert world.execution(later["execution_id"])["status"] == "COMPLETED"


def test_the_cursor_moves_when_set_or_changed_in_place_and_only_then(world, jobs, base):
    seen = []

    @jobs.job(memory="workflow")
    def page(run):
        seen.append(str(run.cursor))
        if run.input == "set":
            run.cursor = {"page": 1}
        elif run.input == "change":
            run.cursor["page"] += 1
        elif run.input == "clear":
            run.cursor = None
        return {"Cursor": "what it returns is not kept"}

    save(world, jobs, base)
    for action in ("set", "leave", "change", "clear", "leave"):
        assert world.run("page", input=action)["status"] == "COMPLETED"

    assert seen == ["None", "{'page': 1}", "{'page': 1}", "{'page': 2}", "None"]


def test_a_run_that_leaves_the_cursor_alone_does_not_undo_one_that_overlapped_it(world, jobs):
    seen = []

    @jobs.job(retry={"backoff": "1m"}, memory="workflow")
    def page(run):
        seen.append(run.cursor)
        if run.input.get("slow") and run.attempt == 1:
            raise ConnectionError
        if "set" in run.input:
            run.cursor = run.input["set"]

    exact = [2**70, 0.1 + 0.2, None, "é" * 30_000]
    with served_by_asgi(jobs.asgi) as base:
        save(world, jobs, base)
        for given in ({"set": 1}, {"set": exact, "slow": True}, {"slow": True}):
            world.run("page", input=given)
            world.advance("10s")
        world.advance("5m")
        world.run("page")

    assert seen == [None, 1, 1, 1, 1, exact]


def test_a_function_that_did_not_finish_is_never_a_success(world, jobs, base):
    async def broken():
        raise OSError("it ran")

    async def numbers():
        yield 1

    async def forgets_to_await(run):
        return broken()

    async def cancels_itself(run):
        asyncio.current_task().cancel()

    async def awaits_a_cancelled_task(run):
        task = asyncio.create_task(asyncio.Event().wait())
        task.cancel()
        await task

    async def exits(run):
        sys.exit(0)

    never_awaited = broken()
    cases = [
        (lambda run: (each for each in "ab"), "returned a generator"),
        (lambda run: numbers(), "returned a generator"),
        (lambda run: Future(), "returned a future"),
        (lambda run: map(print, "ab"), "returned a lazy map"),
        (lambda run: [Future()], "returned a list of coroutines or futures"),
        (lambda run: [never_awaited], "returned a list of coroutines or futures"),
        (lambda run: broken(), "OSError: it ran"),
        (forgets_to_await, "OSError: it ran"),
        (lambda run: setattr(run, "cursor", datetime.now(UTC)), "cursor is not JSON"),
        (lambda run: setattr(run, "cursor", float("nan")), "cursor is not JSON"),
        (lambda run: setattr(run, "cursor", "x" * 70_000), "Cursor is too large"),
        (lambda run: setattr(run, "cusror", 1), "AttributeError"),
        (lambda run: next(iter(())), "StopIteration"),
        (lambda run: sys.exit(0), "SystemExit: 0"),
        (exits, "SystemExit: 0"),
        (cancels_itself, "CancelledError"),
        (awaits_a_cancelled_task, "CancelledError"),
    ]
    for number, (function, _) in enumerate(cases):
        jobs.job(function, name=f"job-{number}", retry={"attempts": 1})
    save(world, jobs, base)

    for number, (_, error) in enumerate(cases):
        run = world.run(f"job-{number}")
        assert (run["status"], error in run["error"]) == ("FAILED", True), (number, run["error"])
    never_awaited.close()


async def test_a_job_that_swallows_the_servers_cancellation_gives_no_answer():
    began = asyncio.Event()

    async def stubborn(run):
        try:
            began.set()
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return

    request = asyncio.create_task(call_on_loop(Call("stubborn", stubborn, Run())))
    await began.wait()
    request.cancel()

    with pytest.raises(asyncio.CancelledError):
        await request


def test_plain_functions_block_neither_the_loop_nor_each_other(world, jobs):
    everyone = threading.Barrier(9, timeout=PATIENCE / 2)

    @jobs.job()
    def blocks(run):
        everyone.wait()

    @jobs.job()
    async def needs_the_loop(run):
        while everyone.n_waiting < 8 and not everyone.broken:
            await asyncio.sleep(0.01)
        await asyncio.to_thread(everyone.wait)

    with served_by_asgi(jobs.asgi) as base:
        save(world, jobs, base)
        for name in [*["blocks"] * 8, "needs_the_loop"]:
            world.start(name)
        world.tick()

    assert [each["status"] for each in world.executions()] == ["COMPLETED"] * 9


def test_a_200_from_some_other_route_is_not_the_jobs_success(world, jobs):
    jobs.job(print, name="book", retry={"attempts": 1})
    world.replies("/book", {"ok": True})
    save(world, jobs, world.receiver.url("/"))

    run = world.run("book")

    assert run["status"] == "FAILED"
    assert "completed_job" in run["error"]
