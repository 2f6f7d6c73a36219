"""Credentials in what `export` and `apply` print."""

import json

from tests.cli.commands import Cli
from tests.keys.callers import key
from tickwork.model.masks import MASKED

HOST = "https://example.com"


def test_a_readers_export_is_masked_and_apply_refuses_it_before_it_writes_anything(world, cli, tmp_path):
    world.schedule(input={"password": "hunter2"})
    world.workflow("job", url="https://ann:hunter2@example.com/")
    assert cli("export").stdout.count("hunter2") == 2
    exported = Cli(key(world, "reader", "read"))("export")
    assert exported.stdout.count(MASKED) == 2 and "hunter2" not in exported.output
    assert "job has a masked value in url" in exported.stderr
    assert "s has a masked value in input.password" in exported.stderr
    (file := tmp_path / "all.yaml").write_text(exported.stdout.replace(MASKED, "changed", 1))
    assert f"schedules.s.input.password: this has {MASKED}" in cli("apply", str(file), code=1).output
    assert cli("export").stdout.count("hunter2") == 2


def test_apply_prints_neither_the_old_credential_nor_the_new_one(world, cli, tmp_path):
    world.workflow("job", url=f"{HOST}?token=hunter2")
    file = tmp_path / "all.json"
    schedule = {"workflow": "job", "cron": "@daily", "input": {"api_key": "hunter4"}}
    file.write_text(json.dumps({"workflows": {"job": {"url": f"{HOST}?token=hunter3"}}, "schedules": {"s": schedule}}))
    assert "hunter" not in cli("apply", str(file), "--dry-run", "--json").output
    printed = cli("apply", str(file)).output
    assert "hunter" not in printed and "A masked value changes" in printed
    assert world.get("/v1/workflows/job")["steps"][0]["url"].endswith("hunter3")
    assert world.view()["input"] == {"api_key": "hunter4"}


def test_apply_does_not_warn_of_a_called_workflow_that_the_file_defines(cli, tmp_path):
    (file := tmp_path / "all.json").write_text(json.dumps({"workflows": {"a": {"call": "b"}, "b": {"url": HOST}}}))
    printed = cli("apply", str(file)).output
    assert "2 created" in printed and "Warning" not in printed
