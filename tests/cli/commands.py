"""The CLI, run in this process against a world."""

import json
from functools import cache

from typer.testing import CliRunner

from tickwork import cli
from tickwork.cli import app

# A real process builds one command once. Here Typer would build it again for each call.
cli.load_command = cache(cli.load_command)


class Cli:
    def __init__(self, world=None):
        self.env = {"TICKWORK_URL": world.url, "TICKWORK_API_TOKEN": world.token} if world else {}

    def __call__(self, *arguments, code=0, typed=None):
        result = CliRunner().invoke(app, arguments, input=typed, env=self.env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)
