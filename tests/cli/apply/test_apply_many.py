"""Files long enough for `apply` to send in several requests."""

import json

import pytest

from tests.cli.apply import test_apply_and_export
from tests.cli.apply.test_apply_and_export import NUMBERS, TEXTS, ids
from tests.support.world import FailedWrite
from tickwork.cli.apply import batches
from tickwork.cli.common.diffs import diff_lines
from tickwork.cli.common.output import progress_bars
from tickwork.client import Client, TickworkError
from tickwork.model.text.jsontext import loads
from tickwork.model.workflow import Workflow
from tickwork.model.yamltext.writing import to_yaml
from tickwork.store.port import StoreUnavailable

apply = test_apply_and_export.apply
NAMES = [f"s{number:02}" for number in range(52)]


@pytest.fixture(autouse=True)
def small_requests(monkeypatch):
    monkeypatch.setattr(batches, "FULL_ENTRIES", 10)


def many(fields="workflow: job, interval: 1h", names=NAMES):
    return "schedules:\n" + "".join(f"  {name}: {{{fields}, input: {name}}}\n" for name in names)


def before_each_request(monkeypatch, act):
    real = Client.save_definitions

    def save(self, *, dry_run=False, **fields):
        act(fields["schedules"], dry_run)
        return real(self, dry_run=dry_run, **fields)

    monkeypatch.setattr(Client, "save_definitions", save)


def outcomes(result):
    return {each["name"]: each["outcome"] for each in json.loads(result.stdout)["changes"]}


def test_many_schedules_are_saved_after_their_workflow_each_with_its_history(world, apply):
    text = many("workflow: new, interval: 1h") + "workflows: {new: {review: Go}}"
    assert apply(text).stdout.endswith(f"{len(NAMES) + 1} created, 0 unchanged.\n")
    assert [view["input"] for view in world.every("/v1/schedules", "schedules")] == NAMES
    assert sorted(each["name"] for each in world.every("/v1/history", "entries") if each["kind"] == "schedule") == NAMES
    assert apply(text).stdout == f"{len(NAMES) + 1} unchanged.\n"


def test_each_schedule_is_checked_and_gets_its_own_warning(apply):
    text = many("workflow: job, cron: '*/45 * * * *'", ["a", "longest", "c"]) + "  d: {workflow: job, cron: '@daily'}"
    assert apply(text, "--dry-run").stdout.count("For even gaps") == 3


def test_a_fault_that_only_the_server_sees_is_named_on_every_line_that_has_it(world, apply):
    text = many("workflow: job, cron: '@daily', calendar: c").replace("calendar: c, input: s07", "input: s07")
    errors = json.loads(apply(text + "calendars: {c: {closed: [1970-01-01/9998-12-31]}}", "--json", code=1).stdout)
    expected = [(line, f"schedules.{name}.calendar") for line, name in enumerate(NAMES, 2) if name != "s07"]
    assert [(each["line"], each["field"]) for each in errors["errors"]] == expected
    assert ids(world) == []


def test_a_fault_in_the_last_request_keeps_the_first_from_being_written(world, apply):
    writes = world.store.writes
    assert "f:54: schedules.z.workflow" in apply(many() + "  z: {workflow: jbo, interval: 1h}", code=1).stderr
    assert world.store.writes == writes


def test_definitions_that_name_later_ones_are_sent_with_them(world, apply, monkeypatch):
    monkeypatch.setattr(batches, "FULL_ENTRIES", 1)
    text = (
        "queues: {q: {notify: b}}\nworkflows: {a: {call: c}, b: {url: 'https://example.com', queue: q}, c: {call: b}}"
    )
    assert apply(text).stdout.endswith("4 created, 1 updated, 0 unchanged.\n")
    assert apply(text).stdout == "4 unchanged.\n"


