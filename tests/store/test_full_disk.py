"""SQLite on a real disk that fills: a small tmpfs, in a mount namespace of the test's own."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.receiver import Receiver
from tests.support.world import World, at

MOUNTING = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=64m disk "$0" && exec "$@"']


@pytest.mark.parametrize("story", ["filled_by_runs", "filled_by_others", "full_at_the_start"])
def test_status_says_that_writes_fail_and_purging_frees_room(tmp_path, story):
    if subprocess.run(["env", *MOUNTING, tmp_path, "true"], capture_output=True).returncode:
        pytest.skip("unshare cannot mount a small disk here")
    command = [*MOUNTING, tmp_path, sys.executable, "-m", "tests.store.test_full_disk", story, tmp_path]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], timeout=120).returncode == 0


def add_runs(world, most):
    """Returns whether there was room for all."""
    for _ in range(most):
        start = {"workflow": "job", "input": "x" * 250_000}
        calls = {"executions": start, "tick": None}
        if not all(world.http.post(f"{world.url}/v1/{path}", json=body).ok for path, body in calls.items()):
            return False
    return True


def fill_up(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(os.urandom(4096))


def assert_writes_fail(world):
    # The last scraps of room can take a few small writes.
    answer = next(each for _ in range(2000) if not (each := world.http.get(f"{world.url}/v1/status")).ok)
    assert "disk is full" in answer.json()["problems"]["writes"]


def assert_recovers(world):
    world.jump(to=at("12:00", "2027-03-01"))
    for _ in range(3):
        world.tick()
        world.jump("1m")
    assert at("12:02", "2027-03-01") in world.delivered()
    assert "writes" not in world.http.get(f"{world.url}/v1/status").json().get("problems", {})
    assert add_runs(world, 10)


def opened(disk, receiver):
    # Short leases, since a runner keeps trying to record a result for as long as its lease lasts.
    return World(f"sqlite:{disk}/tickwork.db", receiver, env={"TICKWORK_CLAIM_TTL": "1s"})


def prepare(world):
    world.workflow("job", timeout="2s")
    world.schedule(overlap="allow")
    assert add_runs(world, 40)


def filled_by_runs(disk, receiver):
    with opened(disk, receiver) as world:
        prepare(world)
        assert not add_runs(world, 500)
        assert_writes_fail(world)
        assert_recovers(world)


def filled_by_others(disk, receiver):
    with opened(disk, receiver) as world:
        prepare(world)
        fill_up(disk)
        assert not add_runs(world, 500)
        assert_writes_fail(world)
        assert_recovers(world)


def full_at_the_start(disk, receiver):
    with opened(disk, receiver) as world:
        prepare(world)
    fill_up(disk)
    with opened(disk, receiver) as world:
        assert_recovers(world)


if __name__ == "__main__":
    with Receiver() as running:
        globals()[sys.argv[1]](Path(sys.argv[2]), running)
