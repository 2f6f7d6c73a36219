"""Which changes write an entry, and what it holds."""

import json

import pytest

from tests.history.reading import entries, new_key, written_by
from tests.support.one_store import on_each_store
from tests.support.world import FailedWrite, LostReply, at
from tickwork.model.history import HistoryEntry
from tickwork.model.requests.actions import PauseRequest
from tickwork.resources.schedules import operations as definitions
from tickwork.resources.workflows.operations import put_workflow
from tickwork.store.port import StoreUnavailable

S = "/v1/schedules/s"


def actions(world, **filters):
    return [each["action"] for each in entries(world, **filters)][::-1]


def an_entry(value):
    return isinstance(value, HistoryEntry)


def test_a_schedule_s_whole_life_is_there_after_it_has_gone(world):
    world.schedule(overlap="allow")
    world.patch(S, {"cron": "*/2 * * * *"})
    world.post(f"{S}/pause", {"note": "Audit"})
    world.post(f"{S}/resume")
    world.trigger()
    world.post(f"{S}/backfill", {"from": at("11:50"), "to": at("11:55")})
    world.put(f"{S}/memory", {"cursor": 7})
    world.delete(f"{S}/memory")
    world.post(f"{S}/hook")
    world.post(f"{S}/hook", {"rotate": True})
    world.delete(f"{S}/hook")
    world.delete(S)
    created, edited, paused, *_, deleted = found = entries(world, kind="schedule", name="s")[::-1]
    assert [each["action"] for each in found] == [
        "created", "edited", "paused", "resumed", "triggered", "backfilled", "memory_set", "memory_set",
        "hook_created", "hook_rotated", "hook_deleted", "deleted",
    ]  # fmt: skip
    assert {(each["actor"], each["at"]) for each in found} == {("api-token", at("12:00"))}
    assert (created["before"], created["after"]["cron"], edited["after"]["cron"]) == (None, "* * * * *", "*/2 * * * *")
    assert (edited["before"], deleted["before"], deleted["after"]) == (created["after"], edited["after"], None)
    assert paused["note"] == "Audit"


def test_workflows_queues_and_keys_have_entries(world):
    world.workflow("job", timeout="5s")
    world.put("/v1/workflows/job/memory", {"cursor": 1})
    world.delete("/v1/workflows/job")
    world.put("/v1/queues/q", {"concurrency": 1})
    world.put("/v1/queues/q", {"concurrency": 2})
    world.post("/v1/queues/q/pause")
    world.post("/v1/queues/q/resume")
    world.delete("/v1/queues/q")
    new_key(world, "ci")
    world.delete("/v1/keys/ci")
    assert actions(world, kind="workflow") == ["created", "edited", "memory_set", "deleted"]
    assert actions(world, kind="queue") == ["created", "edited", "paused", "resumed", "deleted"]
    assert actions(world, kind="key") == ["created", "deleted"]


def test_forgetting_an_item_has_an_entry(world):
    world.workflow(
        "fan", steps=[world.step("list", yields=["L"]), {"name": "all", "call": "job", "each": "L", "unique": ["n"]}]
    )
    world.replies("/list", {"L": [{"n": 1}]})
    world.run("fan")
    (item,) = world.get("/v1/workflows/fan/items")["items"]
    forgotten = written_by(world, lambda: world.delete(f"/v1/workflows/fan/items/{item['key']}"))
    assert forgotten == [("workflow", "fan", "item_forgotten")]


def test_a_review_records_its_key_beside_the_name_that_was_typed(world):
    world.workflow("ask", review="Pay?")
    finance, run = new_key(world, "finance"), world.run("ask")["execution_id"]
    world.post(f"/v1/executions/{run}/review", {"approve": False, "by": "the boss", "note": "No"}, headers=finance)
    (attempt,) = world.execution(run)["steps"][0]["attempts"]
    assert (attempt["by"], attempt["actor"]) == ("the boss", "finance")
    assert [(each["actor"], each["note"]) for each in entries(world, name=run)] == [("finance", "No")]

    again = world.post(f"/v1/executions/{run}/retry")["execution_id"]
    world.post(f"/v1/executions/{run}/retry")
    world.tick()
    world.review(again)
    world.post(f"/v1/executions/{world.start('ask')}/cancel")
    assert actions(world, kind="execution") == ["rejected", "retried", "approved", "cancelled"]


@on_each_store
def test_a_bulk_call_writes_one_entry_for_each_thing_that_it_changes(world):
    for name in "ab":
        world.schedule(name)
    runs = {world.start(), world.start()}
    world.jump("1s")
    for path, filter, action, names in [
        ("schedules/pause", {"workflow": "job"}, "paused", {"a", "b"}),
        ("schedules/resume", {"workflow": "job"}, "resumed", {"a", "b"}),
        ("executions/cancel", {"workflow": "job"}, "cancelled", runs),
        ("executions/retry", {"status": ["CANCELLED"], "created_before": at("12:00:01")}, "retried", runs),
    ]:

        def call(path=path, filter=filter, **more):
            return written_by(world, lambda: world.post(f"/v1/bulk/{path}", {"filter": filter, **more}))

        assert call(dry_run=True) == []
        assert sorted(each[1:] for each in call()) == [(name, action) for name in sorted(names)]
        assert call() == []


