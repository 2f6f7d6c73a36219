"""No route ignores a part of a request: one that did would do the real thing for a misplaced `dry_run`."""

import pytest

from tests.keys.test_every_route import ROUTES, make
from tickwork.routing import pools

WITHOUT_A_ROLE = {
    "GET /v1/health": None,
    "GET /v1/session": None,
    "POST /v1/session": {"token": "any"},
    "DELETE /v1/session": None,
    "POST /callbacks/{}/{}": {"status": "completed"},
}
CONDITIONAL = {
    f"{method} /v1/{things}/{{}}"
    for method in ("PUT", "PATCH", "DELETE")
    for things in ("workflows", "schedules", "queues", "calendars")
} | {"POST /v1/history/{}/rollback"}


@pytest.fixture
def every_request(world):
    """A good request for each route, as (route, method, path, query, body). test_every_route keeps the list whole."""
    world.workflow("pay-job", review="Go?")
    routes = {route: (kind, body) for route, (_, kind, body) in ROUTES.items()}
    routes |= {route: (None, body) for route, body in WITHOUT_A_ROLE.items()}
    names = {
        kind: make(world, kind, f"pay-{place}") for place, kind in enumerate({each[0] for each in routes.values()})
    }
    return [
        (
            route,
            route.split()[0],
            route.split()[1].format(names[kind], "item"),
            {"from": "2027-01-01", "to": "2027-01-31"} if route.endswith("/days") else {},
            {field: names[kind] if value == "NAME" else value for field, value in (body or {}).items()},
        )
        for route, (kind, body) in routes.items()
    ]


@pytest.mark.parametrize("place", ["body", "query", "If-Match", "If-None-Match"])
def test_every_route_refuses_what_it_does_not_support_and_changes_nothing(world, every_request, place):
    field = "rehearse" if place in ("body", "query") else place
    writes, ignoring = world.store.writes, []
    for route, method, path, query, body in every_request:
        if field == place and (method == "GET" or route in CONDITIONAL):
            continue
        sent = {"json": body, "params": query, "headers": {}}
        sent[{"body": "json", "query": "params"}.get(place, "headers")] |= {field: "true"}
        answer = world.http.request(method, world.url + path, **sent)
        if answer.status_code != 400 or answer.json()["error"].get("field") != field:
            ignoring.append(route)
    assert (ignoring, world.store.writes) == ([], writes)


def test_a_retry_with_a_dry_run_in_its_body_is_refused_and_retries_nothing(api):
    api.post(f"/v1/executions/{api.start(execution_id='e')}/cancel")
    assert api.post("/v1/executions/e/retry", {"dry_run": True}, 400)["error"]["field"] == "dry_run"
    assert api.execution("e")["retried_by"] is None
    api.post("/v1/executions/e/retry", {}, 201)


def test_a_tick_refuses_a_misspelt_parameter_and_a_body_that_is_not_json(api):
    assert 'did you mean "stay"' in api.post("/v1/tick?stya=55s", status=400)["error"]["message"]
    assert api.http.post(f"{api.url}/v1/tick", data="x" * 100_000).status_code == 400
    api.post("/v1/tick?stay=0s", {})


def test_a_parameter_that_takes_one_value_is_refused_when_given_two(api):
    error = api.put("/v1/queues/q?dry_run=true&dry_run=false", {}, 400)["error"]
    assert error["message"] == "dry_run: got 2 values; expected one"
    api.get("/v1/queues/q", 404)
    api.get("/v1/executions?status=failed&status=running")


def test_a_webhook_takes_whatever_its_sender_sends_and_the_page_opens_from_any_link(api):
    api.schedule()
    secret = api.post("/v1/schedules/s/hook")["secret"]
    api.post(
        "/hooks/s?source=shop", {"dry_run": True}, 202, headers={"Authorization": f"Bearer {secret}", "If-Match": "*"}
    )
    assert api.http.get(f"{api.url}/?utm_source=chat").ok


def test_every_list_waits_for_one_of_the_few_turns_and_nothing_else_does(world, every_request, monkeypatch):
    is_list = {}
    for route, method, path, query, body in every_request:
        if method == "GET" or "/bulk/" in route:
            answer = world.http.request(method, world.url + path, params=query, json=body)
            is_list[route] = "next_page_token" in answer.text or route == "GET /v1/attention"

    def all_turns_taken(_):
        raise pools.busy()

    monkeypatch.setattr(pools.Pools, "listing", all_turns_taken)
    waits = {
        route: world.http.request(method, world.url + path, params=query, json=body).status_code == 503
        for route, method, path, query, body in every_request
        if route in is_list
    }
    assert waits == is_list
    assert waits["GET /v1/queues"]
