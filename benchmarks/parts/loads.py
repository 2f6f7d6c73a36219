"""Tickwork under other loads than a plain burst."""

import sys
import tempfile
from statistics import median

from benchmarks import fan_outs, queue_loads, replicas
from benchmarks.burst import burst
from benchmarks.measures import counts, neighbours
from benchmarks.measures.steady import steady
from benchmarks.parts.stores import new_project, warm_emulator
from benchmarks.parts.verdicts import ROUNDS, no_worse, spread, verdict
from tickwork.testing.postgres import postgres_cluster


def steadily():
    with postgres_cluster(durable=True) as cluster:
        for name, store, earlier in (("SQLite", "sqlite", 17), ("PostgreSQL", cluster.new_store(), 36)):
            late, (early, final), lost, doubled = steady(sys.executable, store)
            figures = f"99% under {late:.3f} s late; {early:.0f} MB, then {final:.0f}; {lost} lost, {doubled} doubled"
            is_met = late < 0.25 and final < 1.1 * early and not (lost or doubled)
            verdict(f"{name}, 200 a second for five minutes", figures, "0.25 s, a tenth more memory", is_met)
            no_worse(f"{name}, that lateness", 1000 * late, earlier, "ms")


def queued():
    def on(name, new_store):
        limits = '--queue={"concurrency": 10, "rate": "50/s"}'
        # A 429 costs its run a second attempt, which fails the burst's audit.
        runs = [burst(sys.executable, "tickwork", 500, new_store(), limits, target="strict") for _ in range(ROUNDS)]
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
    with warm_emulator():
        on("emulator", new_project)


def busy_queues():
    def on(name, new_store):
        rate = median(queue_loads.serial(new_store()) for _ in range(ROUNDS))
        verdict(f"{name}, a queue with a concurrency of 1", f"{rate:.0f} runs a second", 100, rate >= 100)
        load = queue_loads.spread(new_store())
        figures = f"{load['seconds']:.1f} s, and another schedule skipped {load['skips']} times"
        verdict(f"{name}, 5,000 runs in 1,000 queues", figures, "no skips", not load["skips"])
        load = queue_loads.callbacks(new_store())
        figures = f"{load['seconds']:.1f} s, {load['refused']} refused"
        verdict(f"{name}, 500 callbacks of one queue, 100 at once", figures, "none refused", not load["refused"])

    with tempfile.TemporaryDirectory(dir=".") as folder:
        on("SQLite", lambda: f"sqlite:{tempfile.mkdtemp(dir=folder)}/tickwork.db")
    with postgres_cluster(durable=True) as cluster:
        on("PostgreSQL", cluster.new_store)


def fanned_out():
    crowd = fan_outs.crowd()
    figures = f"{crowd.children_a_second:.0f} children a second; another schedule skipped {crowd.skipped} times"
    figures += f", and was {crowd.worst_lateness:.2f} s late at worst"
    verdict(
        "50 fan-outs of 5,000 items", figures, "400, no skips", crowd.children_a_second >= 400 and not crowd.skipped
    )
    growth = fan_outs.growth()
    verdict("a fan-out of 5,000 against one of 500", f"{growth:.1f} times the CPU time", 12, growth <= 12)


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
    with warm_emulator():
        on("emulator", new_project)


def with_workers():
    def on(name, new_store):
        rounds = [replicas.seconds_by_workers(new_store) for _ in range(ROUNDS)]
        for workers in rounds[0]:
            times = spread([each[workers] for each in rounds])
            print(f"        {name}, {replicas.COUNT:,} schedules with --workers={workers}: {times}", flush=True)

    on("SQLite", lambda: "sqlite")
    with postgres_cluster(durable=True) as cluster:
        on("PostgreSQL", cluster.new_store)


def noisy_neighbours():
    def on(store, new_store):
        for name, (load, most) in neighbours.LOADS.items():
            late, memory, harmed = neighbours.beside(load, new_store())
            figures = f"{late:.2f} s late at worst, {memory:.0f} MiB, {harmed} runs failed or repeated"
            verdict(f"{store}, {name}", figures, f"2 s, {most} MiB, 0", late < 2 and memory < most and not harmed)

    on("SQLite", lambda: None)
    with warm_emulator():
        on("emulator", new_project)
