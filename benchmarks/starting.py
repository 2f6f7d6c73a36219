"""Starting jobs from code, against `tickwork serve` on SQLite: `Job.start` in a loop, and `Job.start_many`."""

import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.applying import served
from tickwork import Client
from tickwork.jobs import Jobs

WARM_UP = 50


class Starts(NamedTuple):
    per_second: float
    client_cpu_ms: float
    """For each start."""


def one_by_one(count=2000):
    return _measure(count, lambda job, starts: [job.start(**start) for start in starts])


def in_batches(count=20_000):
    return _measure(count, lambda job, starts: job.start_many(starts))


def _measure(count, start_all):
    """The runs are put off by a day, so the figure is for starting them and not for running them."""
    job = Jobs().job(lambda run: None, name="job")
    starts = [{"input": {"user": number}, "delay": "1d"} for number in range(count)]
    with (
        tempfile.TemporaryDirectory(dir=".") as name,
        served(Path(name).resolve()) as env,
        mock.patch.dict(os.environ, env),
    ):
        with Client() as client:
            client.put_workflow("job", review="Go")
        start_all(job, starts[:WARM_UP])
        began, cpu = time.perf_counter(), time.process_time()
        results = start_all(job, starts)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    if (created := sum(result.get("created", False) for result in results)) != count:
        raise RuntimeError(f"Only {created} of {count} runs were created")
    return Starts(count / seconds, 1000 * cpu / count)
