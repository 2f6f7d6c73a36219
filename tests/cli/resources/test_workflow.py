def test_a_workflow_is_listed_shown_and_deleted_once_nothing_names_it(cli, world):
    world.schedule()
    assert "job" in cli("workflow", "list").stdout
    assert world.receiver.url("/job") in cli("workflow", "get", "job").stdout
    cli("workflow", "delete", "job", "--yes", code=1)
    cli("schedule", "delete", "s", "--yes")
    cli("workflow", "delete", "job", "--yes")
    assert cli.json("workflow", "list") == []
