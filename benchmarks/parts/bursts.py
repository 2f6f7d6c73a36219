"""Many schedules due in one second, beside the peers."""

import os
import sys
from functools import partial
from statistics import median

from benchmarks.burst import burst
from benchmarks.contenders.functions import burst_on_functions
from benchmarks.parts.stores import new_database, new_project, warm_emulator
from benchmarks.parts.verdicts import ROUNDS, in_turns, lead, no_worse, spread, verdict
from tickwork.testing.postgres import postgres_cluster

PEERS = os.environ.get("TICKWORK_BENCH_PEERS", ".tools/peers/bin/python")
PGQUEUER_SETUPS = (("50", "connection"), ("250", "connection"), ("100", "pool"))
"""Batch sizes and drivers. Which is fastest depends on the machine, so the benchmark tries each."""
EARLIER_WAITS = {
    "SQLite": 0.07,
    "PostgreSQL": 0.11,
    "Emulator": 0.12,
    "SQLite, 10,000": 0.11,
    "PostgreSQL, 10,000": 0.15,
}
EARLIER_MEGABYTES = {"SQLite": 87, "PostgreSQL": 94, "Emulator": 117, "SQLite, 10,000": 120, "PostgreSQL, 10,000": 110}


def tickwork(store, *more, count=1000):
    return burst(sys.executable, "tickwork", count, store, *more)


def bursts(contenders):
    """For each, the median time to the last arrival and to the last record, and the most memory."""
    arrived, recorded, megabytes = {}, {}, {}
    for name, runs in in_turns(contenders, ROUNDS).items():
        arrived[name], megabytes[name] = median(run.seconds for run in runs), max(run.megabytes for run in runs)
        lost, doubled = sum(run.lost for run in runs), sum(run.doubled for run in runs)
        figures = f"arrived in {spread([run.seconds for run in runs])}"
        if runs[0].recorded:
            recorded[name] = median(times := [run.recorded for run in runs])
            figures += f", on record in {spread(times)}"
        print(f"{name:<30}{figures}; {megabytes[name]:.0f} MB; {lost} lost, {doubled} doubled", flush=True)
        if waits := [wait for run in runs for wait in run.waits]:
            if lost or doubled:
                sys.exit("Tickwork lost or doubled a time")
            figures = f"{max(waits):.2f} s at worst, {median(waits):.2f} s in the median"
            verdict(f"{name}, from an answer to its record", figures, "0.25", max(waits) <= 0.25)
            if name in EARLIER_WAITS:
                no_worse(f"{name}, the longest of those waits", max(waits), EARLIER_WAITS[name], "s")
                no_worse(f"{name}, memory", megabytes[name], EARLIER_MEGABYTES[name], "MB")
    return arrived, recorded, megabytes


def embedded():
    arrived, recorded, _ = bursts(
        {
            "SQLite": lambda: tickwork("sqlite"),
            "SQLite, no past": lambda: tickwork("sqlite", "--no-past"),
            "APScheduler, asyncio": lambda: burst(PEERS, "apscheduler", 1000, "asyncio"),
            "APScheduler, threads": lambda: burst(PEERS, "apscheduler", 1000, "threads"),
        }
    )
    theirs = min(arrived["APScheduler, asyncio"], arrived["APScheduler, threads"])
    lead("SQLite's last record against APScheduler's last arrival", theirs, recorded["SQLite"], 2.5)
    ratio = recorded["SQLite"] / recorded["SQLite, no past"]
    verdict("SQLite, schedules with a past against new ones", f"{ratio:.2f} times as long", 1.1, ratio <= 1.1)


def on_postgres():
    def pgqueuer(*setup):
        return burst(PEERS, "pgqueuer", 1000, cluster.new_store(), *setup)

    pgqueuers = {f"PGQueuer, {driver}, {size}": partial(pgqueuer, size, driver) for size, driver in PGQUEUER_SETUPS}
    with postgres_cluster(durable=True) as cluster:
        _, recorded, _ = bursts(
            {
                "PostgreSQL": lambda: tickwork(cluster.new_store()),
                "DBOS, PostgreSQL": lambda: burst(PEERS, "dbos", 1000, new_database(cluster)),
                **pgqueuers,
            }
        )
    lead("PostgreSQL against DBOS", recorded["DBOS, PostgreSQL"], recorded["PostgreSQL"], 5)
    lead("PostgreSQL against the fastest PGQueuer", min(map(recorded.get, pgqueuers)), recorded["PostgreSQL"], 1)


def on_the_emulator():
    with warm_emulator(bursts=4):
        _, recorded, _ = bursts(
            {
                "Emulator": lambda: tickwork(new_project()),
                "Emulator, three functions": lambda: burst_on_functions(1000, new_project()),
                "DBOS, SQLite": lambda: burst(PEERS, "dbos", 1000),
            }
        )
    lead("the emulator against DBOS", recorded["DBOS, SQLite"], recorded["Emulator"], 3)
    ratio = recorded["DBOS, SQLite"] / recorded["Emulator, three functions"]
    print(f"        the three functions against DBOS: {ratio:.2f} times", flush=True)


def ten_times_as_many():
    def on(name, new_store):
        many = f"{name}, 10,000"
        _, recorded, megabytes = bursts(
            {name: lambda: tickwork(new_store()), many: lambda: tickwork(new_store(), count=10_000)}
        )
        ratio = recorded[many] / recorded[name]
        verdict(f"{many} against 1,000", f"{ratio:.1f} times as long", "12", ratio <= 12)
        verdict(f"{name}, memory for 10,000", f"{megabytes[many]:.0f} MB", "300", megabytes[many] < 300)

    on("SQLite", lambda: "sqlite")
    with postgres_cluster(durable=True) as cluster:
        on("PostgreSQL", cluster.new_store)
