"""The features that operate many schedules and tenants, through each interface, at a usual size and at ten times it."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import requests

from benchmarks.measures.interfaces import chromium, compare_sizes
from tests.support.processes import PATIENCE, eventually
from tickwork import wire

SENDERS = 8
YEARLY = "0 6 1 1 *"


def at_two_sizes():
    with chromium() as browser:
        for measure, size in SIZES.items():
            compare_sizes(measure, size, browser)


def outage(site, size):
    """Each schedule has a workflow of its own, and all call one host, which refuses connections."""
    client = site.client
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        shops = _names("shop", size)
        workflows = {name: {"url": f"http://{host}/{name}", "retry": {"attempts": 1}} for name in shops}
        _apply(site, workflows=workflows, schedules={name: {"workflow": name, "cron": YEARLY} for name in shops})
        _from_senders(client.trigger, shops)
        all_failed = partial(eventually, lambda: client.attention()["unresolved"] == size, "every run to fail")
        all_failed()
        figures = {
            "attention in an outage, API": site.api("GET", "/v1/attention"),
            "attention in an outage, CLI": site.cli("attention"),
            "attention in an outage, page": site.page("attention", shows=".failure"),
            "a dry run of retrying an outage, CLI": site.cli("run", "retry", "--host", host, "--dry-run"),
            "retrying an outage, CLI": site.cli("run", "retry", "--host", host, "--yes"),
        }
        all_failed()
        figures["attention after failed retries, client"] = site.timed(client.attention)
        dismiss = partial(client.dismiss_many, {"host": host, "unresolved": True})
        return figures | {"dismissing an outage, client": site.timed(dismiss, repeats=1)}


def definitions(site, size):
    """A schedule for each tenant is applied, edited, paused and resumed. That leaves a long history."""
    client, label = site.client, "team=billing"

    def apply(zone, *options):
        entry = {"workflow": "sync", "cron": YEARLY, "timezone": zone, "labels": {"team": "billing"}}
        schedules = {name: entry | {"input": {"tenant": name}} for name in _names("tenant", size)}
        return _apply(site, *options, workflows={"sync": {"url": site.target}}, schedules=schedules)

    figures = {
        "a dry run of new schedules, CLI": apply("UTC", "--dry-run"),
        "applying new schedules, CLI": apply("UTC"),
        "applying no change, CLI": apply("UTC"),
        "applying an edit of each schedule, CLI": apply("Europe/Paris"),
        "a dry run of pausing by label, CLI": site.cli("schedule", "pause", "--label", label, "--dry-run"),
        "pausing by label, CLI": site.cli("schedule", "pause", "--label", label),
        "attention with paused schedules, API": site.api("GET", "/v1/attention"),
        "attention with paused schedules, page": site.page("attention", shows="[data-key^=pause]"),
        "resuming by label, CLI": site.cli("schedule", "resume", "--label", label),
        "pausing by label, client": site.timed(lambda: client.pause_many({"label": [label]}), repeats=1),
        "resuming by label, client": site.timed(lambda: client.resume_many({"label": [label]}), repeats=1),
    }
    return figures | {
        "the newest history, API": site.api("GET", "/v1/history"),
        "one schedule's history, API": site.api("GET", "/v1/history?kind=schedule&name=tenant-0"),
        "the history of a rare kind, API": site.api("GET", "/v1/history?kind=workflow"),
        "all history, client": site.timed(lambda: list(client.list_history()), repeats=1),
        "all history with diffs, CLI": site.cli("history", "--diff", "--limit", "0"),
        "history, page": site.page("history", shows="li"),
        "pruning each schedule, CLI": _apply(site, "--prune", label, workflows={"sync": {"url": site.target}}),
    }


def webhooks(site, size):
    """Deliveries are held by a pause, sent again, and released. They then run one at a time."""
    client = site.client
    _apply(site, workflows={"pay": {"url": site.target}}, schedules={"pay": {"workflow": "pay", "cron": "@never"}})
    secret = client.create_hook("pay")["secret"]

    def deliver(event):
        headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": event}
        with requests.Session() as http:
            http.trust_env = False
            answer = http.post(f"{site.server.url}/hooks/pay", json={"id": event, "note": "x" * 2000}, headers=headers)
        assert answer.status_code == 202, answer.text

    def release():
        client.resume("pay")
        _wait_for_all(client, "pay")

    deliver_all = partial(_from_senders, deliver, _names("event", size))
    client.pause("pay")
    return {
        "deliveries to a paused webhook, API": site.timed(deliver_all, repeats=1),
        "redeliveries, API": site.timed(deliver_all, repeats=1),
        "the list of deliveries, client": site.timed(lambda: client.deliveries("pay")),
        "the list of deliveries, CLI": site.cli("schedule", "deliveries", "pay"),
        "a schedule with held deliveries, page": site.page("schedules/pay", shows="text=Deliveries"),
        "running the held deliveries, client": site.timed(release, repeats=1),
    }


def groups(site, size):
    """Each tenant has two runs in a paused queue, and a document that is edited twice."""
    client, tenants = site.client, _names("tenant", size)
    client.put_queue("crm", concurrency=10, per_group={"concurrency": 1})
    client.pause_queue("crm")
    client.put_workflow("sync", url=site.target, queue="crm", group_by="tenant")
    client.put_workflow("reindex", url=site.target)
    syncs = [{"workflow": "sync", "input": {"tenant": name}} for name in tenants * 2]
    edits = [{"workflow": "reindex", "debounce": "1h", "debounce_key": name} for name in tenants]
    edits_of_one = [{"workflow": "reindex", "debounce": "1h", "debounce_key": "one", "input": n} for n in range(size)]

    def start(starts):
        assert not [each for each in client.start_many(starts) if "error" in each]

    def edit_twice():
        # Two calls at both sizes, since two starts of a key share a write only if they fit in one request.
        start(edits)
        start(edits)

    def drain():
        client.resume_queue("crm")
        _wait_for_all(client, "sync")

    return {
        "starts in many groups, client": site.timed(partial(start, syncs), repeats=1),
        "a queue of many groups, API": site.api("GET", "/v1/queues/crm"),
        "a queue of many groups, CLI": site.cli("queue", "get", "crm"),
        "a queue of many groups, page": site.page("queues/crm", shows="text=Busiest groups"),
        "its waiting runs, client": site.timed(lambda: list(client.list_queue_executions("crm")), repeats=1),
        "one group's runs, client": site.timed(lambda: list(client.list_executions(group="tenant-0"))),
        "draining the queue, client": site.timed(drain, repeats=1),
        "debounced starts of many keys, client": site.timed(edit_twice, repeats=1),
        "debounced starts of one key, client": site.timed(partial(start, edits_of_one), repeats=1),
    }


def dependencies(site, size):
    """Each tenant's report waits for one load, which is late."""
    client, reports = site.client, _names("report", size)
    # Late enough that `apply` ends first, even on a slow machine.
    due = (datetime.now(UTC) + timedelta(seconds=5 + size / 100)).replace(microsecond=0)
    once = {"at": due.isoformat()}
    client.put_queue("loads", concurrency=1)
    client.pause_queue("loads")
    workflows = {"load": {"url": site.target, "queue": "loads"}, "report": {"url": site.target}}
    schedules = {name: {"workflow": "report", "depends_on": ["load"], **once} for name in reports}
    applying = _apply(site, workflows=workflows, schedules={"load": {"workflow": "load", **once}, **schedules})

    def waiting():
        return list(client.list_executions(waiting="dependency"))

    def wake():
        client.resume_queue("loads")
        _wait_for_all(client, "report")

    eventually(lambda: len(waiting()) == size, "every report to wait")
    return {
        "applying dependent schedules, CLI": applying,
        "the runs that wait for a load, client": site.timed(waiting),
        "why a report waits, CLI": site.cli("why", "report-0"),
        "the runs that wait for a load, page": site.page("runs", shows="text=report-"),
        "running the reports after the load, client": site.timed(wake, repeats=1),
    }


