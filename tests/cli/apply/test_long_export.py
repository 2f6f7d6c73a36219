"""An export is written as it is read, so it must be safe to break off."""

import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout

import pytest

from tests.cli.commands import Cli
from tests.cli.processes import clean_environment
from tests.support.one_store import on_each_store
from tickwork.cli import app
from tickwork.client import Client, TickworkError

each_format = pytest.mark.parametrize("options", [[], ["--json"]], ids=["yaml", "json"])


@pytest.fixture
def many(world):
    """Several pages of them."""
    world.fill(350, interval="1h", labels={"by": "git"}, input={"text": "two\nlines\n"})


@pytest.fixture
def export(cli, tmp_path, monkeypatch):
    """Exports to a file, and calls `on_schedule(number, path)` as each schedule comes from the server."""
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)

    def export(*options, on_schedule):
        path, real = tmp_path / "exported", Client.list_schedules

        def watched(*arguments, **filters):
            for number, view in enumerate(real(*arguments, **filters)):
                on_schedule(number, path)
                yield view

        with monkeypatch.context() as patch, path.open("w") as file, redirect_stdout(file):
            patch.setattr(Client, "list_schedules", watched)
            return app(["export", *options], standalone_mode=False) or 0

    return export


def assert_refused(cli, path):
    assert cli.json("apply", str(path), "--prune", "by=git", code=1)["changes"] == []


@on_each_store
@pytest.mark.parametrize("options", [[], ["--json"], ["--label", "by=git"], ["--label", "by=none", "--json"]])
def test_a_long_export_has_the_bytes_of_a_file_written_in_one_piece(world, many, cli, options, monkeypatch):
    world.workflow("shell", script="a\nb\n")
    world.schedule("007", workflow="shell", description="Zoë\x85")
    in_batches = cli("export", *options).stdout
    monkeypatch.setattr("tickwork.cli.export._BATCH", 1000)
    assert in_batches == cli("export", *options).stdout


def test_an_empty_server_exports_empty_sections(tickwork):
    assert Cli(tickwork)("export").stdout == "calendars: {}\nqueues: {}\nworkflows: {}\nschedules: {}\n"


@each_format
def test_output_comes_while_it_reads_and_a_kill_at_any_moment_leaves_a_file_that_apply_refuses(
    many, cli, export, tmp_path, options
):
    states = set()
    assert export(*options, on_schedule=lambda _, path: states.add(path.read_bytes())) == 0
    assert b"s000099" in max(states, key=len)
    for state in states:
        (tmp_path / "killed").write_bytes(state)
        assert_refused(cli, tmp_path / "killed")
    assert cli("apply", str(tmp_path / "exported")).stdout == "351 unchanged.\n"


def test_an_export_that_loses_its_server_says_that_the_output_is_not_whole(many, cli, export, tmp_path, capsys):
    def lose_server(number, _):
        if number == 220:
            raise TickworkError("UNREACHABLE", "no answer")

    assert export(on_schedule=lose_server) == 4
    assert "The export is incomplete" in capsys.readouterr().err
    assert_refused(cli, tmp_path / "exported")


@pytest.mark.parametrize("flags", ["-B", "-Bu"], ids=["buffered", "unbuffered"])
def test_a_disk_that_fills_between_two_schedules_leaves_a_file_that_apply_refuses(many, cli, tmp_path, flags):
    room = cli("export").stdout.index("  s000150:")
    limit = f"import resource as r, tickwork.cli; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room})); tickwork.cli.main()"
    with (tmp_path / "exported").open("w") as file:
        command = [sys.executable, flags, "-c", limit, "export"]
        done = subprocess.run(command, env=clean_environment() | cli.env, stdout=file, stderr=subprocess.PIPE)
    assert_refused(cli, tmp_path / "exported")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, b"The output cannot be written: File too large")


def test_memory_does_not_grow_with_the_schedules(world, export):
    world.fill(1000, interval="1h", input="x" * 10_000)
    held = []
    tracemalloc.start()
    try:
        export("--json", on_schedule=lambda *_: held.append(tracemalloc.get_traced_memory()[0]))
    finally:
        tracemalloc.stop()
    assert min(held[800:]) - min(held[200:400]) < 3_000_000, "the 600 schedules between are 6 MB"


def test_it_warns_of_a_workflow_that_was_made_too_late_to_be_in_the_file(world, many, export, capsys):
    def add_one(number, _):
        if number == 0:
            world.workflow("late")
            world.schedule("z", workflow="late")

    assert export(on_schedule=add_one) == 0
    assert "z needs the workflow late, which is not in the file" in capsys.readouterr().err
