"""Credentials are shown only to those who can write them, and configured secrets to nobody."""

import base64
import json
import logging

import pytest

from tests.keys.callers import key, team
from tests.support.one_store import on_each_store
from tests.support.receiver import Answer
from tickwork.model.text.masks import MASKED

SECRET = 'c0nfigured/"secret'
# None of these can be told from ordinary text by its own shape.
HEADER, QUERY, VARIABLE, IN_SCRIPT, INPUT = WRITTEN = [f"written-{each}-value" for each in "hqvsi"]


@pytest.fixture
def tickwork_env():
    secrets = {"TICKWORK_SECRET_K": SECRET, "TICKWORK_SECRET_STAGE": "production", "TICKWORK_SECRET_PIN": "27"}
    secrets |= {
        "TICKWORK_SECRET_LETTERS": "xKqPzRtWvBnMaLs",
        "TICKWORK_SECRET_CRM": "https://crm.example/api/v2/orders",
    }
    return secrets | {"TICKWORK_ALLOW_SCRIPTS": "true"}


def every_answer(caller):
    """What each GET route says about each thing that exists."""
    runs = [each["execution_id"] for each in caller.executions()]
    names = {
        "workflows": [each["name"] for each in caller.every("/v1/workflows", "workflows")],
        "schedules": [each["schedule_id"] for each in caller.every("/v1/schedules", "schedules")],
        "executions": runs,
    }
    answers = []
    for route, methods in caller.get("/openapi.json")["paths"].items():
        if "get" in methods and route.startswith("/v1/"):
            before, _, rest = route.partition("{")
            paths = [before + name + rest.partition("}")[2] for name in names.get(route.split("/")[2], ())]
            answers += [caller.http.request("GET", caller.url + path).text for path in (paths if rest else [route])]
    return "\n".join(answers)


def save_credentials(world):
    def echo(call):
        return Answer(
            json={"got": [call.headers["Authorization"][7:], call.query["token"], *call.json["input"].values()]}
        )

    world.receiver.answer("/call", echo)
    url = world.receiver.url(f"/call?page=1&token={QUERY}")
    call = {"name": "call", "url": url, "headers": {"Authorization": f"Bearer {HEADER}", "X-Team": "pay"}}
    script = f'PASSWORD="{IN_SCRIPT}"\necho "$STRIPE_KEY $PASSWORD" | tee /dev/stderr\nexit 1'
    shell = {"name": "shell", "script": script, "env": {"STRIPE_KEY": VARIABLE, "REGION": "eu"}}
    world.workflow("job", steps=[call | {"yields": "Echo"}, shell | {"retry": {"attempts": 1}}])
    world.workflow("alert")
    world.schedule(input={"api_key": INPUT}, notify="alert")


@on_each_store
def test_a_reader_finds_no_written_credential_in_any_answer_even_after_it_is_removed(world, caplog):
    caplog.set_level(logging.INFO, "tickwork")
    save_credentials(world)
    world.advance("1m")
    assert world.view()["last_status"] == "FAILED" and world.receiver.calls_to("/alert")
    assert world.receiver.calls_to("/call")[0].headers["Authorization"] == f"Bearer {HEADER}"
    reader, operator, writer = (key(world, role, role) for role in ("read", "operate", "write"))
    call, shell = reader.get("/v1/workflows/job")["steps"]
    assert call["url"].endswith(f"/call?page=1&token={MASKED}")
    assert call["headers"] == {"Authorization": f"Bearer {MASKED}", "X-Team": "pay"}
    assert shell["env"] == {"STRIPE_KEY": MASKED, "REGION": "eu"}
    for _ in range(2):
        seen = every_answer(reader) + every_answer(operator) + caplog.text
        seen += world.receiver.calls_to("/alert")[0].body.decode()
        assert [each for each in WRITTEN if each in seen] == []
        seen = every_answer(writer)
        assert [each for each in WRITTEN if each in seen] == WRITTEN
        world.workflow("job")
        world.patch("/v1/schedules/s", {"input": {"api_key": "x"}})


def test_a_team_that_is_only_granted_a_workflow_does_not_see_its_credentials_echoed(world):
    world.receiver.answer("/job", lambda call: Answer(json={"got": call.headers["X-Api-Key"], "token": QUERY}))
    url = world.receiver.url(f"/job?token={QUERY}")
    world.workflow("job", url=url, headers={"X-Api-Key": HEADER}, yields="Echo")
    pay = team(world, "pay", "workflow:job")
    pay.schedule("pay-s")
    run = pay.trigger("pay-s")["execution_id"]
    world.tick()
    assert pay.execution(run)["objects"] == {"Echo": {"got": MASKED, "token": MASKED}}
    assert HEADER not in every_answer(pay) and QUERY not in every_answer(pay)


