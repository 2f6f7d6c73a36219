"""DBOS on SQLite with WAL or on PostgreSQL, with short polls and no telemetry. It too keeps a record of each run."""

import math
import sqlite3
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import urllib3
from dbos import DBOS

from benchmarks.timings import timings

pool = urllib3.PoolManager(maxsize=32)


@DBOS.workflow()
def post(scheduled_at: datetime, context: tuple[str, int]) -> None:
    """In the workflow itself: as a step it would cost DBOS one more write."""
    pool.request("POST", context[0], json={"n": context[1]})


def watched(database):
    """When each result was written. On SQLite, DBOS's own times are in whole seconds."""
    real_write, times = database.update_workflow_outcome, []

    def write(*args, **kwargs):
        has_landed = real_write(*args, **kwargs)
        times.append(time.time())
        return has_landed

    database.update_workflow_outcome = write
    return times


def main(folder, count, receiver, store=None):
    with closing(sqlite3.connect(f"{folder}/dbos.db")) as db:
        db.execute("PRAGMA journal_mode = WAL")
    config = {
        "name": "benchmark",
        "system_database_url": store or f"sqlite:///{folder}/dbos.db",
        "enable_otlp": False,
        "auto_upgrade": False,
        "log_level": "ERROR",
        "scheduler_polling_interval_sec": 1,
    }
    dbos = DBOS(config=config)
    DBOS.launch()
    DBOS.register_queue("jobs", polling_interval_sec=0.05)
    post(datetime.now(UTC), (f"{receiver}/warm", 0))
    written = watched(dbos._sys_db)
    due = math.ceil(time.time() + 4 + int(count) / 300)
    schedules = []
    for number in range(int(count)):
        zone, minute, hours, weekdays = timings(due)[number % 50]
        when = {"schedule": f"{due % 60} {minute} {hours} * * {weekdays}", "cron_timezone": zone}
        what = {"workflow_fn": post, "context": (f"{receiver}/job", number), "queue_name": "jobs"}
        schedules.append({"schedule_name": f"s{number}", **when, **what})
    DBOS.apply_schedules(schedules)
    print(due, flush=True)
    sys.stdin.readline()
    while len(written) < int(count):
        time.sleep(0.5)
    assert len(DBOS.list_workflows(status="SUCCESS", queue_name="jobs")) >= int(count)
    print(max(written), flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
