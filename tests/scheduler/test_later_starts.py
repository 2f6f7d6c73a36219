"""`run_at` and `delay`."""

from datetime import UTC, datetime

from tests.support.world import at
from tickwork.scheduler.rewind import rewind
from tickwork.timing import parse_time


def state(world, run):
    view = world.execution(run)
    return view["status"], view["next_attempt_at"]


def test_a_later_start_outlasts_retention_is_not_overdue_and_begins_at_its_first_time(world):
    due = at("12:00", "2028-01-05")
    world.start(execution_id="e", delay="366d")
    assert not world.post("/v1/executions", {"workflow": "job", "execution_id": "e", "delay": "1s"})["created"]
    world.jump(to=at("11:59:59", "2028-01-05"))
    world.tick()
    world.do(lambda engine: engine.store.purge(engine.now()))
    assert state(world, "e") == ("QUEUED", due)
    assert world.get("/v1/status")["oldest_overdue_at"] is None
    world.advance("1s")
    assert (state(world, "e"), world.execution("e")["started_at"]) == (("COMPLETED", None), due)


def test_a_time_in_the_past_begins_now_and_a_cancelled_start_never_does(world):
    past = world.start(run_at=at("09:00"))
    assert world.get("/v1/status")["oldest_overdue_at"] in (None, at("12:00"))
    later = world.client.start("job", run_at=datetime(2027, 1, 4, 12, 1, tzinfo=UTC))["execution_id"]
    assert state(world, later) == ("QUEUED", at("12:01"))
    world.client.cancel(later)
    world.advance("2m")
    assert (world.received("/job", "execution_id"), state(world, later)) == ([past], ("CANCELLED", None))


def test_it_blocks_the_workflows_schedules_only_from_its_time_on(world):
    world.schedule(overlap_scope="workflow")
    later = world.start(run_at=at("12:02"))
    world.advance("3m")
    assert world.delivered() == [at("12:01"), None, at("12:03")]
    assert [each["blocked_by"] for each in world.timeline() if each["kind"] == "skip"] == [later]


def test_a_clock_that_comes_back_does_not_bring_it_forward(world):
    before = world.start(delay="3d")
    world.jump("1d")
    meanwhile, plain = world.start(run_at=at("12:00", "2027-01-07")), world.start()
    world.jump(to=at("12:01"))
    world.do(lambda engine: rewind(engine, parse_time(at("12:00", "2027-01-05"))))
    world.tick()
    assert state(world, before) == state(world, meanwhile) == ("QUEUED", at("12:00", "2027-01-07"))
    assert state(world, plain) == ("COMPLETED", None)


def test_a_bad_time_is_refused_on_its_own(world):
    occurrence = {"schedule_id": "s", "incarnation": "i", "scheduled_at": at("12:00")}
    bad = [
        ("delay", {"delay": "1h", "run_at": at("13:00")}),
        ("delay", {"delay": "367d"}),
        ("delay", {"delay": "-1h"}),
        ("delay", {"delay": "1h", "schedule": occurrence}),
        ("run_at", {"run_at": at("12:00:01", "2028-01-05")}),
        ("run_at", {"run_at": "tomorrow"}),
    ]
    *refused, good = world.client.start_many([{"workflow": "job", **each} for _, each in [*bad, ("", {"delay": "1h"})]])
    assert [each["error"]["field"] for each in refused] == [field for field, _ in bad]
    assert state(world, good["execution_id"]) == ("QUEUED", at("13:00"))
