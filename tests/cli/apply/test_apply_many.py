"""Files long enough for `apply` to share dry runs, and to make several calls at once."""

import json
import threading

import pytest

from tests.cli.apply import test_apply_and_export
from tests.cli.apply.test_apply_and_export import NUMBERS, TEXTS, ids
from tickwork.cli.apply import calls
from tickwork.client import Client, TickworkError
from tickwork.model.text.jsontext import loads
from tickwork.model.yamltext.writing import fields_to_yaml, to_yaml

apply = test_apply_and_export.apply
NAMES = [f"s{number:02}" for number in range(calls.FEW + 2)]


def many(fields="workflow: job, interval: 1h", names=NAMES):
    return "schedules:\n" + "".join(f"  {name}: {{{fields}, input: {name}}}\n" for name in names)


def before_each_put(monkeypatch, act):
    real = Client.put_schedule

    def put(self, name, **fields):
        act(name, fields["dry_run"])
        return real(self, name, **fields)

    monkeypatch.setattr(Client, "put_schedule", put)


def outcomes(result):
    return {each["name"]: each["outcome"] for each in json.loads(result.stdout)["changes"]}


def test_many_schedules_are_saved_after_their_workflow_each_with_its_history(world, apply):
    text = many("workflow: new, interval: 1h") + "workflows: {new: {review: Go}}"
    assert apply(text).stdout.endswith(f"{len(NAMES) + 1} created, 0 unchanged.\n")
    assert [view["input"] for view in world.every("/v1/schedules", "schedules")] == NAMES
    assert sorted(each["name"] for each in world.every("/v1/history", "entries") if each["kind"] == "schedule") == NAMES
    assert apply(text).stdout == f"{len(NAMES) + 1} unchanged.\n"


def test_the_largest_of_alike_schedules_is_tried_and_all_get_its_warning(apply, monkeypatch):
    tried = []
    before_each_put(monkeypatch, lambda name, _: tried.append(name))
    text = many("workflow: job, cron: '*/45 * * * *'", ["a", "longest", "c"]) + "  d: {workflow: job, cron: '@daily'}"
    assert apply(text, "--dry-run").stdout.count("For even gaps") == 3
    assert tried == ["longest", "d"]


def test_a_fault_that_only_the_server_sees_is_named_on_every_line_that_has_it(world, apply, monkeypatch):
    def refuse(name, _):
        if name != "s07":
            raise TickworkError("INVALID_SCHEDULE", "no", 400, {"error": {"field": "interval", "message": "no"}})

    before_each_put(monkeypatch, refuse)
    errors = json.loads(apply(many(), "--json", code=1).stdout)["errors"]
    expected = [(line, f"schedules.{name}.interval") for line, name in enumerate(NAMES, 2) if name != "s07"]
    assert [(each["line"], each["field"]) for each in errors] == expected
    assert ids(world) == []


@pytest.mark.parametrize(("status", "outcome"), [(403, "not_written"), (503, "unknown")])
def test_a_stop_among_many_says_exactly_what_was_written_and_prunes_nothing(world, apply, monkeypatch, status, outcome):
    def fail(name, dry_run):
        if name == "s03" and not dry_run:
            raise TickworkError("ANY", "no", status)

    world.schedule("gone", labels={"by": "git"})
    before_each_put(monkeypatch, fail)
    told = outcomes(apply(many(), "--json", "--prune", "by=git", code=1))
    assert (told.pop("s03"), told.pop("gone"), told[NAMES[-1]]) == (outcome, "not_written", "not_written")
    assert ids(world) == ["gone", *(name for name in told if told[name] == "written")]
    assert set(told.values()) == {"written", "not_written"}


def test_ctrl_c_does_not_wait_for_the_calls_under_way_and_begins_no_more():
    silence, begun = threading.Event(), []

    def interrupt(item, error):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calls.call_each(NAMES, lambda name: name == "s00" or silence.wait(), interrupt, begun.append)
    silence.set()
    assert begun == NAMES[: calls.AT_ONCE]


def test_a_terminal_shows_how_many_are_done(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with calls.progress("Writing", 70) as advance:
        advance(30)
    assert "30/70" in capsys.readouterr().err


def test_a_diff_spells_values_as_an_export_does():
    plain = {"a": {"b c": 1, "d": {"e": "Europe/Paris", "f": -2}}, "t": True, "e": {}, "l": [1], "n": loads(NUMBERS)}
    for value in (plain, *({text: "a", "v": text, "in": {"v": text}} for text in TEXTS)):
        assert fields_to_yaml(value) == to_yaml(value)
