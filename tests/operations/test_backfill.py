import asyncio

import pytest

from tests.support.one_store import on_each_store
from tests.support.world import at
from tickwork.model.requests.checks import parse
from tickwork.resources.schedules import backfill as backfilling
from tickwork.resources.schedules.request import BackfillRequest
from tickwork.rules.schedules import overlap


def backfill(world, first, last, status=None, **options):
    return world.post("/v1/schedules/s/backfill", {"from": first, "to": last, **options}, status)


def listed(answer):
    return {name: ids for name, ids in answer.items() if name not in ("statuses", "clash")}


def test_a_backfill_says_how_the_times_that_exist_went(world):
    world.schedule(cron="0 * * * *")
    first, second = backfill(world, at("10:00"), at("11:00"))["created"]
    world.post(f"/v1/executions/{second}/cancel")
    world.tick()
    again = backfill(world, at("10:00"), at("11:00"))
    assert again == {"created": [], "existing": [first, second], "statuses": {first: "COMPLETED", second: "CANCELLED"}}


def test_a_dry_run_says_what_the_two_overlap_policies_would_do(world):
    world.schedule(cron="0 * * * *", overlap="buffer_all")
    clash = {"overlap": "buffer_all", "schedule_overlap": "buffer_all", "effect": "waits", "next_fire_at": at("13:00")}
    assert backfill(world, at("09:00"), at("11:00"), dry_run=True)["clash"] == clash
    others = ({"overlap": each} for each in ("skip", "buffer_one", "cancel_previous", "allow"))
    for fields in (*others, {"overlap": "buffer_all", "paused": True}):
        world.schedule(cron="0 * * * *", **fields)
        assert "clash" not in backfill(world, at("09:00"), at("11:00"), dry_run=True)
    predicted = backfill(world, at("09:00"), at("11:00"), overlap="skip", dry_run=True)["would_skip"]
    assert predicted == backfill(world, at("09:00"), at("11:00"), overlap="skip")["skipped"]


def test_a_backfill_runs_in_order_repeats_nothing_and_leaves_the_next_time_and_memory_alone(world):
    world.workflow("job", yields=["Cursor"])
    world.replies("/job", {"Cursor": "live"}, {"Cursor": "old"})
    world.schedule(cron="0 * * * *")
    world.advance("90m")
    older, ran = [f"s:{at(hour)}" for hour in ("10:00", "11:00", "12:00")], f"s:{at('13:00')}"
    assert listed(backfill(world, at("10:00"), at("13:00"), dry_run=True)) == {"created": older, "existing": [ran]}
    assert listed(backfill(world, at("10:00"), at("13:00"))) == {"created": older, "existing": [ran]}
    world.tick()
    assert listed(backfill(world, at("10:00"), at("13:00"))) == {"created": [], "existing": [*older, ran]}
    world.tick()
    assert world.delivered() == [at(hour) for hour in ("13:00", "10:00", "11:00", "12:00")]
    assert (world.received("/job", "objects"), world.received("/job", "since")) == ([{}] * 4, [None] * 4)
    assert world.get("/v1/schedules/s/memory") == {"since": at("13:00"), "cursor": "live"}
    assert (world.view()["next_fire_at"], world.view()["fired"]) == (at("14:00"), 4)


def test_five_hundred_times_are_taken_and_one_more_is_refused(world):
    world.schedule()
    assert "over 500 times" in backfill(world, at("00:00"), at("08:20"), 400)["error"]["message"]
    assert len(backfill(world, at("00:00"), at("08:19"))["created"]) == world.view()["fired"] == 500


def test_times_that_a_tick_still_owes_and_times_past_retention_are_refused(world):
    world.schedule(cron="0 13 * * *", paused=True)
    world.jump("40d")
    assert "force" in backfill(world, at("13:00"), at("13:00"), 400)["error"]["message"]
    assert len(backfill(world, at("13:00"), at("13:00"), force=True)["created"]) == 1
    pending = world.post("/v1/schedules/s/resume")["next_fire_at"]
    world.jump("2h")
    assert "waits for a tick" in backfill(world, pending, pending, 400)["error"]["message"]
    assert backfill(world, at("14:00"), at("13:00"), 400)["error"]["field"] == "to"
    assert '"from"' in world.post("/v1/schedules/s/backfill", {"form": at("13:00")}, 400)["error"]["message"]


