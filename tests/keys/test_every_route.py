"""Every route, with every role, inside and outside a key's prefixes. The table is written apart from the server's."""

import itertools
import re

import pytest
from starlette.responses import PlainTextResponse

from tests.keys.callers import YEARLY, Holder, key
from tests.support.world import at
from tickwork.routing.declared import GuardedRoute

ROLES = ["read", "operate", "write", "admin"]
SCHEDULE = {"workflow": "pay-job", "cron": YEARLY}
NOBODY = {"filter": {"workflow": "unused"}}

OPEN = {
    "GET /v1/health",
    "GET /v1/session",
    "POST /v1/session",
    "DELETE /v1/session",
    "POST /hooks/{}",
    "POST /callbacks/{}/{}",
    "POST /reports/{}/{}",
    "POST /reports/batch",
    "GET /reports/{}/{}",
}
# The least role, what the request names, and its body. "NAME" in a body stands for that name.
ROUTES = {
    "GET /metrics": ("read", "everything", None),
    "POST /v1/tick": ("admin", "tick", None),
    "GET /v1/keys": ("admin", None, None),
    "POST /v1/keys": ("admin", "new", {"name": "NAME", "role": "read"}),
    "DELETE /v1/keys/{}": ("admin", "key", None),
    "GET /v1/status": ("read", None, None),
    "GET /v1/attention": ("read", None, None),
    "POST /v1/preview": ("read", None, {"cron": YEARLY}),
    "POST /v1/convert": ("read", None, {"yaml": "a: 1"}),
    "GET /v1/history": ("read", None, None),
    "POST /v1/history/{}/rollback": ("write", "entry", None),
    "POST /v1/definitions": ("write", None, {"queues": {"pay-batch": {}}}),
    "GET /v1/workflows": ("read", None, None),
    "PUT /v1/workflows/{}": ("write", "new", {"review": "Go?"}),
    "GET /v1/workflows/{}": ("read", "workflow", None),
    "DELETE /v1/workflows/{}": ("write", "workflow", None),
    "GET /v1/workflows/{}/memory": ("read", "workflow", None),
    "PUT /v1/workflows/{}/memory": ("write", "workflow", {"cursor": 1}),
    "DELETE /v1/workflows/{}/memory": ("write", "workflow", None),
    "GET /v1/workflows/{}/items": ("read", "workflow", None),
    "DELETE /v1/workflows/{}/items/{}": ("write", "workflow", None),
    "GET /v1/queues": ("read", None, None),
    "PUT /v1/queues/{}": ("write", "new", {"concurrency": 1}),
    "GET /v1/queues/{}": ("read", "queue", None),
    "DELETE /v1/queues/{}": ("write", "queue", None),
    "GET /v1/queues/{}/executions": ("read", "queue", None),
    "POST /v1/queues/{}/pause": ("operate", "queue", None),
    "POST /v1/queues/{}/resume": ("operate", "queue", None),
    "GET /v1/holidays": ("read", None, None),
    "GET /v1/calendars": ("read", None, None),
    "PUT /v1/calendars/{}": ("write", "new", {"weekend": ["SUN"]}),
    "GET /v1/calendars/{}": ("read", "calendar", None),
    "GET /v1/calendars/{}/days": ("read", "calendar", None),
    "DELETE /v1/calendars/{}": ("write", "calendar", None),
    "GET /v1/schedules": ("read", None, None),
    "POST /v1/schedules": ("write", "new", {**SCHEDULE, "schedule_id": "NAME"}),
    "PUT /v1/schedules/{}": ("write", "new", SCHEDULE),
    "GET /v1/schedules/{}": ("read", "schedule", None),
    "PATCH /v1/schedules/{}": ("write", "schedule", {"description": "New"}),
    "DELETE /v1/schedules/{}": ("write", "schedule", None),
    "GET /v1/schedules/{}/timeline": ("read", "schedule", None),
    "GET /v1/schedules/{}/why": ("read", "schedule", None),
    "POST /v1/schedules/{}/pause": ("operate", "schedule", None),
    "POST /v1/schedules/{}/resume": ("operate", "schedule", None),
    "POST /v1/schedules/{}/trigger": ("operate", "schedule", None),
    "POST /v1/schedules/{}/backfill": ("operate", "schedule", {"from": at("10:00"), "to": at("11:00")}),
    "GET /v1/schedules/{}/deliveries": ("read", "schedule", None),
    "POST /v1/schedules/{}/hook": ("write", "schedule", None),
    "PATCH /v1/schedules/{}/hook": ("write", "hook", {"in_url": True}),
    "DELETE /v1/schedules/{}/hook": ("write", "hook", None),
    "GET /v1/schedules/{}/memory": ("read", "schedule", None),
    "PUT /v1/schedules/{}/memory": ("write", "schedule", {"cursor": 1}),
    "DELETE /v1/schedules/{}/memory": ("write", "schedule", None),
    "GET /v1/schedules/{}/items": ("read", "schedule", None),
    "DELETE /v1/schedules/{}/items/{}": ("write", "schedule", None),
    "GET /v1/executions": ("read", None, None),
    "POST /v1/executions": ("operate", "workflow", {"workflow": "NAME"}),
    "POST /v1/events": ("operate", "new", {"name": "NAME", "key": 7}),
    "GET /v1/executions/{}": ("read", "waiting run", None),
    "GET /v1/executions/{}/steps": ("read", "cancelled run", None),
    "GET /v1/executions/{}/logs": ("read", "cancelled run", None),
    "GET /v1/executions/{}/wait": ("read", "cancelled run", None),
    "POST /v1/executions/{}/cancel": ("operate", "waiting run", None),
    "POST /v1/executions/{}/review": ("operate", "waiting run", {"approve": True}),
    "POST /v1/executions/{}/retry": ("operate", "cancelled run", None),
    "POST /v1/bulk/executions/retry": ("operate", None, {"filter": {"created_before": at("11:00")}}),
    "POST /v1/executions/{}/dismiss": ("operate", "cancelled run", None),
    "POST /v1/executions/{}/release": ("operate", "cancelled run", None),
    "POST /v1/schedules/{}/dismiss": ("operate", "schedule", {"kind": "missed"}),
    "POST /v1/bulk/executions/dismiss": ("operate", None, NOBODY),
    "POST /v1/bulk/executions/cancel": ("operate", None, NOBODY),
    "POST /v1/bulk/schedules/pause": ("operate", None, NOBODY),
    "POST /v1/bulk/schedules/resume": ("operate", None, NOBODY),
}


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_READ_TOKEN": "only-reads"}


