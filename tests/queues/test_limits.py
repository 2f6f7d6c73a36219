"""Concurrency, rate and order."""

from collections import Counter

from tests.support import writes
from tests.support.world import LostReply, at, only_run
from tickwork.runner import leasing
from tickwork.runner.queues import rounds
from tickwork.timing import parse_time


def queued(world, count=0, step=None, **queue):
    """Runs r0, r1, ... of "job", whose step goes through the queue "q"."""
    world.put("/v1/queues/q", queue)
    world.workflow("job", queue="q", **step or {})
    for number in range(count):
        world.start(execution_id=f"r{number}")
        world.jump("1ms")


def counts(world):
    view = world.get("/v1/queues/q")
    return view["running"], view["waiting"]


def called(world):
    return world.received("/job", "execution_id")


def call_back(world, place, status=None):
    path = world.received("/job", "callback_url")[place].removeprefix(world.url)
    world.post(path, {"status": "completed"}, status)
    world.tick()


def test_runs_go_one_at_a_time_in_the_order_in_which_they_came(world):
    queued(world, 5, concurrency=1)
    world.tick()
    assert called(world) == ["r0", "r1", "r2", "r3", "r4"]
    assert ({each["status"] for each in world.executions()}, counts(world)) == ({"COMPLETED"}, (0, 0))


def test_a_job_keeps_its_slot_until_it_calls_back_or_times_out(world):
    queued(world, 4, {"callback": "1h"}, concurrency=2)
    world.tick()
    assert (sorted(called(world)), counts(world)) == (["r0", "r1"], (2, 2))
    waiter = world.execution("r2")
    assert (waiter["status"], waiter["waiting"]["kind"], waiter["started_at"]) == ("WAITING", "queue", None)
    assert [each["execution_id"] for each in world.get("/v1/queues/q/executions")["executions"]] == ["r2", "r3"]
    world.jump("10m")
    call_back(world, 0)
    assert (called(world)[2:], counts(world)) == (["r2"], (2, 1))
    world.advance(to=at("13:01"))
    assert called(world)[2:] == ["r2", "r3"]


def test_a_cancel_leaves_the_slot_to_the_job_until_it_calls_back(world):
    queued(world, 3, {"callback": "1h"}, concurrency=1)
    world.tick()
    for each in ("r0", "r1"):
        world.post(f"/v1/executions/{each}/cancel", {})
    world.tick()
    assert (called(world), counts(world)) == (["r0"], (1, 1))
    call_back(world, 0, 409)
    assert called(world) == ["r0", "r2"]


def test_the_slot_of_a_runner_that_died_is_free_when_its_lease_ends(world):
    queued(world, 2, {"timeout": "1m"}, concurrency=1)
    world.stall(only_run, after=writes.lease)
    world.advance("1m")
    assert (called(world), counts(world)) == ([], (1, 1))
    world.advance("2m")
    assert (called(world), counts(world)) == (["r1", "r0"], (0, 0))


def test_a_runner_that_wakes_too_late_for_its_slot_gives_it_back(world):
    queued(world, 2, rate="1/s")
    late = world.stall(only_run, after=writes.lease)
    world.advance("5s")
    late.resume()
    world.advance("5s")
    assert called(world) == ["r1", "r0"]
    assert world.execution("r0")["steps"][0]["attempt_count"] == 1


def test_a_runner_whose_clock_was_set_back_since_its_lease_gives_the_slot_back(world):
    queued(world, 1, rate="1/s")
    late = world.stall(only_run, after=writes.lease)
    world.jump(to=at("11:50"))
    late.resume()
    world.jump(to=at("12:00"))
    world.advance("5s")
    [attempt] = world.execution("r0")["steps"][0]["attempts"]
    assert (called(world), attempt["finished_at"] >= attempt["started_at"]) == (["r0"], True)


def test_a_slot_that_is_given_back_does_not_count_against_the_rate(world):
    queued(world, 1, rate="1/h")
    late = world.stall(only_run, after=writes.lease)
    world.jump("5s")
    late.resume()
    world.tick()
    assert called(world) == ["r0"]