@on_each_store
def test_no_answer_has_a_configured_secret_and_later_steps_get_the_real_one(world):
    def echo(call):
        found = {"id": call.headers["X-Value"], call.headers["X-Value"]: call.target}
        return Answer(json={"Cursor": found, "Rows": [found], "Login": call.headers["Authorization"]})

    world.receiver.answer("/fetch", echo)
    url = world.receiver.url("/fetch?q=${secret:K}").replace("//", "//ann:${secret:K}@")
    fetch = world.step("fetch", url=url, headers={"X-Value": "${secret:K}"}, yields=["Cursor", "Rows", "Login"])
    world.workflow("child")
    fan = {"name": "fan", "call": "child", "each": "Rows", "unique": ["id"]}
    world.workflow("job", description=SECRET, steps=[fetch, fan, world.step("later", headers={"X-Value": SECRET})])
    world.schedule(input={"pasted": SECRET}, labels={"pasted": SECRET})
    world.advance("1m")
    world.post("/v1/schedules/s/pause", {"note": f"Rotate {SECRET}"})
    assert world.received("/later", "objects")[0]["Rows"][0]["id"] == SECRET
    assert world.get("/v1/schedules/s/memory")["cursor"] == {"id": MASKED, MASKED: f"/fetch?q={MASKED}"}
    assert world.get("/v1/schedules/s/items")["items"]
    seen = every_answer(world) + json.dumps(world.put("/v1/workflows/w", {"url": SECRET}, 400))
    seen += json.dumps(world.put("/v1/workflows/w?dry_run=true", {"script": f"echo {SECRET}"}))
    assert "c0nfigured" not in seen
    assert base64.b64encode(f"ann:{SECRET}".encode()).decode()[8:-4] not in seen


def test_a_secret_that_is_an_ordinary_word_or_number_is_masked_only_in_what_steps_produce(world):
    world.replies("/production", {"stage": "production", "pin": 27, "year": 2027})
    saved = world.workflow("production", yields="Echo", description="Runs in production")
    assert MASKED not in json.dumps(saved)
    run = world.run("production", input={"stage": "production"})
    assert (run["workflow"], run["input"]) == ("production", {"stage": "production"})
    assert run["objects"] == {"Echo": {"stage": MASKED, "pin": MASKED, "year": 2027}}


def test_masking_leaves_the_rest_of_a_value_exactly_as_it_was(world):
    world.receiver.answer("/job", Answer(body=f'{{"amount":1.10,"é":{json.dumps(SECRET)},"big":1e400}}'))
    world.workflow("job", yields="Echo")
    answer = world.http.get(f"{world.url}/v1/executions/{world.run()['execution_id']}")
    assert f'"objects":{{"Echo":{{"amount":1.10,"é":"{MASKED}","big":1e400}}}}' in answer.content.decode()


def test_a_masked_value_cannot_be_saved_or_started_with(world):
    save_credentials(world)
    world.workflow("ask", review="Go on?", yields="Answer")
    waiting, reader = world.run("ask")["execution_id"], key(world, "reader", "read")
    before = [world.get("/v1/workflows/job"), world.view()]
    masked = reader.view()["input"]
    for method, path, body, field in (
        ("PUT", "/v1/workflows/job", reader.get("/v1/workflows/job"), "steps[0].url"),
        ("PUT", "/v1/workflows/copy?dry_run=true", {"script": f"TOKEN={MASKED}"}, "script"),
        ("PUT", "/v1/schedules/s", reader.view(), "input.api_key"),
        ("PATCH", "/v1/schedules/s", {"input": masked}, "input.api_key"),
        ("POST", "/v1/schedules", {"workflow": "job", "cron": "@daily", "input": masked}, "input.api_key"),
        ("POST", "/v1/schedules/s/trigger", {"input": masked}, "input.api_key"),
        ("PUT", "/v1/schedules/s/memory", {"cursor": {MASKED: 1}}, "cursor"),
        ("POST", "/v1/executions", {"workflow": "job", "input": masked}, "input"),
        ("POST", f"/v1/executions/{waiting}/review", {"approve": True, "output": masked}, "output.api_key"),
    ):
        error = world.call(method, path, body, 400)["error"]
        assert error["field"] == field and "real value" in error["message"]
    [result] = world.post("/v1/executions", {"executions": [{"workflow": "job", "input": masked}]})["results"]
    assert result["error"]["field"] == "input"
    assert [world.get("/v1/workflows/job"), world.view()] == before
    assert MASKED in reader.post("/v1/convert", {"json": masked})["yaml"]
    world.workflow("stars", script="echo '*** done ***'")


