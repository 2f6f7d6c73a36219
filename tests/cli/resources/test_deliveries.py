from tests.support.world import at


def test_a_refused_delivery_is_listed_shown_in_the_timeline_and_in_attention_and_dismissed(cli, world):
    world.schedule(cron="@never")
    secret = world.post("/v1/schedules/s/hook", {"overlap": "skip"})["secret"]
    run_id = world.post("/hooks/s", headers={"Authorization": f"Bearer {secret}"})["execution_id"]
    world.post("/hooks/s", status=409, headers={"Authorization": f"Bearer {secret}"})
    assert cli.json("schedule", "deliveries", "s") == world.get("/v1/schedules/s/deliveries")["deliveries"]
    _, refused, started = cli("schedule", "deliveries", "s").stdout.splitlines()
    assert {at("12:00"), "bearer", "overlap"} <= set(refused.split())
    assert started.split()[-2:] == ["started", run_id]
    assert "delivery not run overlap" in " ".join(cli("schedule", "get", "s").stdout.split())
    assert "Refused webhook deliveries\n  s  1 as overlap" in cli("attention").stdout
    cli("schedule", "dismiss", "s", "refused_deliveries")
    assert cli("attention").stdout == "Nothing needs attention.\n"
