"""Runs many histories: `python -m tests.simulation.soak`. A seed that fails replays with `--first SEED --count 1`."""

import argparse
import os
import secrets
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

from tests.simulation.history import run_history
from tests.simulation.parts import parts_of
from tests.support.pgbouncer import PgBouncerMissing, pgbouncer
from tickwork.store import describe_store
from tickwork.testing.emulator import EmulatorMissing, firestore_emulator
from tickwork.testing.postgres import PostgresMissing, postgres_cluster
from tickwork.web.tuning import starting_up


def start_worker():
    """With the server's tuning, a history takes a tenth less time."""
    with starting_up():
        pass


def one(seed, store_url):
    try:
        history = run_history(seed, store_url)
    except Exception as broken:
        return f"seed {seed} on {describe_store(store_url or 'SQLite')}: {broken!r}", Counter()
    tally = Counter({fault or "sound calls": count for fault, count in history.faults.items()})
    tally["executions"] = len(history.witness.executions)
    tally["calls through a queue"] = len(history.witness.queue.calls)
    tally["callbacks"] = len(history.witness.steps.called_back)
    tally["attempts of jobs"] = len(history.witness.jobs.attempts)
    tally["batches of reports"] = history.witness.jobs.seen["batches"]
    tally["durable steps saved"] = history.witness.durable.seen["step returned"]
    tally["waits for events"] = history.witness.durable.seen["event returned"]
    tally["runs in groups"] = sum(each.group is not None for each in history.witness.executions.values())
    tally["debounced inputs replaced"] = history.witness.debounce.seen["replaced"]
    tally["runs woken by a dependency"] = history.witness.dependencies.seen["woken"]
    tally.update(f"histories with {part}" for part in parts_of(seed))
    tally["deliveries that waited"] = history.witness.held.seen.total()
    tally["history entries"] = history.witness.entries.seen.total()
    tally["skipped times"] = sum(each.skipped for each in history.witness.schedules.values())
    return None, tally


def stores_for(seeds, options, stack):
    """The address of each seed's store, for those that do not run on SQLite. A seed always gets the same kind."""
    stores = {}
    if on_emulator := [seed for seed in seeds if options.emulator_every and seed % options.emulator_every == 0]:
        stack.enter_context(firestore_emulator())
        stores |= {seed: f"firestore://soak-{secrets.token_hex(8)}" for seed in on_emulator}
    every = options.postgres_every
    if on_postgres := [seed for seed in seeds if every and seed % every == every - 1 and seed not in stores]:
        cluster = stack.enter_context(postgres_cluster())
        pooled = stack.enter_context(pgbouncer(cluster))
        for seed in on_postgres:
            url = cluster.new_store()
            stores[seed] = pooled(url) if seed // every % 2 else url
    return stores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument(
        "--emulator-every", type=int, default=250, help="each nth seed runs on the emulator; 0 for none"
    )
    parser.add_argument(
        "--postgres-every", type=int, default=125, help="likewise on PostgreSQL, half of them through PgBouncer"
    )
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    began, total, failures = time.monotonic(), Counter(), 0
    with ExitStack() as stack:
        stores = stores_for(seeds, options, stack)
        pool = stack.enter_context(ProcessPoolExecutor(os.cpu_count(), get_context("spawn"), start_worker))
        for done, (failure, tally) in enumerate(pool.map(one, seeds, map(stores.get, seeds), chunksize=10), 1):
            total += tally
            failures += bool(failure)
            if failure or done % 1000 == 0:
                print(failure or f"{done:,} histories", flush=True)
    print(", ".join(f"{count:,} {name}" for name, count in total.most_common()))
    seconds = time.monotonic() - began
    kinds = Counter(url.partition(":")[0] for url in stores.values())
    where = f"{kinds['firestore']} on the emulator and {kinds['postgresql']} on PostgreSQL"
    print(f"{len(seeds):,} histories, {where}, in {seconds:.0f} s: {failures} broke a promise")
    return bool(failures)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except EmulatorMissing as missing:
        sys.exit(f"{missing}\nOr leave it out: make soak ARGS='--emulator-every 0'")
    except (PostgresMissing, PgBouncerMissing) as missing:
        sys.exit(f"{missing}\nOr leave it out: make soak ARGS='--postgres-every 0'")