def test_a_rollback_restores_the_real_value_that_the_history_masks(world):
    world.workflow("job", headers={"X-Value": SECRET})
    world.workflow("job")
    entry = world.get("/v1/history")["entries"][0]
    assert entry["before"]["steps"][0]["headers"] == {"X-Value": MASKED}
    world.post(f"/v1/history/{entry['entry_id']}/rollback")
    world.run()
    assert world.receiver.calls[0].headers["X-Value"] == SECRET


def test_a_secret_of_random_letters_is_masked_in_a_definition(world):
    world.workflow("job")
    world.schedule(input={"k": "xKqPzRtWvBnMaLs"})
    assert world.view()["input"] == {"k": MASKED}


def test_the_path_of_a_secret_address_is_masked_only_in_what_runs_produce(world):
    world.replies("/api/v2/orders", {"at": "/api/v2/orders"})
    saved = world.workflow("job", url=world.receiver.url("/api/v2/orders"), yields="Echo")
    assert saved["steps"][0]["url"].endswith("/api/v2/orders")
    assert world.run()["objects"] == {"Echo": {"at": f"/{MASKED}"}}


def test_an_operator_gets_a_runs_results_unchanged_but_for_unmistakable_credentials(world):
    link = "https://b.example/f.csv?X-Amz-Credential=AKIA0123456789ABCDEF&X-Amz-Signature=0123abcd0123abcd"
    results = {"link": link, "key": "invoice-2027-01-04-000123", "pass": 1200, "signature": "Jane Doe"}
    results |= {"object_key": "export_20270104_120000", "plan": "Basic plan_2027", "kind": "Bearer bond"}
    world.replies("/job", {"Cursor": results, "Issued": ["sk_live_0123456789", "Bearer a8f3k2m9q1w7e5r4"]})
    world.workflow("job", yields=["Cursor", "Issued"])
    operator = key(world, "operator", "operate")
    objects = operator.execution(world.run()["execution_id"])["objects"]
    assert objects == {"Cursor": results, "Issued": [MASKED, f"Bearer {MASKED}"]}
    assert operator.get("/v1/workflows/job/memory")["cursor"] == results


@pytest.mark.parametrize(
    ("kind", "fields"), [("calendars", {}), ("queues", {"concurrency": 1}), ("workflows", {"url": "https://a.example"})]
)
def test_an_edit_of_the_version_that_was_read_keeps_a_masked_field_that_it_leaves_alone(world, kind, fields):
    path = f"/v1/{kind}/x"
    etag = world.put(path, fields | {"description": f"Ask {SECRET}"})["etag"]
    read, condition = world.get(path), {"If-Match": etag}
    assert world.put(path, read, headers=condition)["etag"] == etag
    assert world.put(path, read, 400)["error"]["field"] == "description"
    edited = read | {"description": f"Call {MASKED}"}
    assert world.put(path, edited, 400, headers=condition)["error"]["field"] == "description"


@on_each_store
def test_an_echoed_credential_stays_masked_in_children_and_memory_even_after_it_is_removed(world):
    world.replies("/list", {"Rows": [{"link": f"/d/{HEADER}"}], "Cursor": {"next": f"/p/{HEADER}"}, "Me": HEADER})
    world.receiver.answer("/child", lambda call: Answer(json=call.json["input"]))
    world.workflow("child")
    listing = world.step("list", headers={"Authorization": f"Bearer {HEADER}"}, yields=["Rows", "Cursor", "Me"])
    world.workflow("job", steps=[listing, {"name": "fan", "call": "child", "each": "Rows", "unique": ["link"]}])
    assert world.run()["status"] == "COMPLETED"
    world.workflow("job")
    world.run()
    assert world.received("/child", "input") == [{"link": f"/d/{HEADER}"}]
    assert world.received("/job", "objects") == [{"Cursor": {"next": f"/p/{HEADER}"}}]
    assert world.get("/v1/workflows/job/memory")["cursor"] == {"next": f"/p/{HEADER}"}
    reader = key(world, "reader", "read")
    assert reader.get("/v1/workflows/job/memory")["cursor"] == {"next": f"/p/{MASKED}"}
    assert MASKED in json.dumps(reader.get("/v1/workflows/job/items")["items"][0]["values"])
    assert HEADER not in every_answer(reader)


def test_a_credential_that_a_called_workflow_echoes_is_masked_in_its_caller(world):
    world.replies("/login", {"me": HEADER})
    world.workflow("login", headers={"X-Api-Key": HEADER}, yields="Echo")
    world.workflow("job", steps=[{"name": "in", "call": "login", "yields": ["Echo"]}])
    run = world.run()
    assert run["objects"] == {"Echo": {"me": HEADER}}
    assert key(world, "reader", "read").execution(run["execution_id"])["objects"] == {"Echo": {"me": MASKED}}
