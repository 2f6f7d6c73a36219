"""Many schedules due in one second.

A contender is a program that takes a folder, a count and the receiver's URL, and prints the Unix second at which its
schedules are due. Each then posts a body that holds `"n": <its number>` to /job.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).parents[1]
PATIENCE_SECONDS = 120


class Burst(NamedTuple):
    count: int
    seconds: float
    """The lateness of the last arrival."""
    recorded: float | None
    """That of the last result on record, for a contender that keeps one."""
    waits: list[float]
    """From each of Tickwork's answers until its result was on record."""
    megabytes: float
    lost: int
    doubled: int


def program(module, python=sys.executable):
    """The command that runs a module of this package, from the repository's root."""
    return [python, "-m", f"benchmarks.{module}"]


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def percentile(values, percent):
    return sorted(values)[(len(values) - 1) * percent // 100]


def megabytes_of(process, figure):
    return _megabytes(process.pid, figure)


def _megabytes(process_id, figure):
    return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())[1]) / 1000


def number_in(body):
    return int(re.search(r'"n": ?(\d+)', body)[1])


def write_calls(folder):
    """Of each call to Tickwork's store: when it ended, how many writes it held, and which schedules' runs it ended."""
    return [json.loads(line) for file in folder.glob("writes-*") for line in file.read_text().split("\n")[:-1]]


@contextmanager
def arena(target="plain"):
    """Yields a receiver's URL, a function that asks the receiver, and an empty folder."""
    with running(*program(f"receivers.{target}")) as receiver, tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        url, opener = receiver.stdout.readline().strip(), build_opener(ProxyHandler({}))
        yield url, lambda what: json.load(opener.open(f"{url}/{what}")), Path(folder)


@contextmanager
def contest(python, contender, count, *more, target="plain"):
    """Yields the contender's process, its due time, a function that asks the receiver, and its folder."""
    with (
        arena(target) as (url, ask, folder),
        running(*program(f"contenders.{contender}", python), folder, str(count), url, *more) as process,
    ):
        due = int(process.stdout.readline())
        assert time.time() < due, f"{contender} was not ready in time"
        yield process, due, ask, folder


def burst(python, contender, count, *more, target="plain"):
    with contest(python, contender, count, *more, target=target) as (process, due, ask, folder):
        wait_for_arrivals(ask, count, due)
        if contender == "tickwork":
            return outcome(count, due, ask("take"), *tickwork_results(process.args, folder))
        recorded_at = None
        if contender != "apscheduler":  # It keeps no record.
            print("When was the last result written?", file=process.stdin, flush=True)
            recorded_at = float(process.stdout.readline())
        return outcome(count, due, ask("take"), recorded_at, {}, megabytes_of(process, "VmHWM"))


def wait_for_arrivals(ask, count, due):
    while ask("count") < count and time.time() < due + PATIENCE_SECONDS:
        time.sleep(0.25)
    time.sleep(1.5)  # For doubles to show.


def tickwork_results(command, folder):
    """When the last result was written, when each was, and the peak memory of all the processes that wrote."""
    subprocess.run([*command, "--stage=audit"], check=True)
    written = {number: at for at, _, ended in write_calls(folder) for number in ended}
    peak = sum(_megabytes(file.name.removeprefix("writes-"), "VmHWM") for file in folder.glob("writes-*"))
    return max(written.values()), written, peak


def outcome(count, due, arrivals, recorded_at, written, peak):
    arrived = {number_in(body): at for body, at in arrivals}
    waits = [at - arrived[number] for number, at in written.items()]
    last, recorded = max(at for _, at in arrivals) - due, recorded_at and recorded_at - due
    return Burst(count, last, recorded, waits, peak, count - len(arrived), len(arrivals) - len(arrived))
