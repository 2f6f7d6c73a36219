"""SIGTERM during a step, in each kind of process that runs steps."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import eventually, settings
from tickwork.runner.runner import POLL_SECONDS
from tickwork.web.server import REPEAT_SECONDS


@pytest.mark.parametrize("kind", ["serve", "serve's tick", "tick", "run"])
def test_each_run_says_what_became_of_its_step(processes, store_url, world, tmp_path, kind):
    env = settings(store_url, drain="2s", allow_scripts="true")
    world.jump(to="2020-01-01T00:00:00Z")  # So that the runs are due by the real clock.
    world.workflow("job", timeout="25m")
    world.workflow("script", script=f"touch {tmp_path}/begun; sleep 600", timeout="25m")
    world.receiver.hang("/job")
    process = processes.serve(env) if kind.startswith("serve") else processes.function(kind, env)
    process.wait_until_up()
    call, script = world.start(), world.start("script")
    with ThreadPoolExecutor() as beside:
        if kind != "serve":
            request = beside.submit(process.request, "POST", "/v1/tick" if kind == "serve's tick" else "/")
        world.receiver.wait_for(1)
        eventually((tmp_path / "begun").exists, "the script")
        process.terminate()
        assert process.wait() == 0
        assert kind == "serve" or request.result().ok

    for run, words in ((call, "may still be at work"), (script, "killed")):
        execution = world.execution(run)
        [attempt] = execution["steps"][0]["attempts"]
        assert words in attempt["error"] and execution["next_attempt_at"]


@pytest.fixture
def busy_server(processes, store_url, world, tmp_path):
    """`serve` with default settings, in the middle of the run "backup", whose script ends once there is a file "go"."""
    script = f"touch {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    world.workflow("backup", script=script, timeout="25m", retry={"attempts": 1})
    server = processes.serve(settings(store_url, allow_scripts="true")).wait_until_up()
    server.call("POST", "/v1/executions", {"workflow": "backup", "execution_id": "backup"})
    eventually((tmp_path / "begun").exists, "the script")
    yield server
    (tmp_path / "go").touch()


def test_serve_waits_for_a_running_step_even_if_a_wrapper_repeats_the_signal(busy_server, world, tmp_path):
    busy_server.terminate()
    time.sleep(0.02)  # Or the system would merge the two.
    busy_server.terminate()
    eventually(lambda: "Waiting for 1 running step" in busy_server.stdout, "the server to say why it stays")
    time.sleep(2 * POLL_SECONDS)
    (tmp_path / "go").touch()

    assert busy_server.wait() == 0
    assert world.execution("backup")["status"] == "COMPLETED"


def test_a_start_is_accepted_while_serve_waits_and_is_left_for_the_next_server(busy_server, world, tmp_path):
    busy_server.terminate()
    eventually(lambda: "Waiting for 1 running step" in busy_server.stdout, "the server to say why it stays")
    busy_server.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "follow-up"})
    (tmp_path / "go").touch()

    assert busy_server.wait() == 0
    assert (world.execution("follow-up")["status"], world.receiver.calls) == ("QUEUED", [])


def test_a_second_signal_cuts_the_step_off_and_records_that(busy_server, world):
    busy_server.terminate()
    eventually(lambda: "Waiting for 1 running step" in busy_server.stdout, "the server to say why it stays")
    time.sleep(REPEAT_SECONDS)
    busy_server.terminate()

    assert busy_server.wait() == 0
    assert "killed because Tickwork was stopping" in world.execution("backup")["error"]
