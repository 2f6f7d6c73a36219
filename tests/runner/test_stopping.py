"""What becomes of the steps under way when a runner is told to stop, or breaks."""

import asyncio
import dataclasses
import socket
import threading

import pytest

from tests.support import writes
from tests.support.processes import eventually
from tests.support.world import PATIENCE, at, only_run
from tickwork.dispatch.local import working
from tickwork.rules.runs.stepping import LOST
from tickwork.runner.fair_queue import FairQueue
from tickwork.store.port import StoreUnavailable


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_DRAIN": "1s"}


class Stoppable:
    """A call of the run function, in a process that can be told to stop."""

    def __init__(self):
        self.stopping = threading.Event()

    def __call__(self, engine):
        return only_run(dataclasses.replace(engine, stopping=self.stopping))


def stop_when(world, has_begun):
    running = world.begin(process := Stoppable())
    has_begun()
    process.stopping.set()
    running.result(PATIENCE)


def step_of(world, run):
    return world.execution(run)["steps"][0]


def test_a_call_that_was_sent_keeps_its_lease_and_says_when_the_run_goes_on(world):
    world.workflow("job", timeout="25m")
    world.receiver.hang("/job")
    run = world.start()
    stop_when(world, lambda: world.receiver.wait_for(1))

    [attempt] = step_of(world, run)["attempts"]
    assert "may still be at work" in attempt["error"] and at("12:25:30") in attempt["error"]
    assert world.execution(run)["next_attempt_at"] == at("12:25:30")

    world.receiver.release("/job")
    world.advance("25m29s")
    assert len(world.receiver.calls) == 1
    world.advance("1s")
    assert [each["error"] for each in step_of(world, run)["attempts"]] == [LOST.error, None]


@pytest.mark.parametrize(("attempts", "status"), [(2, "COMPLETED"), (1, "FAILED")])
def test_a_script_that_was_killed_is_handed_back_at_once_and_counted(world, tmp_path, attempts, status):
    script = f"[ -e {tmp_path}/begun ] || {{ touch {tmp_path}/begun; sleep 600; }}"
    world.workflow("job", script=script, timeout="25m", retry={"attempts": attempts})
    run = world.start()
    stop_when(world, lambda: eventually((tmp_path / "begun").exists, "the script"))
    world.tick()
    step = step_of(world, run)
    assert (step["status"], step["attempt_count"]) == (status, attempts)
    assert "killed" in step["attempts"][0]["error"]


def test_a_call_that_was_still_connecting_is_handed_back_and_not_counted(world):
    with socket.create_server(("127.0.0.1", 0)) as silent:  # It never answers the TLS handshake.
        world.workflow("job", url=f"https://127.0.0.1:{silent.getsockname()[1]}/", retry={"attempts": 1})
        run, accepted = world.start(), []
        stop_when(world, lambda: accepted.append(silent.accept()[0]))
        accepted[0].close()
    assert (step_of(world, run)["attempt_count"], step_of(world, run)["attempts"]) == (0, [])
    assert world.execution(run)["next_attempt_at"] == at("12:00")


def test_a_lease_that_lands_after_the_signal_is_handed_back_unused(world):
    world.workflow("job", retry={"attempts": 1})
    run = world.start()
    leasing = world.stall(process := Stoppable(), after=writes.lease)
    process.stopping.set()
    leasing.resume()
    assert not world.receiver.calls
    world.tick()
    assert (world.execution(run)["status"], world.received("/job", "attempt")) == ("COMPLETED", [1])


def break_the_dispatcher(patch):
    def broken(*_):
        raise ZeroDivisionError

    patch.setattr(FairQueue, "take", broken)


def test_a_runner_that_breaks_fails_its_request_and_the_next_one_works(world, monkeypatch, caplog):
    run = world.start()
    with monkeypatch.context() as patch:
        break_the_dispatcher(patch)
        world.post("/v1/tick", status=500)
    assert "ZeroDivisionError" in caplog.text
    world.tick()
    assert world.execution(run)["status"] == "COMPLETED"


def test_a_runner_that_breaks_ends_a_process_that_stays_up(world, monkeypatch):
    async def serve(engine):
        async with working(engine):
            await asyncio.Future()

    world.start()
    break_the_dispatcher(monkeypatch)
    with pytest.raises(ZeroDivisionError):
        world.do(serve)


def test_a_process_that_wakes_long_after_it_was_suspended_calls_no_healthy_run_damaged(world, caplog):
    async def wake_too_late(values, write):
        monkeypatch.setattr(loop := asyncio.get_running_loop(), "time", lambda clock=loop.time: clock() + 10)
        raise StoreUnavailable("it gave no answer in time")

    run = world.start()
    with pytest.MonkeyPatch.context() as monkeypatch:
        world.do(only_run, wake_too_late)

    assert "The store is unavailable" in caplog.text
    assert run not in caplog.text
    world.tick()
    assert world.execution(run)["status"] == "COMPLETED"
