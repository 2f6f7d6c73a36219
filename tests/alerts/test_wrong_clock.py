"""`warn_after` when the machine's clock jumps forward and comes back."""

from tests.support.world import World, at


def test_a_run_that_began_by_the_wrong_clock_still_warns_in_time(tickwork_sqlite, receiver, tickwork_env):
    with World(tickwork_sqlite, receiver, env=tickwork_env) as world:
        world.distrust_the_clock()
        world.workflow("slack", send="input")
        world.workflow("job", callback="5h", notify="slack", warn_after="10m")
        world.tick()
        world.jump("30d")
        world.advance("3m")
        world.run(execution_id="r")
        world.jump(to=at("12:05"))
        world.advance("5m")
        assert world.received("/slack", "event") == []
        world.advance("15m")
        assert world.received("/slack", "event") == ["slow"]
