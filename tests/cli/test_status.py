def test_status_fails_once_ticks_have_stopped(cli, world):
    world.tick()
    assert "last tick" in cli("status").stdout
    world.jump("10m")
    assert cli.json("status", code=4)["error"]["code"] == "UNAVAILABLE"


def test_a_wrong_token_gets_a_plain_message(cli):
    cli.env["TICKWORK_API_TOKEN"] = "wrong"
    result = cli("status", code=1)
    assert "TICKWORK_API_TOKEN" in result.stderr
    assert not result.stdout
