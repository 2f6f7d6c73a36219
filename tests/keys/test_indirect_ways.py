"""Two teams, "pay" and "ship". Neither sees or touches the other's things by way of its own."""

import base64
import json

import pytest

from tests.keys.callers import YEARLY, ids, key, team
from tests.support.one_store import on_each_store
from tests.support.receiver import Answer
from tests.support.world import at

API = "https://api.example.com"


@pytest.fixture
def pay(world):
    for name in ("pay-job", "ship-job"):
        world.workflow(name)
    return team(world, "pay")


@pytest.fixture
def granted(world, pay):
    """The pay team, allowed to run "ship-job"."""
    return key(world, "granted", prefixes=["pay-"], grants=["workflow:ship-job"])


def hides_ship(*answers):
    return "ship" not in json.dumps(answers)


@pytest.mark.parametrize(
    ("path", "body", "grant"),
    [
        ("workflows", {"call": "ship-job"}, "workflow:ship-job"),
        ("workflows", {"review": "Go?", "notify": "ship-job"}, "workflow:ship-job"),
        ("workflows", {"url": API, "notify": "ship-job"}, "workflow:ship-job"),
        ("workflows", {"url": API, "queue": "ship-erp"}, "queue:ship-erp"),
        ("workflows", {"url": API + "/?key=${secret:SHIP}"}, "secret:SHIP"),
        ("workflows", {"url": "${secret:SHIP}"}, "secret:SHIP"),
        ("workflows", {"url": API, "headers": {"X-Key": "Key ${secret:SHIP}"}}, "secret:SHIP"),
        ("workflows", {"steps": [{"name": "a", "url": API}, {"name": "b", "call": "ship-job"}]}, "workflow:ship-job"),
        ("queues", {"notify": "ship-job"}, "workflow:ship-job"),
        ("schedules", {"workflow": "ship-job", "cron": YEARLY}, "workflow:ship-job"),
        ("schedules", {"workflow": "pay-job", "cron": YEARLY, "notify": "ship-job"}, "workflow:ship-job"),
        ("schedules", {"workflow": "pay-job", "cron": "0 8 * * *", "calendar": "ship-days"}, "calendar:ship-days"),
    ],
)
def test_naming_what_is_anothers_takes_a_grant_and_the_refusal_does_not_say_whether_it_exists(world, path, body, grant):
    pay, path = team(world, "pay"), f"/v1/{path}/pay-new"
    pay.workflow("pay-job")
    while_missing = pay.put(path, body, 403)
    world.workflow("ship-job")
    world.put("/v1/queues/ship-erp", {})
    world.put("/v1/calendars/ship-days", {})
    assert pay.put(path, body, 403) == pay.put(f"{path}?dry_run=true", body, 403) == while_missing
    assert grant in while_missing["error"]["message"]
    world.get(path, 404)
    key(world, "granted", prefixes=["pay-"], grants=[grant]).put(path, body, 201)


def test_a_granted_calendar_can_be_previewed_but_not_read(world, pay):
    timing = {"cron": "0 8 25 * *", "calendar": "ship-days", "roll": "previous"}
    while_missing = pay.post("/v1/preview", timing, 403)
    world.put("/v1/calendars/ship-days", {})
    assert pay.post("/v1/preview", timing, 403) == while_missing
    user = team(world, "tax", "calendar:ship-days")
    shown = user.post("/v1/preview", timing)
    assert shown["moved"]
    assert "closed" not in shown
    user.get("/v1/calendars/ship-days", 404)
    assert user.get("/v1/calendars")["calendars"] == []


def test_a_calendar_cannot_be_patched_in_and_its_refused_delete_does_not_name_anothers_schedule(world, pay):
    pay.put("/v1/calendars/pay-days", {})
    world.put("/v1/calendars/ship-days", {})
    pay.schedule("pay-s", workflow="pay-job")
    pay.patch("/v1/schedules/pay-s", {"calendar": "ship-days"}, 403)
    world.schedule("ship-s", workflow="ship-job", calendar="pay-days")
    assert hides_ship(pay.delete("/v1/calendars/pay-days", 409))