def test_a_cycle_of_calls_may_be_longer_than_a_request(apply, monkeypatch):
    monkeypatch.setattr("tickwork.resources.batches.routes.MOST_ENTRIES", 20)
    text = "workflows:\n" + "".join(f"  w{number}: {{call: w{(number + 1) % 25}}}\n" for number in range(25))
    assert 'there is no workflow "w99"' in apply(text.replace("call: w0", "call: w99"), code=1).stderr
    printed = apply(text).stdout
    assert printed.endswith("25 created, 0 unchanged.\n") and "Warning" not in printed


def test_a_workflow_is_updated_only_after_the_new_one_that_it_calls_is_saved(apply, monkeypatch):
    monkeypatch.setattr(batches, "FULL_ENTRIES", 1)
    real, written = Client.save_definitions, []

    def save(self, *, dry_run=False, **fields):
        written.extend([] if dry_run else fields["workflows"])
        return real(self, dry_run=dry_run, **fields)

    monkeypatch.setattr(Client, "save_definitions", save)
    apply("queues: {q: {notify: job}}\nworkflows: {job: {call: new}, new: {review: Go}}")
    assert written == ["new", "job"]


def test_a_cycle_that_a_failed_write_left_half_saved_is_finished_by_the_retry(world, apply):
    world.store.on_write = FailedWrite(lambda value: isinstance(value, Workflow), StoreUnavailable("it is busy"))
    text = "queues: {q: {notify: b}}\nworkflows: {b: {url: 'https://example.com', queue: q}}"
    assert [each["outcome"] for each in json.loads(apply(text, "--json").stdout)["changes"]] == ["written"] * 3
    assert world.get("/v1/queues/q")["notify"] == "b"


def test_an_entry_that_is_too_large_to_send_is_named_on_its_line(apply):
    said = apply(many(names="ab") + f"  c: {{description: {'x' * 5_000_000}}}", code=1).stderr
    assert said.startswith("f:4: schedules.c: the request is over the limit")


@pytest.mark.parametrize(("status", "outcome"), [(403, "not_written"), (503, "unknown")])
def test_a_stop_among_many_says_exactly_what_was_written_and_prunes_nothing(world, apply, monkeypatch, status, outcome):
    def fail(names, dry_run):
        if "s13" in names and not dry_run:
            raise TickworkError("ANY", "no", status)

    world.schedule("gone", labels={"by": "git"})
    before_each_request(monkeypatch, fail)
    told = outcomes(apply(many(), "--json", "--prune", "by=git", code=1))
    assert {told.pop(name) for name in NAMES[10:20]} == {outcome}
    assert (told.pop("gone"), told[NAMES[-1]]) == ("not_written", "not_written")
    assert ids(world) == ["gone", *(name for name in told if told[name] == "written")]
    assert set(told.values()) == {"written", "not_written"}


def test_ctrl_c_marks_the_request_under_way_as_unknown_and_begins_no_more(world, apply, monkeypatch):
    def interrupt(names, dry_run):
        if "s13" in names and not dry_run:
            raise KeyboardInterrupt

    before_each_request(monkeypatch, interrupt)
    told = outcomes(apply(many(), "--json", code=130))
    assert list(told.values()) == ["written"] * 10 + ["unknown"] * 10 + ["not_written"] * 32
    assert ids(world) == NAMES[:10]


def test_a_request_that_is_repeated_after_a_lost_answer_counts_as_written(world, apply, monkeypatch):
    real = Client.save_definitions
    monkeypatch.setattr(
        Client, "save_definitions", lambda *client, **body: (real(*client, **body), real(*client, **body))[1]
    )
    assert outcomes(apply(many("workflow: job, interval: 1h, paused: true", "a"), "--json")) == {"a": "written"}