def test_two_backfills_that_race_run_each_time_once(world):
    world.schedule(paused=True)
    longer = parse(BackfillRequest, {"from": at("11:01"), "to": at("11:04")})
    reads, shorter = [], []

    async def overtaken(engine):
        """The shorter backfill lands just after this one has found for the second time that 11:01 has no run."""
        read = engine.store.read

        async def read_then_wait(keys):
            records = await read(keys)
            reads.extend(key.id for key in keys)
            if reads.count(f"s:{at('11:01')}") == 2 and not shorter:
                shorter.append(await asyncio.to_thread(backfill, world, at("11:01"), at("11:02")))
            return records

        engine.store.read = read_then_wait
        return await backfilling.backfill(engine, "s", longer)

    ids = [f"s:{at(f'11:0{minute}')}" for minute in range(1, 5)]
    assert listed(world.do(overtaken)) == {"created": ids[2:], "existing": ids[:2]}
    world.tick()
    assert [each["status"] for each in world.executions()] == ["COMPLETED"] * world.view()["fired"]
    assert world.delivered() == [at(f"11:0{minute}") for minute in range(1, 5)]


def statuses(world):
    return {each["execution_id"][13:18]: each["status"] for each in world.executions(schedule_id="s")}


@on_each_store
@pytest.mark.parametrize(
    "fields",
    [{}, {"overlap_scope": "workflow"}, {"overlap": "buffer_one"}, {"overlap": "cancel_previous"}],
    ids=str,
)
def test_scheduled_times_run_beside_a_backfill_and_neither_disturbs_the_other(world, fields):
    world.workflow("job", review="?")
    world.schedule(**fields)
    first, _ = backfill(world, at("11:00"), at("11:01"))["created"]
    assert world.view()["blocked_by"] is None
    for time in ("12:01", "12:02"):
        world.advance("1m")
        world.review(f"s:{at(time)}")
    world.advance("1m")
    world.review(first)
    world.tick()
    ended = dict.fromkeys(("11:00", "12:01", "12:02"), "COMPLETED")
    assert (statuses(world), world.skips()) == (ended | {"11:01": "WAITING", "12:03": "WAITING"}, [])


def test_the_schedules_own_runs_keep_to_its_policy_during_a_backfill(world):
    world.workflow("job", review="?")
    world.schedule(overlap="buffer_one")
    backfill(world, at("11:00"), at("11:00"))
    world.advance("3m")
    world.review(f"s:{at('12:01')}")
    world.tick()
    assert statuses(world) == {"11:00": "WAITING", "12:01": "COMPLETED", "12:02": "WAITING"}
    assert world.skips() == [("buffer_full", 1)]


def test_under_buffer_all_nothing_overlaps_and_a_scheduled_time_waits_for_one_backfill_run_only(world):
    world.workflow("job", review="?")
    world.schedule(overlap="buffer_all")
    backfill(world, at("11:00"), at("11:02"))
    world.advance("2m")
    for time in ("11:00", "12:01", "12:02", "11:01", "11:02"):
        assert [each for each, status in statuses(world).items() if status == "WAITING"] == [time]
        world.review(f"s:{at(time)}")
        world.tick()


def test_a_backfill_that_cancels_previous_runs_leaves_the_scheduled_one_alone(world):
    world.workflow("job", review="?")
    world.schedule()
    world.advance("1m")
    backfill(world, at("11:00"), at("11:01"), overlap="cancel_previous")
    world.tick()
    assert statuses(world) == {"11:00": "CANCELLED", "11:01": "WAITING", "12:01": "WAITING"}


@pytest.mark.parametrize("scope", ["schedule", "workflow"])
def test_the_retry_of_a_backfills_run_causes_no_skip_either(world, scope):
    world.workflow("job", review="?")
    world.schedule(overlap_scope=scope)
    [run] = backfill(world, at("11:00"), at("11:00"))["created"]
    world.post(f"/v1/executions/{run}/cancel")
    world.post(f"/v1/executions/{run}/retry")
    world.advance("1m")
    assert (statuses(world), world.skips()) == ({"11:00": "WAITING", "12:01": "WAITING"}, [])


def test_a_full_backfill_leaves_room_for_the_scheduled_times(world, monkeypatch):
    for module in (overlap, backfilling.limits):
        monkeypatch.setattr(module, "LIVE_PER_SCHEDULE", 3)
    world.workflow("job", review="?")
    world.schedule(overlap="allow")
    backfill(world, at("11:00"), at("11:02"))
    assert "room for 0" in backfill(world, at("11:03"), at("11:03"), 409)["error"]["message"]
    world.advance("3m")
    assert (world.view()["fired"], world.skips()) == (6, [])