def test_scripts_and_each_of_their_secrets_take_a_grant_even_with_no_prefixes(world):
    script = {"script": "echo hi", "secrets": ["SHIP"]}
    for name, grants, needed in (("a", ["secret:SHIP"], "scripts"), ("b", ["scripts", "secret:SHI"], "secret:SHIP")):
        assert needed in key(world, name, grants=grants).put("/v1/workflows/w", script, 403)["error"]["message"]
    key(world, "c", grants=["scripts", "secret:SHIP"]).put("/v1/workflows/w", script, 201)


def test_an_identity_token_goes_only_to_a_granted_origin(world):
    pay = team(world, "pay", f"oidc:{API}", "secret:PART")
    for url in (
        "https://other.example.com/",
        f"{API}.example.org/",
        f"{API}:8443/",
        f"{API}@other.example.com/",
        API + "${secret:PART}",
        "${secret:PART}",
    ):
        assert pay.send("PUT", "/v1/workflows/pay-w", {"url": url, "oidc": True}).status_code in (400, 403), url
    refusal = pay.put("/v1/workflows/pay-w", {"url": "https://other.example.com/a", "oidc": True}, 403)
    assert "oidc:https://other.example.com" in refusal["error"]["message"]
    for url in (f"{API}/a?b=c", "https://API.example.com:443/a", API + "/${secret:PART}"):
        pay.workflow("pay-w", url=url, oidc=True)


def test_a_patch_or_a_rollback_cannot_bring_in_what_the_key_may_not_use(world, pay):
    pay.schedule("pay-s", workflow="pay-job")
    for field in ("workflow", "notify"):
        pay.patch("/v1/schedules/pay-s", {field: "ship-job"}, 403)
    world.workflow("pay-w", url=API + "/${secret:SHIP}")
    world.schedule("pay-t", workflow="ship-job")
    pay.patch("/v1/schedules/pay-t", {"input": {"to": "me"}}, 403)
    pay.workflow("pay-w")
    pay.delete("/v1/schedules/pay-t")
    undoable = [each["entry_id"] for each in pay.get("/v1/history")["entries"] if each["before"]]
    assert len(undoable) == 2
    for entry in undoable:
        assert "grant" in pay.post(f"/v1/history/{entry}/rollback", status=403)["error"]["message"]


def test_a_start_cannot_take_another_teams_id_or_future_occurrence_alone_or_in_a_batch(world, pay, granted):
    world.schedule("ship-s", workflow="ship-job")
    occurrence = {"schedule_id": "ship-s", "incarnation": "x", "scheduled_at": at("12:01")}
    refused = [
        ({"workflow": "pay-job", "execution_id": "ship-invoice-7"}, 403),
        ({"workflow": "pay-job", "execution_id": f"ship-s:{at('12:01')}"}, 400),
        ({"workflow": "pay-job", "schedule": occurrence}, 403),
        ({"workflow": "ship-job", "execution_id": "pay-1"}, 404),
    ]
    for caller in (pay, granted):
        errors = [caller.post("/v1/executions", start, status)["error"] for start, status in refused]
        starts = [*(start for start, _ in refused), {"workflow": "pay-job", "execution_id": "pay-2"}]
        results = caller.post("/v1/executions", {"executions": starts})["results"]
        assert [each.get("error") for each in results] == [*errors, None]
    key(world, "boss", "admin").post("/v1/executions", refused[2][0], 403)
    world.advance("1m")
    assert [(each["execution_id"], each["workflow"]) for each in world.executions()] == [
        ("pay-2", "pay-job"),
        (f"ship-s:{at('12:01')}", "ship-job"),
    ]


