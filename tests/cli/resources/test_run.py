def test_waiting_exits_as_the_run_ended(cli, world):
    run_id = cli("run", "start", "job", "--id", "a").stdout.strip()
    cli("run", "wait", run_id, "--timeout", "0s", code=5)
    world.replies("/job", 400)
    world.tick()
    assert "FAILED" in cli("run", "wait", run_id, code=3).stderr
    cli("run", "start", "job", "--id", "a", "--wait", code=3)
    world.replies("/job", 200)
    retry_id = cli.json("run", "retry", run_id)["execution_id"]
    world.tick()
    assert cli.json("run", "wait", retry_id)["status"] == "COMPLETED"


def test_a_review_is_answered_by_the_name_of_its_step(cli, world):
    world.workflow("ask", steps=[{"name": "one", "review": "?"}, {"name": "two", "review": "?"}])
    run_id = world.run("ask")["execution_id"]
    assert 'Approved step "one"' in cli("run", "approve", run_id, "--by", "Ada").stdout
    world.tick()
    cli("run", "approve", run_id, "--step", "one", code=1)
    assert cli.json("run", "reject", run_id)["status"] == "FAILED"
    assert "waits for no review" in cli("run", "approve", run_id, code=1).stderr


def test_a_waiting_run_shows_its_question(cli, world):
    world.workflow("ask", review="Ship it?")
    run_id = world.run("ask")["execution_id"]
    assert 'review "Ship it?" at step run' in cli("run", "list", "--waiting", "review").stdout
    assert 'review "Ship it?" at step run, until 2027-' in cli("run", "get", run_id).stdout


def test_advice_names_commands_and_not_routes(cli):
    assert "`tickwork apply FILE`" in cli("run", "start", "absent", code=1).stderr
    assert "`tickwork schedule list`" in cli("schedule", "get", "absent", code=1).stderr


def test_a_list_says_when_it_is_cut_short(cli, world):
    first, _ = world.start(), world.start()
    assert "--limit 0" in cli("run", "list", "--limit", "1").stderr
    cli("run", "cancel", first, "--reason", "not needed")
    assert [each["execution_id"] for each in cli.json("run", "list", "--status", "cancelled")] == [first]
    assert "not needed" in cli("run", "get", first).stdout


def test_a_start_can_be_put_off(cli, world):
    for flags in (("--delay", "3d"), ("--run-at", "2027-01-07T13:00+01:00")):
        run_id = cli("run", "start", "job", *flags).stdout.strip()
        assert "2027-01-07T12:00:00Z" in cli("run", "get", run_id).stdout