def test_a_terminal_shows_how_many_are_done(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress_bars() as add_bar:
        add_bar("Writing", 70)(30)
    assert "30/70" in capsys.readouterr().err


def test_a_diff_spells_values_as_an_export_does():
    plain = {"a": {"b c": 1, "d": {"e": "Europe/Paris", "f": -2}}, "t": True, "e": {}, "l": [1], "n": loads(NUMBERS)}
    for value in (plain, *({text: "a", "v": text, "in": {"v": text}} for text in TEXTS)):
        assert diff_lines(None, value) == [f"+ {line}" for line in to_yaml(value).split("\n")[:-1]]


def test_a_resume_made_after_the_check_survives_since_the_diff_showed_no_pause(world, apply, monkeypatch):
    apply(many("workflow: job, interval: 1h, paused: true", "s"))
    before_each_request(monkeypatch, lambda _, dry_run: dry_run or world.post("/v1/schedules/s/resume"))
    apply(many("workflow: job, interval: 2h, paused: true", "s"))
    assert (world.view()["interval"], world.view()["paused"]) == ("2h", False)


def headings(result):
    return [line for line in result.stdout.splitlines() if not line.startswith(" ")]


def test_many_new_schedules_are_shown_by_a_few_examples_unless_the_full_diff_is_asked_for(apply):
    assert len(headings(apply(many(), "--dry-run", "--full-diff"))) == len(NAMES) + 1
    assert headings(apply(many())) == [
        *(f"create schedule {name}" for name in NAMES[:3]),
        "create 49 more schedules (--full-diff shows each)",
        "52 created, 0 unchanged.",
    ]


def test_an_unusual_edit_is_shown_among_many_that_are_alike(apply):
    apply(many())
    edited = apply(many("workflow: job, interval: 2h").replace("2h, input: s40", "2m, input: s40"), "--dry-run")
    assert headings(edited)[3:5] == [
        "update 48 more schedules in the same way (--full-diff shows each)",
        "update schedule s40",
    ]
    assert "+ interval: 2m" in edited.stdout


def test_each_of_many_deleted_schedules_is_named(apply):
    fields = "workflow: job, interval: 1h, labels: {source: git}"
    apply(many(fields))
    pruned = apply(many(fields, NAMES[:1]), "--prune", "source=git", "--dry-run")
    assert headings(pruned)[:-1] == [f"delete schedule {name}" for name in NAMES[1:]]
    assert pruned.stdout.count("- interval: 1h") == 3


def test_pruning_deletes_each_dependent_before_the_schedule_that_it_waits_for(apply, world):
    fields = "workflow: job, interval: 1h, labels: {source: git}"
    reports = many(f"{fields}, depends_on: [s00, kept]", NAMES[1:]).removeprefix("schedules:\n")
    apply(many(fields, ["kept", "s00"]) + reports)
    pruned = apply(many(fields, ["kept"]), "--prune", "source=git", "--json")
    assert [outcomes(pruned)[name] for name in NAMES] == ["written"] * len(NAMES)
    assert [each["schedule_id"] for each in world.every("/v1/schedules", "schedules")] == ["kept"]


def test_a_refused_deletion_stops_the_pruning_and_each_outcome_is_true(apply, world):
    fields = "workflow: job, interval: 1h, labels: {source: git}"
    apply(many(fields))
    world.schedule("theirs", depends_on=["s02"])
    pruned = apply("schedules: {}", "--prune", "source=git", "--json", code=1)
    left = {each["schedule_id"] for each in world.every("/v1/schedules", "schedules")} - {"theirs"}
    assert left == {name for name, outcome in outcomes(pruned).items() if outcome == "not_written"}
    assert left == set(NAMES[2:])


def test_an_edit_of_another_value_is_shown_though_its_lines_read_the_same(apply):
    def file(switched):
        inputs = {name: {kind: {"enabled": kind == switched(name)} for kind in ("mail", "purge")} for name in NAMES}
        schedules = {name: {"workflow": "job", "interval": "1h", "input": each} for name, each in inputs.items()}
        return to_yaml({"schedules": schedules})

    apply(file(lambda name: None))
    edited = apply(file(lambda name: "purge" if name == "s40" else "mail"), "--dry-run")
    assert "update schedule s40" in headings(edited)
