"""The pytest fixture takes a job through its durable steps."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tickwork import Client
from tickwork.jobs import Jobs, Run
from tickwork.testing import endless_ticks


def test_advance_stops_at_each_sleep_and_each_retry_of_a_step(tickwork):
    jobs, began, seen = Jobs(), tickwork.now, []

    def send(what):
        seen.append((what, tickwork.now - began))
        if len(seen) == 2:
            raise ConnectionError

    @jobs.job
    def drip(run: Run) -> None:
        run.step("welcome", send, "welcome")
        run.sleep("first wait", "1d")
        run.step("tips", send, "tips", retry={"attempts": 2, "backoff": "8m"})
        run.sleep("second wait", began + timedelta(days=3))
        run.step("offer", send, "offer")

    tickwork.serve(jobs)
    run_id = drip.start()["execution_id"]
    tickwork.advance("3d")

    assert tickwork.client.get_execution(run_id)["status"] == "COMPLETED"
    steps, (welcomed, failed, retried, offered) = zip(*seen, strict=True)
    assert steps == ("welcome", "tips", "tips", "offer")
    assert (welcomed, failed, offered) == (timedelta(), timedelta(days=1), timedelta(days=3))
    assert timedelta(minutes=6) <= retried - failed <= timedelta(minutes=8)


def test_a_parent_goes_on_once_its_child_has_slept_and_had_its_event(tickwork):
    jobs = Jobs()

    @jobs.job
    def ship(run: Run) -> str:
        run.sleep("packing", "2h")
        return run.wait_for("delivery", event="parcel.delivered", key=run.input["parcel"], timeout="7d")["signed"]

    @jobs.job
    def order(run: Run) -> str:
        return run.call("ship", ship, {"parcel": "p1"})

    tickwork.serve(jobs)
    run_id = order.start()["execution_id"]
    tickwork.advance("1d")
    assert tickwork.client.get_execution(run_id)["status"] == "WAITING"
    jobs.send("parcel.delivered", key="p1", data={"signed": "Ada"})
    tickwork.advance()

    assert tickwork.client.get_execution(run_id)["result"] == "Ada"


def test_steps_that_together_outlast_the_timeout_do_not_move_the_clock(tickwork):
    jobs, began = Jobs(timeout="1s", retry={"attempts": 1}), tickwork.now

    @jobs.job
    def pages(run: Run) -> None:
        for page in range(6):
            run.step(f"page {page}", time.sleep, 0.2)

    tickwork.serve(jobs)
    run_id = pages.start()["execution_id"]
    tickwork.advance()

    assert (tickwork.client.get_execution(run_id)["status"], tickwork.now) == ("COMPLETED", began)


def test_a_later_step_that_never_ends_times_out_and_does_not_hang_the_test(tickwork):
    jobs, began = Jobs(timeout="1s", heartbeat="1s", retry={"attempts": 1}), tickwork.now

    @jobs.job
    async def stuck(run: Run) -> None:
        await run.aio.step("quick", asyncio.sleep, 0)
        await run.aio.step("endless", asyncio.Event().wait)

    tickwork.serve(jobs)
    run_id = stuck.start()["execution_id"]
    tickwork.advance()

    run = tickwork.client.get_execution(run_id)
    assert (run["status"], 'Step "endless" failed' in run["error"]) == ("FAILED", True)
    assert tickwork.now - began == timedelta(seconds=1)


@pytest.fixture
def short_loops(monkeypatch):
    monkeypatch.setattr(endless_ticks, "MOST_RESTARTS", 3)


@pytest.mark.parametrize("where", ["job", "twice", "step", "child", "own client", "thread", "trigger"])
def test_a_job_that_keeps_starting_itself_ends_the_tick_with_an_error(tickwork, short_loops, where):
    jobs, runs, restarts = Jobs(), set(), 50

    @jobs.job
    def restart(run: Run) -> None:
        poll.start()

    @jobs.job
    def poll(run: Run) -> None:
        runs.add(run.execution_id)
        if len(runs) > restarts:
            return
        if where == "child":
            run.call("again", restart)
        elif where == "twice":
            poll.start_many([{}, {}])
        elif where == "own client":
            with Client(tickwork.url, tickwork.token) as client:
                client.start("poll")
        elif where == "thread":
            with ThreadPoolExecutor() as pool:
                pool.submit(poll.start)
        elif where == "trigger":
            tickwork.client.trigger("by-hand")
        else:
            run.step("again", lambda: poll.start()) if where == "step" else poll.start()

    tickwork.serve(jobs)
    tickwork.client.put_schedule("by-hand", workflow="poll", cron="@never", overlap="allow")
    poll.start()
    with pytest.raises(RuntimeError, match=r'more runs of "poll" 3 times .* give the start a delay'):
        tickwork.advance("1m")

    assert 3 < len(runs) < restarts if where == "twice" else len(runs) == 4
    restarts = 0
    tickwork.tick()
    assert [each["status"] for each in tickwork.client.list_executions(workflow="poll")] == ["COMPLETED"] * len(runs)


@pytest.mark.parametrize("shape", ["map", "starts", "durable loop"])
def test_work_that_starts_many_runs_and_ends_is_not_taken_for_a_loop(tickwork, short_loops, shape):
    jobs, audited = Jobs(), []
    jobs.queue("mail", concurrency=1)

    @jobs.job
    def audit(run: Run) -> None:
        audited.append(run.input["to"])

    @jobs.job(queue="mail")
    def send(run: Run) -> None:
        audit.start(run.input)

    @jobs.job
    def campaign(run: Run) -> None:
        inputs = [{"to": number} for number in range(4)]
        if shape == "map":
            run.map("send", send, inputs)
            return
        for each in inputs:
            send.start(each) if shape == "starts" else run.call(f"send {each['to']}", send, each)

    tickwork.serve(jobs)
    campaign.start()
    tickwork.tick()

    assert sorted(audited) == [0, 1, 2, 3]


def test_a_job_may_start_many_runs_of_itself_that_each_start_again_later(tickwork, short_loops):
    jobs, polled = Jobs(), []

    @jobs.job
    def poll(run: Run) -> None:
        if run.input:
            polled.append(run.input["feed"])
            poll.start(run.input, delay="1h")
        else:
            poll.start_many({"input": {"feed": number}} for number in range(4))

    tickwork.serve(jobs)
    poll.start()
    tickwork.tick()

    assert sorted(polled) == [0, 1, 2, 3]
