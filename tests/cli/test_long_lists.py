import tracemalloc

import pytest

from tickwork.client import Client


@pytest.mark.parametrize("line", ["schedule list", "apply empty.yaml --prune by=git"])
def test_a_command_does_not_hold_every_schedule_that_it_reads(world, cli, monkeypatch, tmp_path, line):
    world.fill(1000, interval="1h", input="x" * 10_000)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.yaml").write_text("schedules: {}")
    held, real = [], Client.list_schedules

    def watched(*arguments, **filters):
        filters.pop("label", None)  # Or the server would leave out all of them.
        for view in real(*arguments, **filters):
            held.append(tracemalloc.get_traced_memory()[0])
            yield view

    monkeypatch.setattr(Client, "list_schedules", watched)
    tracemalloc.start()
    try:
        cli(*line.split())
    finally:
        tracemalloc.stop()
    assert min(held[800:]) - min(held[200:400]) < 3_000_000, "the 600 schedules between are 6 MB"


def test_a_list_as_json_is_one_array_however_long(world, cli):
    assert cli("schedule", "list", "--json").stdout == "[]\n"
    world.fill(150, interval="1h")
    assert cli.json("schedule", "list") == world.every("/v1/schedules", "schedules")