@on_each_store
def test_lists_the_summary_and_bulk_calls_hold_only_the_teams_own(world, pay):
    for name in ("pay", "ship"):
        world.replies(f"/{name}-job", 400)
        world.workflow(f"{name}-ask", review="Go?")
        world.put(f"/v1/queues/{name}-erp", {})
        world.post(f"/v1/queues/{name}-erp/pause")
        world.schedule(f"{name}-on", workflow=f"{name}-job", cron=YEARLY, labels={"env": "prod"})
        world.schedule(f"{name}-off", workflow=f"{name}-job", paused=True, labels={"env": "prod"})
        world.run(f"{name}-job", execution_id=f"{name}-failed")
        world.run(f"{name}-ask", execution_id=f"{name}-waits")
    for path in ("workflows", "queues", "schedules", "executions", "history", "attention"):
        answer = pay.get(f"/v1/{path}")
        assert hides_ship(answer), path
        assert "pay-" in json.dumps(answer), path
    for filters in ({"workflow": "ship-job"}, {"prefix": "ship"}):
        assert pay.every("/v1/schedules", "schedules", **filters) == []
    assert ids(pay.every("/v1/schedules", "schedules", prefix="p", limit=1), "schedule_id") == ["pay-off", "pay-on"]
    assert pay.executions(workflow="ship-job") == []
    assert hides_ship(pay.get("/v1/schedules/pay-of", 404), pay.post("/v1/executions", {"workflow": "hip-job"}, 404))

    failed = {"filter": {"status": "FAILED", "created_before": at("12:01")}}
    assert "queue:ship-erp" in str(pay.post("/v1/bulk/executions/retry", {**failed, "queue": "ship-erp"}, 403))
    labelled = {"filter": {"label": ["env=prod"]}}
    for path, body in (
        ("executions/retry", failed),
        ("executions/cancel", {"filter": {"waiting": "review"}}),
        ("schedules/pause", labelled),
        ("schedules/resume", labelled),
    ):
        for answer in (pay.post(f"/v1/bulk/{path}", {**body, "dry_run": dry}) for dry in (True, False)):
            assert answer["done"], path
            assert hides_ship(answer), path
    assert [world.view(name)["state"] for name in ("ship-on", "ship-off")] == ["active", "paused"]
    assert world.execution("ship-waits")["status"] == "WAITING"
    assert world.execution("ship-failed")["retried_by"] is None


def test_page_tokens_name_nothing_and_one_from_elsewhere_opens_nothing(world, pay):
    for number in range(4):
        for name in ("pay", "ship"):
            world.start(f"{name}-job", execution_id=f"{name}-{number}")
            world.jump("1s")
    assert ids(pay.executions(limit=1)) == [f"pay-{number}" for number in range(4)]
    token = pay.get("/v1/executions", limit=1)["next_page_token"]
    assert not any(name in base64.urlsafe_b64decode(token + "==") for name in (b"pay-", b"ship-"))
    for wrong in (world.get("/v1/executions", limit=1)["next_page_token"], token[:-5], "é"):
        assert pay.get("/v1/executions", 400, page_token=wrong)["error"]["field"] == "page_token"
    for name in ("ship-a", "ship-b"):
        world.workflow(name)
    theirs = team(world, "ship").get("/v1/workflows", limit=1)["next_page_token"]
    assert hides_ship(pay.send("GET", "/v1/workflows", params={"page_token": theirs}).json())


def test_another_teams_run_of_my_workflow_is_not_its_last_run_and_is_not_named_as_a_blocker(world, pay):
    world.workflow("pay-job", review="Go?")
    ship = team(world, "ship", "workflow:pay-job")
    ship.schedule("ship-s", workflow="pay-job", cron=YEARLY)
    theirs = ship.trigger("ship-s")["execution_id"]
    assert hides_ship(pay.schedule("pay-s", workflow="pay-job", overlap_scope="workflow"))
    world.advance("1m")

    def answers(caller):
        paths = ("workflows?last_run=true", "schedules", "schedules/pay-s", "schedules/pay-s/timeline")
        return [caller.get(f"/v1/{path}") for path in (*paths, "schedules/pay-s/why")]

    assert all(theirs in json.dumps(each) for each in answers(world))
    assert hides_ship(answers(pay), pay.post("/v1/schedules/pay-s/pause"))
    assert pay.skips("pay-s") == [("overlap", 1)]


