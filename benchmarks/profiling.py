"""`make profile`: where a burst's time goes. It takes "sqlite", "postgres" or "emulator"."""

import secrets
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.burst import contest
from tickwork.testing.emulator import firestore_emulator
from tickwork.testing.postgres import postgres_cluster

COUNT = 4000
# A sample counts for the innermost frame that belongs to one of these.
PARTS = {
    "The store's adapter and its driver": ("tickwork/store/",),
    "Calls to the target": ("tickwork/steps/", "aiohttp/"),
    "Encoding and decoding records": ("records/encoding", "records/formats", "tickwork/model/"),
    "Next times": ("tickwork/timing/",),
    "The rules": ("tickwork/rules/",),
    "Logs and metrics": ("engine/logs", "tickwork/telemetry/", "records/changes/measuring"),
    "The engine: batching changes, the tick, the runner": ("tickwork/",),
}


def part_of(stack):
    found = (name for frame in stack[::-1] for name, paths in PARTS.items() if any(path in frame for path in paths))
    return next(found, "The event loop and the rest")


def samples(store):
    with contest(sys.executable, "tickwork", COUNT, store) as (process, due, _, folder):
        time.sleep(max(due - time.time() - 0.5, 0))
        options = ["--gil", "--nonblocking", "--rate=300", "--duration=10", "--format=raw", "--full-filenames"]
        spy = [Path(sys.executable).with_name("py-spy"), "record", *options, f"--pid={process.pid}"]
        subprocess.run([*spy, "--output", folder / "samples"], check=True, capture_output=True)
        for line in (folder / "samples").read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            yield stack.split(";"), int(count)


def main(kind="sqlite"):
    parts, lines = Counter(), Counter()
    with ExitStack() as stack:
        cluster = stack.enter_context(postgres_cluster(durable=True)) if kind == "postgres" else None
        if kind == "emulator":
            stack.enter_context(firestore_emulator())
        for _ in range(3):
            project = f"firestore://bench-{secrets.token_hex(8)}"
            for frames, count in samples(cluster.new_store() if cluster else project if kind == "emulator" else kind):
                parts[part_of(frames)] += count
                lines[frames[-1]] += count
    for counts in (parts, lines):
        print(*(f"{count / counts.total():6.1%}  {name}" for name, count in counts.most_common(25)), "", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
