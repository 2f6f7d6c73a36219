"""Saving an earlier definition again."""

from datetime import date, timedelta
from itertools import pairwise

import pytest

from tests.history.reading import entries, new_key, written_by
from tests.support.one_store import on_each_store
from tickwork.model import limits

S = "/v1/schedules/s"


def undo(world, entry=None, **more):
    """The newest entry, unless another is given."""
    return world.post(f"/v1/history/{(entry or entries(world)[0])['entry_id']}/rollback", **more)


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        (
            S,
            {"workflow": "job", "cron": "@daily", "timezone": "Asia/Tokyo"},
            {"workflow": "job", "interval": "1m", "jitter": "5s"},
        ),
        ("/v1/workflows/w", {"url": "https://example.com", "timeout": "5s"}, {"review": "?", "description": "New"}),
        ("/v1/queues/q", {"concurrency": 2}, {"rate": "1/s"}),
    ],
)
def test_a_bad_edit_and_a_delete_are_undone_as_new_changes(world, path, good, bad):
    ops = new_key(world, "ops")
    world.put(path, good)
    as_it_was = world.get(path)
    world.put(path, bad)
    edit = entries(world)[0]
    assert undo(world, headers=ops) == {"kind": edit["kind"], "name": edit["name"], "warnings": []}
    assert world.get(path) == as_it_was
    undone = entries(world)[0]
    assert (undone["action"], undone["actor"], undone["note"]) == ("edited", "ops", f"Rollback of {edit['entry_id']}")
    assert (undone["before"], undone["after"]) == (edit["after"], edit["before"])
    assert written_by(world, lambda: undo(world, edit)) == []

    world.delete(path)
    undo(world)
    created = next(each for each in entries(world) if each["action"] == "created")
    assert (created["after"], created["note"][:8]) == (edit["before"], "Rollback")


def test_it_neither_lifts_a_pause_nor_brings_one_back(world):
    for path, fields in ((S, {"workflow": "job", "cron": "@daily"}), ("/v1/queues/q", {"concurrency": 1})):
        world.put(path, fields)
        world.put(path, fields | {"description": "Bad"})
        edit = entries(world)[0]
        paused = world.post(f"{path}/pause", {"note": "Audit"})
        undo(world, edit)
        assert world.get(path)["state"] == paused["state"] == "paused"
        while_paused = entries(world)[0]
        world.post(f"{path}/resume")
        undo(world, while_paused)
        assert world.get(path)["state"] != "paused"


def test_a_deleted_schedule_comes_back_paused_without_its_memory_or_hook(world):
    world.schedule(memory="schedule")
    world.put(f"{S}/memory", {"cursor": 7})
    secret = world.post(f"{S}/hook")["secret"]
    world.delete(S)
    (warning,) = undo(world)["warnings"]
    assert "memory and its hook are gone" in warning
    world.advance("3m")
    assert (world.view()["state"], world.executions(), world.get(f"{S}/memory")["cursor"]) == ("paused", [], None)
    assert not world.http.post(f"{world.url}/hooks/s", headers={"Authorization": f"Bearer {secret}"}).ok


def test_any_other_entry_is_a_conflict(world):
    world.schedule()
    world.post(f"{S}/hook")
    world.post(f"/v1/executions/{world.trigger()['execution_id']}/cancel")
    world.post(f"{S}/pause")
    new_key(world, "ci")
    world.delete("/v1/keys/ci")
    before = entries(world)
    assert {undo(world, each, status=409)["error"]["code"] for each in before} == {"CONFLICT"}
    assert entries(world) == before
    for unknown in ("abc", "%20", "x" * 2000):
        undo(world, {"entry_id": unknown}, status=404)


def test_a_definition_that_names_what_has_gone_is_refused_as_a_save_would_be(world):
    world.schedule()
    world.delete(S)
    deleted = entries(world)[0]
    world.delete("/v1/workflows/job")
    error = undo(world, deleted, status=404)["error"]
    assert (error["code"], error["params"]) == ("WORKFLOW_NOT_FOUND", {"name": "job"})
    undo(world)
    undo(world, deleted)
    assert world.view()["workflow"] == "job"