def test_cancel_previous_across_my_workflow_leaves_another_teams_run_of_it(world, pay):
    world.workflow("pay-job", review="Go?")
    ship = team(world, "ship", "workflow:pay-job")
    ship.schedule("ship-s", workflow="pay-job", cron=YEARLY)
    theirs = ship.trigger("ship-s")["execution_id"]
    pay.schedule("pay-s", workflow="pay-job", overlap_scope="workflow")
    pay.trigger("pay-s", overlap="cancel_previous")
    world.advance("1m")
    assert ship.execution(theirs)["status"] == "WAITING"


def test_a_conflict_does_not_name_the_other_teams_thing(world, pay):
    pay.put("/v1/queues/pay-erp", {})
    world.workflow("ship-job", queue="pay-erp")
    world.schedule("ship-s", workflow="pay-job")
    assert hides_ship(pay.delete("/v1/queues/pay-erp", 409), pay.delete("/v1/workflows/pay-job", 409))
    assert "ship-s" in world.delete("/v1/workflows/pay-job", 409)["error"]["message"]


def test_a_shared_queue_lists_only_my_runs_and_its_grant_does_not_open_it(world, pay):
    ship = team(world, "ship", "queue:pay-erp")
    pay.put("/v1/queues/pay-erp", {})
    pay.post("/v1/queues/pay-erp/pause")
    for caller, name in ((ship, "ship"), (pay, "pay")):
        caller.workflow(f"{name}-job", queue="pay-erp")
        caller.run(f"{name}-job", execution_id=f"{name}-1")
    assert ids(world.every("/v1/queues/pay-erp/executions", "executions")) == ["pay-1", "ship-1"]
    assert ids(pay.every("/v1/queues/pay-erp/executions", "executions", limit=1)) == ["pay-1"]
    assert ids(pay.executions(queue="pay-erp")) == ["pay-1"]
    ship.get("/v1/queues/pay-erp", 404)
    ship.post("/v1/queues/pay-erp/resume", status=404)


@on_each_store
def test_children_and_retries_belong_to_whoever_owns_the_first_run(world, granted):
    ship = team(world, "ship")
    world.workflow("ship-job", headers={"X-Private": "ships-own"})
    world.replies("/ship-job", 400)
    granted.workflow("pay-parent", call="ship-job")
    granted.run("pay-parent", execution_id="pay-1")
    [child] = ids(granted.executions(parent_id="pay-1"))
    assert "ships-own" in json.dumps(world.execution(child))
    assert "ships-own" not in json.dumps(granted.execution(child))
    ship.post(f"/v1/executions/{child}/retry", status=404)
    granted.post("/v1/executions/pay-1/retry", status=201)
    world.tick()
    every = ids(world.executions())
    assert len(every) == 4
    assert ids(granted.executions()) == every
    assert ship.executions() == ship.executions(parent_id="pay-1") == ship.executions(workflow="ship-job") == []
    for each in every:
        ship.get(f"/v1/executions/{each}", 404)


def test_a_run_is_not_mine_because_its_id_looks_so(world, pay):
    world.start("ship-job", execution_id="pay-1")
    pay.get("/v1/executions/pay-1", 404)
    assert hides_ship(
        pay.executions(), pay.post("/v1/executions", {"workflow": "pay-job", "execution_id": "pay-1"}, 409)
    )


