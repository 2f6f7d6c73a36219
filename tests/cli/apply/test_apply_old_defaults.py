"""`export` and `apply` on a store whose definitions were saved under defaults that have changed since."""

# ruff: noqa: F811 - the tests ask for fixtures that are imported

import json

from tests.cli.apply.test_apply_and_export import apply  # noqa: F401
from tests.formats.test_old_defaults import cli, recorded, world  # noqa: F401
from tests.support.one_store import on_each_store

SECTIONS = ("calendars", "workflows", "schedules")


def marked(world):
    views = [view for things in SECTIONS for view in world.every(f"/v1/{things}", things)]
    return {view.get("name") or view["schedule_id"] for view in views if view["old_defaults"]}


def updates(result):
    return {each["name"]: each["fields"] for each in json.loads(result.stdout)["changes"] if each["fields"]}


@on_each_store
def test_applying_an_export_keeps_each_old_value_and_only_clears_the_marks(world, cli, apply):
    exported, before = cli("export").stdout, marked(world)
    assert "old_defaults" not in exported
    assert {"daily", "lenient", "billing", "google", "il"} <= before
    assert updates(apply(exported, "--json")) == {name: ["old_defaults"] for name in before}
    assert (marked(world), cli("export").stdout) == (set(), exported)
    assert updates(apply(exported, "--json")) == {}


def test_a_file_without_the_field_shows_the_new_default_as_a_diff_and_saves_it(world, cli, apply):
    file = cli.json("export")
    old_values = [
        file["schedules"]["daily"].pop("missed_after"),
        file["workflows"]["lenient"].pop("strict"),
        file["workflows"]["google"].pop("idempotent"),
        file["workflows"]["billing"]["steps"][1].pop("on_item_failure"),
        file["calendars"]["il"].pop("weekend"),
    ]
    assert old_values == ["3m", False, True, "continue", ["SAT", "SUN"]]
    removed = {line.strip("- ") for line in apply(json.dumps(file)).stdout.splitlines() if line.startswith("  - ")}
    assert {"missed_after: 3m", "strict: false", "idempotent: true", "on_item_failure: continue", "weekend:"} <= removed
    assert (world.view("daily")["missed_after"], world.get("/v1/calendars/il")["weekend"]) == (None, None)
    assert (marked(world), updates(apply(json.dumps(file), "--json"))) == (set(), {})
