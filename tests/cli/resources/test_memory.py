"""`tickwork memory`, and what `tickwork workflow delete` does to memory."""

import pytest

from tests.runner.test_memory_by_input import HANDLE, ONE, TWO, booked, cursors, sync
from tests.support.world import at

OF_TWO = ("--workflow", "job", "--input", '{"tenant": 2}')


def test_one_inputs_memory_is_shown_set_cleared_and_forgotten(cli, world):
    sync(world, HANDLE, memory="input")
    for run, given in (("a", ONE), ("b", TWO)):
        world.run(execution_id=run, input=given)
    assert cli("memory", "get", *OF_TWO).stdout == 'cursor  "b"\n'
    assert cli("memory", "set", *OF_TWO, "--cursor", '{"at": 1.10}').stdout == 'cursor  {"at":1.10}\n'
    cli("memory", "clear", *OF_TWO, typed="n\n", code=1)
    assert cli.json("memory", "get", *OF_TWO) == {"cursor": {"at": 1.1}}
    cli("memory", "clear", *OF_TWO, "--yes")
    assert cli.json("memory", "items", *OF_TWO, "--failed") == []
    [item] = cli.json("memory", "items", *OF_TWO)
    assert '{"n":7}  b:handle:0' in cli("memory", "items", *OF_TWO).stdout
    cli("memory", "forget", item["key"], *OF_TWO)
    for given in (ONE, TWO):
        world.run(input=given)
    assert (cursors(world)[2:], len(booked(world))) == (["a", None], 3)


def test_a_schedules_since_is_set_without_touching_its_cursor(cli, world):
    world.schedule()
    cli("memory", "set", "--schedule", "s", "--cursor", "0")
    assert cli.json("memory", "set", "--schedule", "s", "--since", at("08:00")) == {"since": at("08:00"), "cursor": 0}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("get",), "--schedule ID or --workflow NAME"),
        (("get", "--schedule", "s", "--workflow", "job"), "--schedule ID or --workflow NAME"),
        (("set", "--workflow", "job"), "--cursor, --since or both"),
        (("set", "--workflow", "job", "--cursor", "abc"), "is not JSON"),
        (("get", *OF_TWO), "memory: input"),
    ],
)
def test_a_mistake_is_refused_with_advice(cli, arguments, advice):
    assert advice in cli("memory", *arguments, code=1).stderr


@pytest.mark.parametrize(
    ("flags", "question", "cursor"), [((), "job and its memory?", None), (("--keep-memory",), "job?", 1)]
)
def test_deleting_a_workflow_says_whether_its_memory_goes(cli, world, flags, question, cursor):
    world.put("/v1/workflows/job/memory", {"cursor": 1})
    assert question in cli("workflow", "delete", "job", *flags, typed="y\n").stderr
    world.workflow("job")
    assert world.get("/v1/workflows/job/memory") == {"cursor": cursor}