@on_each_store
def test_a_granted_workflow_runs_but_neither_its_definition_nor_its_memory_can_be_read(world, granted):
    world.workflow("ship-job", headers={"X-Private": "ships-own"})
    world.put("/v1/workflows/ship-job/memory", {"cursor": "ships-own"})
    for path in ("", "/memory", "/items"):
        granted.get(f"/v1/workflows/ship-job{path}", 404)
    for field in ("memory", "overlap_scope"):
        granted.put("/v1/schedules/pay-s", {"workflow": "ship-job", "cron": YEARLY, field: "workflow"}, 403)
    assert granted.schedule("pay-s", workflow="ship-job")["memory"] == "schedule"
    assert granted.patch("/v1/schedules/pay-s", {"memory": None})["memory"] == "schedule"
    granted.put("/v1/schedules/pay-s/memory", {"cursor": "mine"})
    world.advance("1m")
    [run] = map(granted.execution, ids(granted.executions()))
    assert (run["status"], run["objects"]) == ("COMPLETED", {"Cursor": "mine"})
    assert "ships-own" not in json.dumps(run)
    assert world.get("/v1/workflows/ship-job/memory")["cursor"] == "ships-own"

    world.schedule("pay-shared", workflow="ship-job")
    granted.get("/v1/schedules/pay-shared/memory", 403)
    granted.put("/v1/schedules/pay-shared/memory", {"cursor": 1}, 403)


@pytest.mark.parametrize("by", ["the team", "an admin"])
@pytest.mark.parametrize("change", ["deleted", "repointed", "replaced"])
def test_a_run_whose_schedule_left_before_it_began_does_not_get_the_granted_workflows_memory(
    world, granted, change, by
):
    world.workflow("ship-job", yields="Cursor")
    world.replies("/ship-job", "from-pay")
    world.put("/v1/workflows/ship-job/memory", {"cursor": "ships-own"})
    granted.schedule("pay-s", workflow="ship-job", cron=YEARLY)
    run = granted.trigger("pay-s")["execution_id"]
    caller = granted if by == "the team" else world
    if change != "repointed":
        caller.delete("/v1/schedules/pay-s")
    if change != "deleted":
        caller.schedule("pay-s", workflow="pay-job", cron=YEARLY, memory="workflow")
    world.tick()
    assert granted.execution(run)["status"] == "COMPLETED"
    assert "ships-own" not in json.dumps([call.json for call in world.receiver.calls_to("/ship-job")])
    assert world.get("/v1/workflows/ship-job/memory")["cursor"] == "ships-own"


def test_my_schedule_of_anothers_workflow_takes_my_input_or_payload_only_with_the_grant(world, pay, granted):
    world.schedule("pay-s", workflow="ship-job", cron=YEARLY, input={"to": "saved"})
    for action, body in (("trigger", {"input": {"to": "mine"}, "overlap": "allow"}), ("hook", {})):
        path = f"/v1/schedules/pay-s/{action}"
        assert "workflow:ship-job" in pay.post(path, body, 403)["error"]["message"]
        granted.post(path, body)
    pay.trigger("pay-s", overlap="allow")
    world.tick()
    assert sorted(each["to"] for each in world.received("/ship-job", "input")) == ["mine", "saved"]


def test_my_schedule_of_anothers_workflow_takes_my_memory_only_with_the_grant(world, pay, granted):
    world.schedule("pay-s", workflow="ship-job", cron=YEARLY, memory="schedule")
    path = "/v1/schedules/pay-s/memory"
    for body in ({"cursor": {"to": "mine"}}, {"cursor": 0}, {"since": "2001-01-01T00:00:00Z"}):
        assert "workflow:ship-job" in pay.put(path, body, 403)["error"]["message"]
        granted.put(path, body)
    assert pay.delete(path) == {"since": None, "cursor": None}


def test_a_review_in_anothers_workflow_takes_my_output_only_with_the_grant(world, pay, granted):
    world.workflow("ship-ask", steps=[{"name": "ask", "review": "Whom?", "yields": "Payee"}, world.step("send")])
    world.workflow("ship-job", steps=[{"name": "ask", "call": "ship-ask"}])
    world.schedule("pay-s", workflow="ship-job", cron=YEARLY, memory="schedule")
    pay.trigger("pay-s")
    world.advance("5s")
    [child] = ids(pay.executions(workflow="ship-ask"))
    answer = {"approve": True, "output": "mine"}
    assert "workflow:ship-job" in pay.post(f"/v1/executions/{child}/review", answer, 403)["error"]["message"]
    granted.post(f"/v1/executions/{child}/review", answer)
    world.tick()
    assert [each["Payee"] for each in world.received("/send", "objects")] == ["mine"]


