"""Tickwork as `tickwork serve` runs it, JSON logs included. Its clock is shifted, to spare a wait for the minute."""

import argparse
import asyncio
import dataclasses
import json
import math
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import uvloop

from benchmarks.contenders.past import new_schedule, schedule_with_a_past
from benchmarks.timings import DUE, STEADY_INTERVAL, timings
from tickwork.dispatch import open_engine
from tickwork.engine.context import wall_clock
from tickwork.engine.logs import log_to_stdout
from tickwork.model.config.settings import Settings
from tickwork.records.encoding import decode, encode
from tickwork.records.paging import Scan, pages
from tickwork.resources.queues.operations import put_queue
from tickwork.resources.schedules.operations import put_schedule
from tickwork.resources.workflows.operations import put_workflow
from tickwork.store.port import Expect, Write
from tickwork.store.queries import EXECUTIONS_BY
from tickwork.timing import MINUTE, format_time
from tickwork.web.server import listen, serve


def timing_of(number, steady):
    if steady:
        return {
            "interval": f"{STEADY_INTERVAL}s",
            "start_at": format_time(DUE + number * STEADY_INTERVAL * 1000 // steady),
        }
    zone, minute, hours, weekdays = timings(DUE // 1000)[number % 50]
    return {"cron": f"{minute} {hours} * * {weekdays}", "timezone": zone}


async def prepare(engine, count, receiver, queue, steady, no_past):
    engine = dataclasses.replace(engine, now=lambda: DUE - 2 * MINUTE)
    if queue:
        await put_queue(engine, "target", queue)
    await put_workflow(engine, "job", {"url": f"{receiver}/job", "queue": queue and "target"})
    await put_workflow(engine, "warm", {"url": f"{receiver}/warm"})
    # It fires as the server starts, so that imports are done, as they are for the other contenders.
    await put_schedule(engine, "warm", {"workflow": "warm", "cron": "59 11 4 * *"})
    build = new_schedule if no_past else schedule_with_a_past
    for first in range(0, count, 250):
        records = []
        for n in range(first, min(first + 250, count)):
            spec = {"workflow": "job", "description": f"Job {n}", "input": {"n": n}, **timing_of(n, steady and count)}
            records.append(encode(build(f"s{n}", spec, engine.now()), engine.settings.retention))
        outcomes = await engine.store.write([[Write(each.key, each, Expect.ABSENT) for each in records]])
        assert isinstance(outcomes[0], list), "the schedules were not saved"
    await engine.aclose()


async def runs_of(engine):
    return [decode(each) async for page in pages(engine, Scan(EXECUTIONS_BY["workflow"], "job"), 1000) for each in page]


async def await_endings(engine, count):
    while [run.status for run in await runs_of(engine)] != ["COMPLETED"] * count:
        await asyncio.sleep(2)
    await engine.aclose()


async def audit(engine, count):
    """Every run must end on record as completed at its first attempt, or a delivery could yet repeat."""
    for _ in range(100):
        runs = await runs_of(engine)
        if [(run.status, run.steps and run.steps[0].tries) for run in runs] == [("COMPLETED", 1)] * count:
            return await engine.aclose()
        await asyncio.sleep(0.2)
    sys.exit("Some runs are not on record as completed at their first attempt")


def shifted_clock(due):
    return lambda: wall_clock() + DUE - due * 1000


def watched(store, folder):
    """Notes each call for `write_calls`. Writes count whether or not their conditions then fail."""
    real_write = store.write

    @cache
    def file_of(process_id):
        """Opened at the first write, since a server may fork before that."""
        return Path(folder, f"writes-{process_id}").open("w", buffering=1)

    async def write(groups):
        outcomes = await real_write(groups)
        landed = (
            each.record
            for group, outcome in zip(groups, outcomes, strict=True)
            if isinstance(outcome, list)
            for each in group
        )
        ended = [
            int(each.fields["schedule_id"][1:])
            for each in landed
            if each and each.expires_at and each.fields.get("workflow") == "job"
        ]
        print(json.dumps([time.time(), sum(map(len, groups)), ended]), file=file_of(os.getpid()))
        return outcomes

    store.write = write
    return store


def main(folder, count, receiver, store, queue, steady, no_past, stage, due):
    store = f"sqlite:{folder}/tickwork.db" if store == "sqlite" else store
    engine = open_engine(Settings(store=store, api_token="benchmark", allow_private_targets=True))
    engine = dataclasses.replace(engine, clock_check=None)
    if stage == "prepare":
        return uvloop.run(prepare(engine, count, receiver, queue, steady, no_past))
    if stage == "audit":
        return uvloop.run(audit(engine, count))
    if stage == "await":
        return uvloop.run(await_endings(engine, count))
    engine = dataclasses.replace(engine, store=watched(engine.store, folder))
    if stage != "replica":
        # In a process of its own, so that the one that is measured starts with no schedule parsed or cached.
        subprocess.run([sys.executable, *sys.orig_argv[1:], "--stage=prepare"], check=True)
        due = math.ceil(time.time()) + 3
        print(due, flush=True)
    sys.stdout = Path(folder, f"log-{os.getpid()}").open("w")  # noqa: SIM115 - for the life of the process
    log_to_stdout()
    shifted = dataclasses.replace(engine, now=shifted_clock(due))
    return uvloop.run(serve(shifted, listen("127.0.0.1", 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name, kind in {"folder": str, "count": int, "receiver": str, "store": str, "--queue": json.loads}.items():
        parser.add_argument(name, type=kind)
    parser.add_argument("--steady", action="store_true")
    parser.add_argument("--no-past", action="store_true")
    parser.add_argument("--stage")
    parser.add_argument("--due", type=int)
    main(**vars(parser.parse_args()))