def test_a_pause_by_failures_is_tickwork_s_own(world):
    world.receiver.answer("/job", 400)
    world.schedule(pause_after_failures=2)
    assert written_by(world, lambda: world.advance("4m")) == [("schedule", "s", "paused")]
    assert entries(world)[0]["actor"] == "tickwork"


def test_what_changes_no_definition_writes_none(world):
    world.schedule(input={"a": 1, "b": 2})
    world.put("/v1/queues/q", {"concurrency": 1})
    hook = world.post(f"{S}/hook")

    def nothing():
        world.workflow("job")
        world.schedule(input={"b": 2, "a": 1})
        world.patch(S, {})
        world.post(f"{S}/resume")
        world.put("/v1/queues/q", {"concurrency": 1})
        world.post("/v1/queues/q/resume")
        world.put("/v1/workflows/w?dry_run=true", {"review": "?"})
        world.put("/v1/queues/q?dry_run=true", {"concurrency": 2})
        world.patch(f"{S}?dry_run=true", {"cron": "@daily", "paused": True})
        world.post(f"{S}/backfill", {"from": at("11:50"), "to": at("11:55"), "dry_run": True})
        world.patch(S, {"cron": "soon"}, status=400)
        world.delete("/v1/workflows/job", status=409)
        world.post("/hooks/s", {}, headers={"Authorization": f"Bearer {hook['secret']}"})
        world.run()
        world.advance("2m")

    assert written_by(world, nothing) == []


@on_each_store
def test_a_lost_reply_writes_one_entry_and_a_failed_write_none(world):
    world.schedule()
    for work, action in [
        (lambda engine: put_workflow(engine, "w", {"review": "?"}), "created"),
        (lambda engine: definitions.patch_schedule(engine, "s", {"cron": "@daily"}), "edited"),
        (lambda engine: definitions.pause_schedule(engine, "s", PauseRequest()), "paused"),
        (lambda engine: definitions.delete_schedule(engine, "s"), "deleted"),
    ]:
        before = actions(world)
        with pytest.raises(StoreUnavailable):
            world.do(work, FailedWrite(an_entry, StoreUnavailable("down")))
        assert actions(world) == before
        world.do(work, LostReply(an_entry))
        assert actions(world) == [*before, action]


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_SECRET_CRM": "hunter2-hunter2"}])
def test_no_entry_holds_a_token_or_a_secret(world):
    world.workflow("job", headers={"Authorization": "Bearer ${secret:CRM}"})
    world.schedule()
    hidden = [world.token, "hunter2", new_key(world, "ci")["Authorization"][-20:]]
    hidden += [world.post(f"{S}/hook", body)["secret"] for body in ({"in_url": True}, {"rotate": True})]
    world.patch(S, {"cron": "@daily"})
    world.delete(S)
    world.delete("/v1/keys/ci")
    found = entries(world)
    text = json.dumps(found) + "".join(world.record(HistoryEntry, each["entry_id"]).body for each in found)
    assert "${secret:CRM}" in text
    assert [each for each in hidden if each in text] == []


@on_each_store
def test_filters_combine_and_page_newest_first(world):
    ops = new_key(world, "ops")
    for number in range(1, 5):
        world.jump("1m")
        world.put("/v1/queues/s", {"concurrency": number}, headers=ops if number % 2 else None)
        world.schedule(description=str(number))
    everything = entries(world)
    assert len(everything) == 10
    assert [each["at"] for each in everything] == sorted((each["at"] for each in everything), reverse=True)
    for filters in (
        {},
        {"kind": "queue"},
        {"name": "s"},
        {"actor": "ops"},
        {"kind": "queue", "name": "s", "actor": "api-token"},
    ):
        wanted = [each for each in everything if filters.items() <= each.items()]
        assert entries(world, limit=1, **filters) == entries(world, limit=3, **filters) == wanted != []
        between = [each for each in wanted if at("12:02") <= each["at"] < at("12:04")]
        assert entries(world, limit=1, after=at("12:02"), before=at("12:04"), **filters) == between != []
    assert entries(world, name="nothing") == entries(world, after=at("12:04"), before=at("12:01")) == []


@pytest.mark.parametrize(("field", "value"), [("kind", "cron"), ("after", "yesterday"), ("page_token", "x")])
def test_a_bad_filter_is_named(world, field, value):
    assert world.get("/v1/history", status=400, **{field: value})["error"]["field"] == field


@pytest.mark.parametrize(("tickwork_env", "days"), [({}, 400), ({"TICKWORK_HISTORY_RETENTION": "2d"}, 2)])
def test_entries_are_kept_for_their_own_retention(world, days):
    world.jump(f"{days - 1}d")
    world.tick()
    assert actions(world) == ["created"]
    world.jump("25h")
    world.tick()
    assert actions(world) == []


def test_a_timeline_says_who_made_each_change(world):
    one, two = new_key(world, "one"), new_key(world, "two")
    world.schedule(cron="@daily")
    world.patch(S, {"description": "1"}, headers=one)
    world.patch(S, {"description": "2"}, headers=two)
    world.post(f"{S}/pause", {"until": at("12:01")}, headers=one)
    world.advance("2m")
    assert [(each["action"], each.get("actor")) for each in world.timeline()] == [
        ("created", "api-token"), ("edited", "one"), ("edited", "two"), ("paused", "one"), ("resumed", None),
    ]  # fmt: skip