def test_pointing_a_schedule_with_a_hook_at_another_workflow_warns(world, pay):
    pay.schedule("pay-s", workflow="pay-job", cron=YEARLY, memory="schedule", catchup="run_once")
    pay.post("/v1/schedules/pay-s/hook", {})
    assert world.patch("/v1/schedules/pay-s", {"workflow": "ship-job"})["warnings"] == [
        'Its webhook stays: whoever has the secret can now start "ship-job" with any payload.'
    ]


def test_a_shared_queues_alert_does_not_quote_another_teams_job(world):
    ship, pay = team(world, "ship"), team(world, "pay", "queue:ship-erp")
    ship.workflow("ship-alert")
    ship.put("/v1/queues/ship-erp", {"trip_after": 1, "notify": "ship-alert"})
    pay.workflow("pay-job", queue="ship-erp", retry={"attempts": 1})
    world.receiver.answer("/pay-job", Answer(500, body="KeyError: salary", headers={"Tickwork-Job-Outcome": "error"}))
    assert "salary" in pay.run("pay-job")["error"]
    world.tick()
    [alert] = world.received("/ship-alert", "input")
    assert "The last: HTTP 500" in alert["text"]
    assert "salary" not in alert["text"]


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_ALLOW_SCRIPTS": "true"}])
def test_a_queues_alert_does_not_quote_a_script_that_timed_out(world):
    world.workflow("ship-alert")
    world.put("/v1/queues/ship-erp", {"trip_after": 1, "notify": "ship-alert"})
    script = {"script": "echo salary >&2; sleep 60", "timeout": "1s", "retry": {"attempts": 1}}
    world.put("/v1/workflows/pay-job", {**script, "queue": "ship-erp"})
    assert world.run("pay-job")["status"] == "TIMED_OUT"
    world.tick()
    [alert] = world.received("/ship-alert", "input")
    assert "The last: It timed out\n" in alert["text"]


def test_a_rejection_needs_no_grant_for_an_output_that_is_not_used(world, pay):
    world.workflow("ship-job", review="Whom?", yields="Payee")
    world.schedule("pay-s", workflow="ship-job", cron=YEARLY, memory="schedule")
    pay.trigger("pay-s")
    world.tick()
    [run] = ids(pay.executions())
    assert pay.post(f"/v1/executions/{run}/review", {"approve": False, "output": 1})["status"] == "FAILED"


def test_my_workflows_items_do_not_name_another_teams_run(world, pay):
    pay.workflow("pay-child")
    each = {"name": "each", "call": "pay-child", "each": "Rows", "unique": ["id"]}
    pay.workflow("pay-job", steps=[world.step("list", yields="Rows"), each])
    world.replies("/list", [{"id": 1}])
    world.schedule("ship-s", workflow="pay-job", cron=YEARLY)
    world.trigger("ship-s")
    world.advance("5s")
    assert world.get("/v1/workflows/pay-job/items")["items"][0]["execution_id"].startswith("ship-s:")
    assert [item["execution_id"] for item in pay.get("/v1/workflows/pay-job/items")["items"]] == [""]


def test_the_history_does_not_show_whether_another_key_has_been_busy(world, pay):
    ship = team(world, "ship")
    ship.schedule("ship-s", workflow="ship-job", cron=YEARLY)
    for number in range(60):
        ship.post("/v1/schedules/ship-s/pause", {"note": str(number), "replace": True})
    busy, unknown = (pay.get("/v1/history", actor=actor, limit=1) for actor in ("ship", "nobody"))
    assert busy["entries"] == unknown["entries"] == []
    assert bool(busy["next_page_token"]) == bool(unknown["next_page_token"])