def inbox(site, size):
    client = site.client
    client.put_workflow("refund", review="Refund this order?", timeout="1d")
    client.start_many([{"workflow": "refund", "input": {"order": n}} for n in range(size)])

    def waiting():
        return [each["execution_id"] for each in client.list_executions(waiting="review")]

    eventually(lambda: len(waiting()) == size, "every review to wait")
    approve_all = partial(_from_senders, partial(client.review, approve=True), waiting())
    return {
        "waiting reviews, client": site.timed(waiting),
        "waiting reviews, CLI": site.cli("run", "list", "--waiting", "review", "--limit", "0"),
        "the Inbox, page": site.page("inbox", shows="form"),
        "approving each review, client": site.timed(approve_all, repeats=1),
    }


SIZES = {outage: 100, definitions: 200, webhooks: 100, groups: 100, dependencies: 50, inbox: 100}


def _names(prefix, count):
    return [f"{prefix}-{n}" for n in range(count)]


def _apply(site, *options, **sections):
    """Returns the seconds that `tickwork apply` took."""
    file = site.folder / "definitions.yaml"
    file.write_text(json.dumps(sections, indent=2))
    return site.cli("apply", str(file), *options)


def _from_senders(action, values):
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(action, values))


def _wait_for_all(client, workflow):
    while run := next(client.list_executions(workflow=workflow, status=list(wire.LIVE), limit=1), None):
        assert client.wait(run["execution_id"], PATIENCE)["status"] == "COMPLETED"
