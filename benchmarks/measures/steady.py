"""A steady stream of fires, spread evenly over time."""

import re
import time
from typing import NamedTuple

from benchmarks.burst import contest, megabytes_of, percentile
from benchmarks.timings import DUE, STEADY_INTERVAL
from tickwork.timing import parse_time

PER_SECOND = 200
SECONDS = 300


class Steady(NamedTuple):
    late: float
    """Seconds, for the 99th percentile."""
    megabytes: tuple[float, float]
    """After the first fifth, and at the end."""
    lost: int
    doubled: int


def steady(python, store, seconds=SECONDS):
    with contest(python, "tickwork", PER_SECOND * STEADY_INTERVAL, store, "--steady") as (process, due, ask, _):
        memory = []
        for moment in (due + seconds / 5, due + seconds + 2):
            time.sleep(max(moment - time.time(), 0))
            memory.append(megabytes_of(process, "VmRSS"))
        arrivals = ask("take")
    fires = []
    for body, at in arrivals:
        scheduled = due + (parse_time(re.search(r'"scheduled_at": ?"(.*?)"', body)[1]) - DUE) / 1000
        if scheduled < due + seconds:
            fires.append((scheduled, at - scheduled))
    distinct = len(dict(fires))
    late = percentile([late for _, late in fires], 99)
    return Steady(late, tuple(memory), PER_SECOND * seconds - distinct, len(fires) - distinct)
