"""Tickwork as it is deployed: api, tick and run under functions-framework, with a stand-in for Cloud Tasks."""

import io
import math
import subprocess
import time
from contextlib import ExitStack, redirect_stdout
from unittest.mock import patch

from benchmarks.burst import ROOT, arena, outcome, program, tickwork_results, wait_for_arrivals
from benchmarks.timings import DUE
from tests.support.cloud_tasks import ACCOUNT, QUEUE, WAKE_QUEUE, TaskQueue
from tests.support.processes import Processes, settings

SOURCE = ROOT / "benchmarks" / "sources" / "shifted_functions.py"
HEAD_START_SECONDS = 12
"""For the functions to start, and to fire the schedule that warms them up."""


def burst_on_functions(count, store):
    with ExitStack() as stack:
        url, ask, folder = stack.enter_context(arena())
        command = [*program("contenders.tickwork"), folder, str(count), url, store]
        subprocess.run([*command, "--stage=prepare"], check=True)
        due = math.ceil(time.time()) + HEAD_START_SECONDS
        stack.enter_context(redirect_stdout(io.StringIO()))  # `Processes` prints their logs as it ends them.
        processes = stack.enter_context(Processes(folder))
        tasks = stack.enter_context(TaskQueue(lambda: time.time() + DUE / 1000 - due))
        tick = _deploy(processes, tasks, store, {"BENCH_DUE": str(due), "BENCH_FOLDER": str(folder)})
        tasks.dispatch_in_real_time()
        tick.call("POST")  # The minute's tick, which enqueues a wake-up for the burst.
        while tasks.in_flight or any(task.at < DUE / 1000 for task in tasks.waiting):
            time.sleep(0.1)
        assert time.time() < due, "the functions were not ready in time"
        wait_for_arrivals(ask, count, due)
        return outcome(count, due, ask("take"), *tickwork_results(command, folder))


def _deploy(processes, tasks, store, env):
    ports = {name: processes.reserve_port() for name in ("api", "tick", "run")}
    api_url, tick_url, run_url = (f"http://127.0.0.1:{port}" for port in ports.values())
    handoff = {"tick_url": tick_url, "run_url": run_url, "tasks_queue": QUEUE, "wake_queue": WAKE_QUEUE}
    handoff |= {"dispatch": "cloud-tasks", "tasks_account": ACCOUNT, "tasks_emulator_host": tasks.host}
    env = env | settings(store, **handoff) | {"PYTHONPATH": str(ROOT)}
    workers = {"TICKWORK_AUTH": "none", "TICKWORK_START_URL": api_url}
    functions = {}
    for name, port in ports.items():
        # Each needs the others' addresses before any of them starts.
        with patch.object(processes, "reserve_port", return_value=port):
            own = env if name == "api" else env | workers
            functions[name] = processes.function(name, own, source=SOURCE)
    for each in functions.values():
        each.wait_until_up()
    return functions["tick"]
