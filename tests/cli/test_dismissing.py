import shlex

from tests.support.world import at


def printed_command(output, words):
    line = next(each for each in output.splitlines() if f"tickwork {words}" in each)
    return shlex.split(line.partition("tickwork ")[2])


def test_one_failure_is_dismissed_by_id_and_the_rest_by_filter(cli, world):
    world.replies("/job", 400)
    for name in "abc":
        world.run(execution_id=name)
    assert cli("run", "dismiss", "a", "--note", "Sent by hand").stdout == "Dismissed a.\n"
    assert f"by api-token at {at('12:00')}: Sent by hand" in cli("run", "get", "a").stdout
    assert sorted(cli.json("run", "dismiss", "--workflow", "job", "--yes")["done"]) == ["b", "c"]
    assert cli("attention").stdout == "Nothing needs attention.\n"


def test_attention_prints_the_command_that_retries_a_whole_host(cli, world):
    for name in "ab":
        world.workflow(name)
        world.replies(f"/{name}", 400)
        world.run(name)
        world.workflow(name, url=world.receiver.url("/right"))
    command = printed_command(cli("attention").stdout, "run retry --host")
    assert cli(*command, "--latest", "--yes").stdout == "Retried 2 runs.\n"
    world.advance("2s")
    assert len(world.receiver.calls_to("/right")) == 2


def test_attention_is_empty_once_missed_times_are_dismissed_and_a_pause_is_resumed(cli, world):
    world.schedule(cron="0 * * * *", missed_after="1m")
    world.jump("70m")
    world.tick()
    world.post("/v1/schedules/s/pause")
    assert cli.json("schedule", "dismiss", "s", "missed", "--at", at("13:00"))["dismissed"]
    cli(*printed_command(cli("attention").stdout, "schedule resume"), "--yes")
    assert cli("attention").stdout == "Nothing needs attention.\n"