def test_a_cancel_during_the_call_also_leaves_the_slot_to_the_job(world):
    queued(world, 2, {"callback": "1h"}, concurrency=1)
    runner = world.stall(only_run, before=writes.result)
    world.post("/v1/executions/r0/cancel", {})
    runner.resume()
    world.advance("10m")
    assert (called(world), counts(world)) == (["r0"], (1, 1))
    call_back(world, 0, 409)
    assert called(world) == ["r0", "r1"]


def test_lost_replies_take_and_free_one_slot(world):
    queued(world, 1, concurrency=1)
    world.do(only_run, LostReply(writes.lease))
    world.start(execution_id="r1")
    world.do(only_run, LostReply(writes.result))
    assert (called(world), counts(world)) == (["r0", "r1"], (0, 0))


def beginnings(world):
    return sorted(parse_time(each["steps"][0]["attempts"][0]["started_at"]) for each in world.executions())


def test_no_span_holds_more_beginnings_than_the_rate(world):
    queued(world, 12, rate="5/s")
    world.advance("5s")
    times = beginnings(world)
    assert all(later - earlier >= 1000 for earlier, later in zip(times, times[5:], strict=False))
    assert times[-1] - times[0] <= 2100


def test_a_slow_rate_is_spread_evenly(world):
    queued(world, 6, rate="4/m")
    world.advance("2m")
    times = beginnings(world)
    assert [round((each - times[0]) / 1000) for each in times] == [0, 15, 30, 45, 60, 75]


def test_a_further_attempt_goes_to_the_back(world):
    queued(world, 3, {"retry": {"backoff": "0s"}}, concurrency=1)
    world.replies("/job", 500, 200)
    world.tick()
    assert called(world) == ["r0", "r1", "r2", "r0"]


def test_new_limits_apply_to_runs_that_wait(world):
    queued(world, 4, {"callback": "1d"}, concurrency=1)
    world.tick()
    world.put("/v1/queues/q", {"concurrency": 2, "max_wait": "1h"})
    world.tick()
    assert counts(world) == (2, 2)
    world.advance("61m")
    assert Counter(each["status"] for each in world.executions()) == {"WAITING": 2, "TIMED_OUT": 2}
    assert world.execution("r3")["error"] == 'run: It waited 1h in the queue "q"'
    assert counts(world) == (2, 0)


def test_a_run_reads_its_cursor_only_once_it_has_a_slot(world):
    queued(world, 2, {"yields": "Cursor"}, concurrency=1)
    world.replies("/job", "first", "second")
    world.tick()
    assert world.received("/job", "objects") == [{}, {"Cursor": "first"}]


def test_a_run_in_line_is_live_for_its_schedules_overlap(world):
    queued(world)
    world.post("/v1/queues/q/pause", {})
    world.schedule()
    world.advance("3m")
    assert (world.skips(), counts(world)) == ([("overlap", 2)], (0, 1))


def test_a_lone_step_costs_two_more_reads_and_writes_and_waiting_costs_nothing(world):
    idle = world.cost_of(world.tick)
    world.start()
    plain = world.cost_of(world.tick)
    queued(world, 1, concurrency=1, rate="5/s")
    assert world.cost_of(world.tick) == (plain[0] + 2, plain[1] + 2)
    world.post("/v1/queues/q/pause", {})
    world.post("/v1/executions", {"executions": [{"workflow": "job"}] * 50})
    world.tick()
    assert (counts(world), world.cost_of(world.tick)) == ((0, 50), idle)


def test_a_round_fills_more_slots_than_one_batch_of_leases_holds(world, monkeypatch):
    monkeypatch.setattr(leasing, "BATCH", 2)
    queued(world, step={"callback": "1h"}, concurrency=5)
    world.post("/v1/queues/q/pause", {})
    world.post("/v1/executions", {"executions": [{"workflow": "job"}] * 5})
    world.tick()
    world.post("/v1/queues/q/resume", {})
    sizes, write_each = [], rounds.write_each

    async def counted(engine, pending, settle, **options):
        sizes.append(len(pending))
        return await write_each(engine, pending, settle, **options)

    monkeypatch.setattr(rounds, "write_each", counted)
    world.tick()
    assert (sizes[0], counts(world)) == (5, (5, 0))
