"""What work costs in documents read and written, which is what Firestore bills."""


def test_an_idle_tick_and_a_page_of_the_list_cost_the_same_among_many_schedules(world):
    world.fill(3000, cron="@yearly")
    assert world.cost_of(world.tick) == (2, 1)
    assert world.cost_of(lambda: world.get("/v1/schedules", limit=25)) == (26, 0)
    assert world.cost_of(lambda: world.get("/v1/schedules", prefix="s00299")) == (10, 0)


def test_a_plain_fire_costs_four_writes_and_three_reads(world):
    world.schedule()
    world.jump("1m")
    reads, writes = world.cost_of(world.tick)
    assert world.view()["last_status"] == "COMPLETED"
    # Any tick also writes its heartbeat, and looks for due executions.
    assert (reads - 1, writes - 1) == (3, 4)
