"""A page ends early when its records are large, and the pages together still hold everything once."""


def test_a_page_of_large_records_is_short_and_the_timeline_loses_nothing_to_it(world):
    world.schedule(cron="@never", input="x" * 250_000)
    world.jump("1s")
    started = {world.trigger(overlap="allow")["execution_id"] for _ in range(40)}
    assert len(world.get("/v1/executions", limit=1000)["executions"]) < 40
    assert sorted(each["execution_id"] for each in world.executions()) == sorted(started)
    assert [each["kind"] for each in world.timeline()] == ["change"] + ["execution"] * 40
