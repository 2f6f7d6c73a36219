"""Credentials in what `export` and `apply` print."""

import json

import pytest

from tests.cli.commands import Cli
from tests.keys.callers import key
from tickwork.model.text.masks import MASKED

HOST = "https://example.com"
ADDRESS = "ops@example.com"


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_SECRET_SMTP_USER": ADDRESS}


def test_a_readers_export_is_masked_and_apply_refuses_it_before_it_writes_anything(world, cli, tmp_path):
    world.schedule(input={"password": "hunter2"})
    world.workflow("job", url="https://ann:hunter2@example.com/")
    assert cli("export").stdout.count("hunter2") == 2
    exported = Cli(key(world, "reader", "read"))("export", code=1)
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


def test_a_file_that_holds_a_secrets_value_applies_as_unchanged_and_its_export_fails(world, cli, tmp_path):
    def apply(text, *flags):
        described = {"description": text}
        sections = {"calendars": {"c": described}, "queues": {"q": described | {"concurrency": 1}}}
        sections["workflows"] = {"w": described | {"url": HOST}}
        sections["schedules"] = {"s": {"workflow": "job", "cron": "@daily", "input": {"to": text}}}
        (file := tmp_path / "all.json").write_text(json.dumps(sections))
        return cli("apply", str(file), *flags).output

    assert "4 created" in apply(ADDRESS)
    assert "4 unchanged" in apply(ADDRESS, "--dry-run") and "4 unchanged" in apply(ADDRESS)
    exported = cli("export", code=1)
    assert ADDRESS not in exported.output and "4 definitions" in exported.stderr
    assert "4 updated" in apply(world.token)


def test_a_masked_description_does_not_block_an_edit_of_another_field(world, cli):
    etag = world.put("/v1/calendars/c", {"description": f"Ask {ADDRESS}"})["etag"]
    cli("calendar", "put", "c", "--closed", "2027-12-24")
    assert world.get("/v1/calendars/c")["closed"] == ["2027-12-24"]
    cli("calendar", "put", "c", "--unset", "closed")
    assert world.get("/v1/calendars/c")["etag"] == etag
