import runpy
import shutil
import threading
import time
from pathlib import Path

import pytest

from tests.cli.apply.loading import load_manifest
from tests.support.world import at
from tickwork.model.text.jsontext import dumps, loads

FOLDER = Path(__file__).parents[2] / "examples" / "pull-requests"
TRACKER = runpy.run_path(str(FOLDER / "tracker.py"))
HOUR = 3600

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed")


@pytest.fixture
def tracker(world):
    with TRACKER["Tracker"](0, lambda: world.now.timestamp()) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def apply(world, tracker, file):
    for section, bodies in load_manifest(FOLDER / file)._asdict().items():
        for name, body in bodies.items():
            moved = dumps(body).replace(f"127.0.0.1:{TRACKER['PORT']}", f"127.0.0.1:{tracker.server_port}")
            world.put(f"/v1/{section}/{name}", loads(moved))


def fetch(world, schedule_id):
    """The numbers that the next run lists."""
    world.advance("10s")
    run = world.execution(world.view(schedule_id)["last_execution_id"])
    assert run["status"] == "COMPLETED", run["error"]
    return [pull["number"] for pull in run["objects"]["Changes"]]


def test_the_first_fetch_with_no_since_covers_the_last_day(world, tracker):
    # The script asks the real clock for that day.
    tracker.change(1, at=time.time() - 30 * HOUR)
    tracker.change(2, at=time.time() - 18 * HOUR)
    apply(world, tracker, "since.yaml")
    assert fetch(world, "sync-pulls") == [2]


def test_each_pull_request_changed_since_the_last_run_is_reviewed_and_merged_once(world, tracker):
    apply(world, tracker, "since.yaml")
    assert fetch(world, "sync-pulls") == []
    tracker.change(1)
    tracker.change(2)
    assert fetch(world, "sync-pulls") == [1, 2]
    tracker.change(2)
    tracker.change(3)
    assert fetch(world, "sync-pulls") == [2, 3]
    assert tracker.actions == []

    for waiting in world.executions(waiting="review"):
        world.review(waiting["execution_id"])
    world.tick()
    assert fetch(world, "sync-pulls") == [1, 2, 3]
    assert fetch(world, "sync-pulls") == []
    assert sorted(tracker.actions) == [("merge", 1), ("merge", 2), ("merge", 3)]
    assert [run["status"] for run in world.executions(workflow="triage")] == ["COMPLETED"] * 3


def test_the_cursor_keeps_the_newest_change_and_each_pull_request_is_labelled_once(world, tracker):
    apply(world, tracker, "cursor.yaml")
    assert fetch(world, "label-pulls") == []
    assert world.get("/v1/workflows/label-pulls/memory") == {"cursor": None}
    tracker.change(1)
    tracker.change(2, at=tracker.clock() - HOUR)
    assert fetch(world, "label-pulls") == [1, 2]
    assert world.get("/v1/workflows/label-pulls/memory") == {"cursor": {"updated_at": at("12:00:10")}}

    tracker.change(3)
    assert fetch(world, "label-pulls") == [1, 2, 3]
    assert fetch(world, "label-pulls") == [1, 2, 3]
    assert fetch(world, "label-pulls") == [3]
    assert sorted(tracker.actions) == [("label", 1), ("label", 2), ("label", 3)]