def make(world, kind, name):
    """Returns what a request calls it."""
    if kind == "workflow":
        world.workflow(name)
    elif kind in ("queue", "calendar"):
        world.put(f"/v1/{kind}s/{name}", {})
    elif kind == "key":
        key(world, name)
    elif kind in ("schedule", "hook"):
        world.schedule(name, **SCHEDULE)
        if kind == "hook":
            world.post(f"/v1/schedules/{name}/hook")
    elif kind == "entry":
        world.workflow(name)
        world.workflow(name, description="Edited")
        entries = world.get("/v1/history", kind="workflow", name=name)["entries"]
        return next(each["entry_id"] for each in entries if each["before"])
    elif kind in ("waiting run", "cancelled run"):
        world.run(f"{name.partition('-')[0]}-job", execution_id=name)
        if kind == "cancelled run":
            world.post(f"/v1/executions/{name}/cancel")
    return name


def ask(caller, route, name):
    method, path = route.split()
    body = ROUTES[route][2]
    body = body and {field: name if value == "NAME" else value for field, value in body.items()}
    query = "?from=2027-01-01&to=2027-01-31" if path.endswith("/days") else ""
    return caller.send(method, path.format(name, "item") + query, body)


def test_each_route_lets_in_the_roles_and_prefixes_that_it_should_and_no_others(world):
    paths = world.get("/openapi.json")["paths"]
    served = {f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}" for path in paths for method in paths[path]}
    assert served | {"GET /metrics"} == ROUTES.keys() | OPEN, "say in this file who may call a new route"

    for name in ("pay-job", "ship-job"):
        world.workflow(name, review="Go?")
    callers = [(key(world, role, role), role, None) for role in ROLES]
    callers += [(Holder(world, world.token), "admin", None), (Holder(world, "only-reads"), "read", None)]
    for role in ROLES[:3]:
        holder = key(world, f"pay-{role}", role, prefixes=["pay-", "tax-"])
        callers += [(holder, role, "inside"), (holder, role, "outside")]
    numbers = itertools.count(1000)

    for route, (least, kind, _) in ROUTES.items():
        for token in (None, "wrong"):
            assert ask(Holder(world, token), route, "pay-job").status_code == 401, route
        hidden = make(world, kind, f"ship-{next(numbers)}")
        for caller, role, place in callers:
            case = f"{route} as {role}, {place or 'with no prefixes'}"
            is_outside = place == "outside" and kind is not None
            if (
                ROLES.index(role) < ROLES.index(least)
                or (kind == "tick" and caller.token != world.token)
                or (kind == "everything" and place)
                or (kind == "new" and is_outside)
            ):
                writes = world.store.writes
                answer = ask(caller, route, hidden if is_outside else "pay-job")
                assert (answer.status_code, world.store.writes) == (403, writes), case
                assert answer.json()["error"]["code"] == "FORBIDDEN", case
            elif is_outside:
                writes, missing = world.store.writes, hidden[:-4] + "0000" if kind == "entry" else "pay-none"
                answer, usual = ask(caller, route, hidden), ask(callers[3][0], route, missing)
                assert (answer.status_code, world.store.writes) == (404, writes), case
                assert answer.text.replace(hidden, missing) == usual.text, case
                assert answer.headers.keys() == usual.headers.keys(), case
            else:
                answer = ask(caller, route, make(world, kind, f"pay-{next(numbers)}"))
                if route.endswith("/items/{}"):  # It holds none, and the answer is about the item.
                    assert answer.json()["error"]["code"] == "NOT_FOUND", case
                else:
                    assert answer.ok, f"{case}: {answer.text}"
                assert not place or "ship-" not in answer.text, case


def test_every_route_has_a_rule_but_the_pages_files_and_the_apis_description(world):
    unguarded = {route.path for route in world._app.routes if not isinstance(route, GuardedRoute)}
    assert unguarded == {"/page/{path:path}", "/openapi.json"}


def test_a_route_that_was_given_no_rule_still_needs_a_token(world):
    world._app.add_route("/v1/novelty", PlainTextResponse("done"))
    Holder(world, None).get("/v1/novelty", 401)
