"""`tickwork apply` and `export` of many schedules, with `tickwork serve` on SQLite, and `import` of a long crontab."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.timings import ZONES

COUNT = 10_000
EXPORT_COUNT = IMPORT_COUNT = 5000
TICKWORK = (sys.executable, "-m", "tickwork")
PATIENCE_SECONDS = 600


class Timed(NamedTuple):
    seconds: float
    command_cpu: float


def file_of(count):
    """Each schedule has its own input. The workflow is a review, so one that comes due calls nothing."""
    lines = ["schedules:"]
    for number in range(count):
        kind = number % len(ZONES)
        lines += [
            f"  customer-{number:05}:",
            "    workflow: job",
            f'    cron: "{kind} {kind % 24} * * {("*", "1-5", "MON,THU")[kind % 3]}"',
            f"    timezone: {ZONES[kind]}",
            f"    input: {{customer: {number}}}",
        ]
    return "\n".join(lines) + "\n"


@contextmanager
def served(folder):
    """Yields the environment in which the command reaches the server."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TICKWORK_")}
    env |= {"TICKWORK_STORE": f"sqlite:{folder / 'db'}", "TICKWORK_API_TOKEN": "benchmark-" * 4}
    log = folder / "log"
    with (
        log.open("w") as out,
        subprocess.Popen([*TICKWORK, "serve", "--port=0"], env=env, stdout=out, stderr=out) as server,
    ):
        try:
            deadline = time.monotonic() + 60
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start: {log.read_text()}")
                time.sleep(0.05)
            yield env | {"TICKWORK_URL": found[0]}
        finally:
            server.terminate()


def timed(arguments, env, is_expected):
    """From the command's start to its exit."""
    before, began = os.times(), time.perf_counter()
    done = subprocess.run([*TICKWORK, *arguments], env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    seconds, after = time.perf_counter() - began, os.times()
    if done.returncode or not is_expected(done.stdout):
        raise RuntimeError(f"{arguments[0]} went wrong: {done.stdout[-200:]} {done.stderr[-2000:]}")
    return Timed(seconds, after.children_user + after.children_system - before.children_user - before.children_system)


def apply(file, env, expected):
    return timed(["apply", file], env, lambda output: output.splitlines()[-1] == expected)


@contextmanager
def served_with_file(count):
    """Yields a file of schedules that is not applied yet, and the environment of a server that has their workflow."""
    with tempfile.TemporaryDirectory(dir=".") as name, served(folder := Path(name).resolve()) as env:
        (file := folder / "jobs.yaml").write_text("workflows: {job: {review: Go}}\n")
        apply(file, env, "1 created, 0 unchanged.")
        file.write_text(file_of(count))
        yield file, env


def measure(count):
    """`apply` when every schedule is new, and when nothing has changed."""
    with served_with_file(count) as (file, env):
        return apply(file, env, f"{count} created, 0 unchanged."), apply(file, env, f"{count} unchanged.")


def measure_export(count):
    with served_with_file(count) as (file, env):
        apply(file, env, f"{count} created, 0 unchanged.")
        return timed(["export"], env, lambda output: output.count("workflow: job") == count)


def measure_import(count):
    """Of a crontab in which each line has its own command."""
    lines = (
        f"{number % 60} {number % 24} * * * /usr/local/bin/report-{number} --customer {number} >> /var/log/r.log 2>&1\n"
        for number in range(count)
    )
    with tempfile.TemporaryDirectory() as name:
        (file := Path(name) / "jobs").write_text("".join(lines))
        arguments = ["import", "crontab", file, "--timezone", "UTC"]
        return timed(arguments, None, lambda output: output.count("workflow: report-") == count)