def test_it_warns_as_a_save_would(world):
    warnings = world.workflow("w", url="https://example.com/?token=abc&b=${secret:GONE}")["warnings"]
    world.workflow("w")
    assert len(warnings) == 2
    assert undo(world)["warnings"] == warnings

    world.schedule("rival")
    warnings = world.schedule(overlap_scope="workflow")["warnings"]
    world.schedule()
    assert undo(world)["warnings"] == warnings != []


def test_input_comes_back_as_it_was_written(world):
    written = '{"z":1.10,"a":1e400,"id":123456789012345678901234567890,"none":null,"é":"\\n"}'
    body = f'{{"workflow":"job","cron":"@daily","input":{written}}}'
    world.call("PUT", S, data=body.encode(), headers={"Content-Type": "application/json"})
    world.patch(S, {"input": {}})
    undo(world)
    assert written in world.http.get(world.url + S).content.decode()


@on_each_store
def test_the_largest_definitions_fit_an_entry_and_come_back(world):
    days = [str(date(2030, 1, 1) + timedelta(2 * each)) for each in range(1001)]
    exclude = [f"{first}/{last}" for first, last in pairwise(days)]
    labels = {f"{each:063}": "v" * 63 for each in range(64)}
    for letter in "éü":
        world.schedule(input={"a": letter * (limits.INPUT_BYTES // 2 - 4)}, exclude=exclude, labels=labels)
    undo(world)
    assert set(world.view()["input"]["a"]) == {"é"}

    # Saved without its defaults, which the entry spells out.
    def save(size):
        steps = [
            {"name": f"s{each}", "url": "https://example.com/" + "a" * size} for each in range(limits.WORKFLOW_STEPS)
        ]
        return world.http.put(f"{world.url}/v1/workflows/w", json={"steps": steps}).ok

    size = next(each for each in range(1300, 1000, -10) if save(each))
    assert size < 1300
    largest = world.get("/v1/workflows/w")
    world.workflow("w")
    undo(world)
    assert world.get("/v1/workflows/w") == largest


DEFINITIONS = [
    (S, {"workflow": "job", "cron": "* * * * *"}),
    ("/v1/workflows/w", {"url": "https://example.com"}),
    ("/v1/queues/q", {"concurrency": 2}),
    ("/v1/calendars/c", {"holidays": ["FR"]}),
]


@on_each_store
def test_undoing_a_delete_overwrites_what_has_taken_the_name_only_when_asked(world):
    for path, fields in DEFINITIONS:
        world.put(path, fields | {"description": "Old"})
        world.delete(path)
        deleted = entries(world)[0]
        world.put(path, fields | {"description": "New"})
        for params in ({}, {"dry_run": True}):
            error = undo(world, deleted, status=409, params=params)["error"]
            assert (error["reason"], error["params"]["name"]) == ("name_reused", deleted["name"])
        assert world.get(path)["description"] == "New"
        undo(world, deleted, headers={"If-Match": "*"})
        undo(world, deleted)  # A repeat changes nothing, so it is not refused.
        assert world.get(path)["description"] == "Old"


@pytest.mark.parametrize(("path", "fields"), DEFINITIONS)
def test_a_dry_run_says_what_would_happen_and_the_rollback_can_depend_on_it(world, path, fields):
    world.put(path, fields)
    world.put(path, fields | {"description": "Bad"})
    edit = entries(world)[0]
    assert written_by(world, lambda: undo(world, edit, params={"dry_run": True})) == []
    plan = undo(world, edit, params={"dry_run": True})
    assert (plan["before"], plan["after"]) == (edit["after"], edit["before"])
    assert (plan["created"], plan["paused"], plan["before_etag"]) == (False, False, world.get(path)["etag"])
    world.put(path, fields | {"description": "A colleague's"})
    undo(world, edit, status=412, headers={"If-Match": plan["before_etag"]})

    world.delete(path)
    plan = undo(world, edit, params={"dry_run": True})
    assert (plan["created"], plan["paused"], plan["before"]) == (True, path == S, None)
    world.put(path, fields | {"description": "Another"})
    undo(world, edit, status=412, headers={"If-None-Match": "*"})
    assert world.get(path)["description"] == "Another"
