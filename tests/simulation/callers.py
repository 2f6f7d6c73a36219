"""Requests beyond those of `users`: webhooks, later starts and bulk calls."""

import json
from dataclasses import dataclass

from tests.simulation.machine import true_time
from tests.simulation.users import LABEL, POLICIES, Intent
from tickwork.model.requests.checks import parse
from tickwork.resources.incidents import bulk
from tickwork.resources.incidents import request as incidents
from tickwork.resources.runs.starts import parse_start, start_one
from tickwork.resources.webhooks import intake
from tickwork.resources.webhooks.operations import create_hook, delete_hook
from tickwork.resources.webhooks.request import HookRequest
from tickwork.rules.webhooks.deliveries import Delivery
from tickwork.timing import format_time

SECRETS = ("the-first-secret-of-two", "the-other-secret-of-two")
_BULK = {
    "cancel": (bulk.cancel_all, incidents.BulkCancelRequest),
    "retry": (bulk.retry_all, incidents.BulkRetryRequest),
    "pause": (bulk.pause_all, incidents.BulkPauseRequest),
    "resume": (bulk.resume_all, incidents.BulkResumeRequest),
}


class Hooking(Intent):
    async def send(self, engine):
        if not self.body:
            return await delete_hook(engine, self.schedule_id)
        return await create_hook(engine, self.schedule_id, parse(HookRequest, self.body | {"rotate": True}))


class Delivering(Intent):
    async def send(self, engine):
        content = json.dumps({"event": self.body["event"]}).encode()

        async def unpack():
            return content

        delivery = Delivery({"idempotency-key": self.body["event"]}, content, self.body["secret"], "")
        return await intake.deliver(engine, self.schedule_id, delivery, unpack)


class Starting(Intent):
    async def send(self, engine):
        return await start_one(engine, parse_start(engine, self.body | {"run_at": format_time(self.until)}))


@dataclass
class InBulk(Intent):
    def is_about_schedule(self, schedule):
        return self.kind in ("pause", "resume") and schedule.spec.labels == LABEL

    def is_about_run(self, run_id, workflow):
        return workflow == self.body["filter"].get("workflow")

    async def send(self, engine):
        call, request = _BULK[self.kind]
        return await call(engine, parse(request, self.body))


def hooking(dice, name):
    return Hooking("hook", name, {"secret": dice.choice(SECRETS), "overlap": dice.choice(POLICIES)})


def of_a_webhook(dice, name):
    """Mostly a delivery. Few events, so that many are repeats; two secrets, so that many have the wrong one."""
    if dice.random() < 0.2:
        return dice.choice((hooking(dice, name), hooking(dice, name), Hooking("hook", name)))
    return Delivering("delivery", name, {"event": f"event-{dice.randrange(3)}", "secret": dice.choice(SECRETS)})


def through_a_pause(dice, name, secret):
    """A pause, some new deliveries, and mostly a resume. The last delivery races with the end of the pause."""
    now = true_time()
    yield Intent("pause", name, until=dice.choice((None, None, now + dice.randrange(2000, 40_000))))
    count = dice.randrange(2, 5)
    for number in range(count):
        if number == count - 1 and dice.random() < 0.75:
            yield Intent("resume", name, {"discard_deliveries": dice.random() < 0.25})
        yield Delivering("delivery", name, {"event": f"event-{now}-{number}", "secret": secret})


def later_start(execution_id, workflow, at):
    return Starting("start", "", {"execution_id": execution_id, "workflow": workflow}, until=at)


def of_a_later_start(dice):
    """Few ids, so that some are repeats with another time."""
    at = true_time() + dice.choice((-5000, 700, 15_000, 65_000, 200_000))
    return later_start(f"later-{dice.randrange(5)}", dice.choice(("poll", "item")), at)


def in_bulk(dice, executions):
    kind, body = dice.choice(("cancel", "cancel", "retry", "pause", "resume", "resume")), {}
    if kind in ("pause", "resume"):
        found = {"label": [f"{key}={value}" for key, value in LABEL.items()]}
    else:
        found = {"workflow": dice.choice(sorted({each.workflow for each in executions} - {"quick"}) or ["poll"])}
    if kind == "retry":
        now = true_time()
        found |= {"created_after": format_time(now - 90_000), "created_before": format_time(now - 2000)}
    until = dice.choice((None, true_time() + dice.randrange(2000, 90_000))) if kind == "pause" else None
    if kind == "resume" and true_time() % 4 == 0:
        body["discard_deliveries"] = True
    if until:
        body["until"] = format_time(until)
    return InBulk(kind, "", body | {"filter": found, "dry_run": dice.random() < 0.15}, until=until)
