"""Definitions that were stored in format 6 under defaults that have changed since. They mean what they did."""

# ruff: noqa: F811 - the tests ask for a fixture that is imported

import pytest

from tests.cli.commands import Cli
from tests.formats.stores import OLD_DEFAULTS, load
from tests.formats.test_format_1 import test_the_api_answers_as_it_did, world  # noqa: F401
from tests.support.one_store import on_each_store
from tests.support.world import at

pytestmark = on_each_store

SCRIPT = "false\necho loaded"


@pytest.fixture
def recorded(store_url):
    return _with_old_holidays_spelt_out(load(OLD_DEFAULTS, store_url))


def _with_old_holidays_spelt_out(answer):
    """A bare `GB` or `HK` meant the nationwide public holidays, and is shown so."""
    if isinstance(answer, dict):
        return {name: _with_old_holidays_spelt_out(value) for name, value in answer.items()}
    if answer in (["GB"], ["HK"]):
        return [f"{answer[0]}:public"]
    return list(map(_with_old_holidays_spelt_out, answer)) if isinstance(answer, list) else answer


@pytest.fixture
def cli(world):
    cli = Cli()
    cli.env = {"TICKWORK_URL": world.url, "TICKWORK_API_TOKEN": world.token}
    return cli


def listed_by_doctor(cli, world):
    world.tick()
    [check] = [each for each in cli.json("doctor")["checks"] if each["check"] == "defaults"]
    return (check["mend"] or "").split("\n  ")[1:]


def test_each_old_value_is_shown(world):
    assert world.view("daily")["missed_after"] == "3m"
    assert world.get("/v1/workflows/lenient")["steps"][0]["strict"] is False
    assert world.get("/v1/workflows/billing")["steps"][1]["on_item_failure"] == "continue"
    assert world.get("/v1/workflows/google")["steps"][0]["idempotent"] is True
    assert world.get("/v1/calendars/il")["weekend"] == ["SAT", "SUN"]
    assert world.get("/v1/calendars/gb")["holidays"] == ["GB:public"]


def test_an_old_schedule_still_skips_a_time_that_is_ten_minutes_late(world):
    world.jump(to=at("12:40"))
    world.tick()
    assert (world.skips("daily"), world.skips("patient")) == ([("missed", 1)], [])
    assert (world.view("daily")["missed_after"], world.view("daily")["old_defaults"]) == ("3m", ["missed_after"])


def test_an_old_script_still_goes_on_after_a_failed_command(world):
    world.advance(to=at("12:10"))
    assert world.execution("lenient")["status"] == world.run("lenient")["status"] == "COMPLETED"


def test_a_rollback_to_an_old_script_brings_back_its_old_meaning(world):
    [edit] = [each for each in world.every("/v1/history", "entries", name="lenient") if each["action"] == "edited"]
    world.post(f"/v1/history/{edit['entry_id']}/rollback")
    assert world.run("lenient")["steps"][0]["attempts"][0]["output"].strip() == "first"
    assert world.get("/v1/workflows/lenient")["steps"][0]["strict"] is False


def test_a_live_child_keeps_its_idempotency_key_and_its_failure_does_not_fail_the_parent(world, recorded):
    world.replies("/charge", 503)
    world.advance(to=at("12:30"))
    assert [call.headers["Idempotency-Key"] for call in world.receiver.calls_to("/charge")] == [recorded["charge_key"]]
    assert world.execution("billing")["status"] == "COMPLETED"
    assert world.get("/v1/workflows/billing/memory")["cursor"] == "billed"


def test_a_cursor_whose_input_was_not_stored_still_reaches_the_next_run(world):
    world.replies("/sync", "again")
    assert world.run("sync", input={"tenant": 1})["status"] == "COMPLETED"
    assert world.received("/sync", "objects") == [{"Cursor": "tenant 1"}]


def test_inputs_share_an_old_workflows_memory_until_it_is_saved_again(world):
    world.replies("/sync", "again")
    assert [world.run("sync", input={"tenant": each})["status"] for each in (2, 1)] == ["COMPLETED"] * 2
    saved = world.get("/v1/workflows/sync")
    assert (saved["memory"], saved["old_defaults"]) == ("workflow", ["memory"])
    world.workflow("sync", steps=saved["steps"])
    world.post("/v1/executions", {"workflow": "sync", "input": {"tenant": 2}}, 409)
    assert world.run("sync", input={"tenant": 1})["status"] == "COMPLETED"


def test_a_cut_output_is_still_shown_as_cut(world):
    [attempt] = world.execution("verbose")["steps"][0]["attempts"]
    assert attempt["output_cut"] and attempt["output"].isascii()


def test_doctor_lists_a_definition_until_it_is_saved_again(world, cli):
    marks = {"cn": "weekend", "gb": "holidays, weekend", "hk": "holidays, weekend", "il": "weekend", "us": "weekend"}
    calendars = [f"calendar {name} ({fields})" for name, fields in marks.items()]
    workflows = [
        "workflow billing (memory, on_item_failure)",
        "workflow google (idempotent)",
        "workflow lenient (strict)",
        "workflow sync (memory)",
    ]
    schedules = [f"schedule {name} (missed_after)" for name in ("daily", "israel", "offset")]
    assert listed_by_doctor(cli, world) == workflows + calendars + schedules

    assert "  schedule daily (missed_after)" in cli("doctor").stdout.splitlines()

    world.patch("/v1/schedules/daily", {"description": "A partial edit keeps the old value"})
    assert world.view("daily")["missed_after"] == "3m"
    world.patch("/v1/schedules/israel", {"missed_after": "3m"})
    world.workflow("lenient", script=SCRIPT, strict=False)
    world.put("/v1/calendars/us", {"holidays": ["US"], "weekend": ["SAT", "SUN"]})
    assert listed_by_doctor(cli, world) == workflows[:2] + workflows[3:] + calendars[:4] + [schedules[0], schedules[2]]


def test_saving_without_the_field_gives_the_new_default(world):
    assert world.schedule("daily", cron="30 12 * * *")["missed_after"] is None
    assert world.workflow("lenient", script=SCRIPT)["steps"][0]["strict"] is True
    assert world.put("/v1/calendars/il", {"holidays": ["IL"]})["weekend"] is None
    assert world.run("lenient")["status"] != "COMPLETED"
