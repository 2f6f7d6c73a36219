"""Servers on one store divide the due work, and step in for one that falls silent."""

import asyncio

from tests.support.one_store import on_each_store
from tests.support.world import only_run
from tickwork.dispatch.replicas import Assignment, on_the_roster
from tickwork.model.roster import Roster
from tickwork.records.encoding import decode
from tickwork.rules.replicas import LISTED_FOR, RENEW_EVERY, renewed
from tickwork.scheduler.tick import TickReport, tick

NAMES = ["a", "b", "c"]


def replica(world, name):
    """Returns a function that makes one tick as that replica, and answers how many times it started."""
    share = Assignment(lambda: world._now, name)
    share.names = NAMES

    async def look(engine):
        report = TickReport()
        with share.poll() as takes:
            await tick(engine, report, engine.now() + 45_000, takes=takes)
        return report.started

    return lambda: world.do(look)


def test_each_replica_starts_a_part_and_together_they_start_all(world):
    world.fill(60, cron="* * * * *")
    world.jump("1m")
    parts = [replica(world, name)() for name in NAMES]
    assert sum(parts) == 60
    assert all(parts)


def test_the_share_of_a_silent_replica_is_taken_by_the_next_one_and_then_by_any(world):
    world.fill(60, cron="* * * * *")
    world.jump("1m")
    survivor, started = replica(world, "a"), []
    for _ in range(3):
        started.append(survivor())
        assert survivor() == 0
        world.jump("2s")
    assert all(started)
    assert sum(started) == 60
    world.do(only_run)
    assert len(world.delivered()) == 60


def test_work_that_is_long_overdue_after_an_outage_is_still_shared(world):
    world.fill(60, cron="* * * * *")
    one = replica(world, "a")
    assert one() == 0
    world.jump("90s")
    assert 0 < one() < 60


def test_the_roster_drops_the_silent_and_is_rewritten_only_now_and_then():
    roster = renewed(renewed(Roster(), "b", True, 0), "a", False, 0)
    assert renewed(roster, "a", False, RENEW_EVERY - 1) == roster != renewed(roster, "a", False, RENEW_EVERY)
    assert [each.name for each in renewed(roster, "a", False, LISTED_FOR).replicas] == ["a"]


@on_each_store
def test_servers_that_start_together_are_all_listed_and_leave_no_record(world):
    async def three_servers(engine):
        async with (
            on_the_roster(engine, ticks=True) as first,
            on_the_roster(engine, ticks=True) as second,
            on_the_roster(engine, ticks=False) as third,
        ):
            while not all(executions.names for _, executions in (first, second, third)):
                await asyncio.sleep(0.01)
            return decode((await engine.store.scan("replicas", None, 1)).records[0])

    assert sorted(each.ticks for each in world.do(three_servers).replicas) == [False, True, True]
    assert world.record(Roster, "roster") is None
