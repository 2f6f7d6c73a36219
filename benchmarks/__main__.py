"""`make bench`: every figure of docs/performance.md, side by side in one run. Linux only."""

import os
import platform
import secrets
import sys
from statistics import median

from benchmarks import applying, calendars, counts, metrics, neighbours, replicas
from benchmarks.burst import burst
from benchmarks.cold_start import EMPTY, FUNCTIONS, cold_start
from benchmarks.steady import steady
from tickwork.testing.emulator import EmulatorMissing, firestore_emulator
from tickwork.testing.postgres import postgres_cluster

PEERS = os.environ.get("TICKWORK_BENCH_PEERS", ".tools/peers/bin/python")
ROUNDS = 5
STRICT = "strict_receiver.py"
missed = []


def new_project():
    return f"firestore://bench-{secrets.token_hex(8)}"


def in_turns(contenders, rounds):
    """Taking turns spreads the machine's moods over all of them."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            results[name].append(measure())
    return results


def verdict(what, value, target, is_met):
    missed.extend([] if is_met else [what])
    print(f"{'met   ' if is_met else 'MISSED'}  {what}: {value} (target: {target})", flush=True)


def spread(values):
    return f"{median(values):.2f} s ({min(values):.2f} to {max(values):.2f})"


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
    return arrived, recorded, megabytes


def lead(what, theirs, ours, target):
    verdict(what, f"{theirs / ours:.2f} times", target, theirs / ours >= target)


def ten_times_as_many(name, recorded, megabytes):
    ratio, memory = recorded[f"{name}, 10,000"] / recorded[name], megabytes[f"{name}, 10,000"]
    verdict(f"{name}, 10,000 against 1,000", f"{ratio:.1f} times as long", "12", ratio <= 12)
    verdict(f"{name}, memory for 10,000", f"{memory:.0f} MB", "300", memory < 300)


def embedded():
    arrived, recorded, megabytes = bursts(
        {
            "SQLite": lambda: burst(sys.executable, "tickwork", 1000, "sqlite"),
            "SQLite, no past": lambda: burst(sys.executable, "tickwork", 1000, "sqlite", "--no-past"),
            "SQLite, 10,000": lambda: burst(sys.executable, "tickwork", 10_000, "sqlite"),
            "APScheduler, asyncio": lambda: burst(PEERS, "apscheduler", 1000, "asyncio"),
            "APScheduler, threads": lambda: burst(PEERS, "apscheduler", 1000, "threads"),
        }
    )
    theirs = min(arrived["APScheduler, asyncio"], arrived["APScheduler, threads"])
    lead("embedded against APScheduler, by arrivals", theirs, arrived["SQLite"], 2.5)
    ratio = recorded["SQLite"] / recorded["SQLite, no past"]
    verdict("SQLite, schedules with a past against new ones", f"{ratio:.2f} times as long", 1.1, ratio <= 1.1)
    ten_times_as_many("SQLite", recorded, megabytes)


def on_postgres():
    def new_database():
        """DBOS names its own schema."""
        name = f"dbos_{secrets.token_hex(8)}"
        cluster.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        cluster.sql(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}:{name}@127.0.0.1:{cluster.port}/{name}"

    with postgres_cluster(durable=True) as cluster:
        _, recorded, megabytes = bursts(
            {
                "PostgreSQL": lambda: burst(sys.executable, "tickwork", 1000, cluster.new_store()),
                "PostgreSQL, 10,000": lambda: burst(sys.executable, "tickwork", 10_000, cluster.new_store()),
                "DBOS, PostgreSQL": lambda: burst(PEERS, "dbos", 1000, new_database()),
            }
        )
    lead("PostgreSQL against DBOS", recorded["DBOS, PostgreSQL"], recorded["PostgreSQL"], 5)
    ten_times_as_many("PostgreSQL", recorded, megabytes)


def steadily():
    with postgres_cluster(durable=True) as cluster:
        for name, store in (("SQLite", "sqlite"), ("PostgreSQL", cluster.new_store())):
            late, (early, final), lost, doubled = steady(sys.executable, store)
            figures = f"99% under {late:.3f} s late; {early:.0f} MB, then {final:.0f}; {lost} lost, {doubled} doubled"
            is_met = late < 0.25 and final < 1.1 * early and not (lost or doubled)
            verdict(f"{name}, 200 a second for five minutes", figures, "0.25 s, a tenth more memory", is_met)


def on_the_emulator():
    with firestore_emulator():
        for _ in range(4):  # Java compiles the emulator's hot paths as it goes.
            burst(sys.executable, "tickwork", 1000, new_project())
        _, recorded, _ = bursts(
            {
                "Emulator": lambda: burst(sys.executable, "tickwork", 1000, new_project()),
                "DBOS, SQLite": lambda: burst(PEERS, "dbos", 1000),
            }
        )
        lead("the emulator against DBOS", recorded["DBOS, SQLite"], recorded["Emulator"], 3)


def from_cold():
    with firestore_emulator():
        contenders = {source: lambda source=source: cold_start(source, new_project()) for source in (FUNCTIONS, EMPTY)}
        in_turns(contenders, 5)  # Python caches its bytecode, and Java warms up.
        ours, empty = map(median, in_turns(contenders, 31).values())
    figures = f"{ours:.2f} s against {empty:.2f} s, {ours / empty:.2f} times"
    verdict("a cold tick against an empty function", figures, 1.3, ours / empty <= 1.3)


def counted():
    few, many = counts.idle(10), counts.idle(100_000)
    for what, little, much in zip(("an idle tick", "a page of the list"), few, many, strict=True):
        verdict(f"reads of {what} among 100,000 schedules", much[0], f"{little[0]}, as among 10", much[0] <= little[0])
    reads, writes = counts.plain_fire()
    verdict("a plain fire", f"{writes} writes and {reads} reads", "6 and 5", writes <= 6 and reads <= 5)


def queued():
    def on(name, new_store):
        limits = '--queue={"concurrency": 10, "rate": "50/s"}'
        # A 429 costs its run a second attempt, which fails the burst's audit.
        runs = [burst(sys.executable, "tickwork", 500, new_store(), limits, target=STRICT) for _ in range(ROUNDS)]
        times = ", ".join(f"{run.seconds:.1f}" for run in runs)
        is_met = median(run.seconds for run in runs) <= 12.5 and not any(run.lost or run.doubled for run in runs)
        verdict(f"{name}, 500 schedules through a queue", f"{times} s, with no 429", "12.5", is_met)

    none, many = counts.idle_behind_a_queue(0)[0], counts.idle_behind_a_queue(10_000)[0]
    verdict("reads of an idle tick while 10,000 runs wait", many, f"{none}, as with none", many <= none)
    reads, writes = counts.queued_step(1)
    verdict(
        "a lone queued step", f"{writes:g} more writes and {reads:g} more reads", "4 and 4", max(reads, writes) <= 4
    )
    _, writes = counts.queued_step(4)
    verdict("each of four queued steps that begin together", f"{writes:g} more writes", "2", writes <= 2)
    on("SQLite", lambda: "sqlite")
    with firestore_emulator():
        burst(sys.executable, "tickwork", 1000, new_project())  # A cold emulator is late by itself.
        on("emulator", new_project)


def replicated():
    def on(name, new_store):
        one, four = replicas.burst_on(new_store(), 1), replicas.burst_on(new_store(), 4)
        ratio, is_whole = four.writes / one.writes, not (one.lost or one.doubled or four.lost or four.doubled)
        figures = f"{four.writes:,} writes against {one.writes:,}, {ratio:.2f} times; endings by server: {four.endings}"
        verdict(f"{name}, four servers against one", figures, "1.3", ratio <= 1.3 and is_whole and all(four.endings))
        cut = replicas.burst_on(new_store(), 4, kill=True)
        figures = f"{cut.lost} lost, {cut.doubled} called twice, the last {cut.seconds:.0f} s late"
        verdict(f"{name}, one of four killed in the burst", figures, "none lost", not cut.lost)

    with postgres_cluster(durable=True) as cluster:
        on("PostgreSQL", cluster.new_store)
    with firestore_emulator():
        burst(sys.executable, "tickwork", 1000, new_project())  # A cold emulator is late by itself.
        on("emulator", new_project)


def measured():
    for name, (added, (low, high)) in metrics.added_percent().items():
        figures = f"{added:.1f}% more CPU time (the middle half of rounds: {low:.1f} to {high:.1f})"
        if name == "traces":
            print(f"        a burst with every run's trace sent: {figures}", flush=True)
        else:
            verdict(f"a burst with {name}", figures, "5%", added < 5)


def noisy_neighbours():
    def on(store, new_store):
        for name, (load, most) in neighbours.LOADS.items():
            late, memory, harmed = neighbours.beside(load, new_store())
            figures = f"{late:.2f} s late at worst, {memory:.0f} MiB, {harmed} runs failed or repeated"
            verdict(f"{store}, {name}", figures, f"2 s, {most} MiB, 0", late < 2 and memory < most and not harmed)

    on("SQLite", lambda: None)
    with firestore_emulator():
        burst(sys.executable, "tickwork", 1000, new_project())  # A cold emulator is late by itself.
        on("emulator", new_project)


def on_calendars():
    for name, fields in calendars.TIMINGS.items():
        taken = calendars.next_time(fields)
        verdict(f"the next time of {name}", f"{taken:.2f} ms", "1", taken < 1)
    rate = calendars.edit(100_000)
    verdict("a calendar's edit over 100,000 schedules", f"{rate:,.0f} a second", "500", rate >= 500)


def applied():
    for what, result, most in zip(("new", "unchanged"), applying.measure(applying.COUNT), (30, 3), strict=True):
        figures = f"{result.seconds:.1f} s, with {result.command_cpu:.1f} s of the command's CPU time"
        verdict(f"apply of {applying.COUNT:,} {what} schedules", figures, most, result.seconds <= most)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each cold start would compile all that it imports.
    parts = {
        "embedded": embedded,
        "postgres": on_postgres,
        "emulator": on_the_emulator,
        "cold": from_cold,
        "steady": steadily,
        "counts": counted,
        "queues": queued,
        "replicas": replicated,
        "metrics": measured,
        "neighbours": noisy_neighbours,
        "calendars": on_calendars,
        "apply": applied,
    }
    print(f"Python {platform.python_version()} on {os.cpu_count()} cores. Times are medians of {ROUNDS}, and ranges.")
    for part in sys.argv[1:] or parts:
        try:
            parts[part]()
        except EmulatorMissing as missing:
            print(f"Left out the emulator's figures: {missing}")
            missed.append("the emulator's figures, which were not measured")
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
