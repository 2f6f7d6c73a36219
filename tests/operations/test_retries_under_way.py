"""Attention counts a retry until it has ended."""

from tests.support.one_store import on_each_store


@on_each_store
def test_a_retry_is_under_way_until_it_fails_again_or_completes(world):
    def counts():
        seen = world.get("/v1/attention")
        return seen["unresolved"], seen["retrying"]

    world.workflow("job", retry={"attempts": 1})
    world.replies("/job", 500, 500, 200)
    run = world.run()["execution_id"]
    for after in ((1, 0), (0, 0)):
        run = world.post(f"/v1/executions/{run}/retry")["execution_id"]
        assert counts() == (0, 1)
        world.tick()
        assert counts() == after
