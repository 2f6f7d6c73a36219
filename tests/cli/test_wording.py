"""Help and errors speak of commands and flags, not of routes and Python's types."""

import re

import pytest

from tests.cli.commands import Cli
from tickwork.cli import COMMANDS, load_command


def commands(words, command):
    yield words
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands((*words, word), inner)


def test_no_help_shows_a_python_type():
    every = [(), *(words for name in COMMANDS for words in commands((name,), load_command(name)))]
    helps = {words: Cli()(*words, "--help").stdout for words in every}
    assert [words for words, text in helps.items() if re.search(r"<(bool|str|int|list|path|File)", text)] == []
    assert re.search(r"--json +Print JSON", helps["queue", "put"])
    assert re.search(r"--limit +LIMIT\b", helps["run", "list"])


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("calendar get nope", "tickwork calendar put"),
        ("calendar days nope", "tickwork calendar put"),
        ("preview @daily --calendar nope", "tickwork calendar put"),
        ("queue get nope", "tickwork queue put"),
        ("workflow get nope", "tickwork apply"),
        ("schedule get nope", "tickwork schedule list"),
        ("schedule create s --workflow job --cron @daily", "tickwork schedule update"),
        ("schedule hook s", "--rotate"),
        ("key revoke nope --yes", "tickwork key list"),
        ("rollback nope", "tickwork history"),
    ],
)
def test_an_error_advises_a_command_and_not_a_route(world, cli, command, advice):
    world.schedule()
    world.post("/v1/schedules/s/hook")
    said = cli(*command.split(), code=1).stderr
    assert advice in said
    assert not re.search("/v1/|PUT|GET", said)
