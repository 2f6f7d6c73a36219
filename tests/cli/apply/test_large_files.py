"""Past a limit, a file is refused at once. The time is the process's own, so that a busy machine does not count."""

import io
import json
import time
from contextlib import contextmanager

import pytest
import typer

from tests.cli.apply.test_apply_and_export import apply  # noqa: F401
from tickwork.cli.common.diffs import diff_lines
from tickwork.cli.common.output import confirm

# ruff: noqa: F811

SCHEDULE = "schedules:\n  big:\n    workflow: job\n    interval: 1h\n    input: {}\n"


@contextmanager
def within_cpu_seconds(seconds):
    began = time.thread_time()
    yield
    assert time.thread_time() - began < seconds


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("apply {}", "32 MiB"),
        ("run start job --input @{}", "2 MiB"),
        ("run approve r --output @{}", "2 MiB"),
        ("schedule trigger s --input @{}", "2 MiB"),
        ("schedule create s --input @{}", "2 MiB"),
        ("schedule update s --input @{}", "2 MiB"),
    ],
)
def test_a_huge_file_is_refused_without_being_read_to_its_end(cli, tmp_path, command, limit):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(64 * 2**20)
    with within_cpu_seconds(1):
        assert f"over the limit of {limit}" in cli(*command.format(tmp_path / "huge").split(), code=1).stderr


def test_a_file_of_too_many_small_values_is_refused_before_it_is_parsed(apply):
    with within_cpu_seconds(1):
        assert "over the limit of 1,000,000" in apply("x-data: [" + "1," * 1_000_000 + "]", code=1).stderr


@pytest.mark.parametrize(
    "value", [list(range(300_000)), [1] * 900_000, "x" * 2_000_000], ids=["numbers", "ones", "text"]
)
def test_an_input_of_two_megabytes_is_refused_within_a_second(apply, value):
    text = SCHEDULE.format(json.dumps(value, separators=(",", ":")))
    with within_cpu_seconds(1):
        said = apply(text, code=1).stderr
    assert said.startswith("f:5: schedules.big.input: it is over the limit of 256 KiB")


def test_inputs_that_each_fit_are_applied_however_large_they_are_together(world, apply):
    entries = {name: {"workflow": "job", "interval": "1h", "input": "x" * 262_000} for name in "abc"}
    apply(json.dumps({"x-notes": {"a": {"input": "x" * 300_000}}, "schedules": entries}))
    assert len(world.view("c")["input"]) == 262_000


def test_a_long_file_full_of_mistakes_gets_only_its_first_errors(apply):
    schedules = {f"s{number}": {"workflow": "jbo", "interval": "1h"} for number in range(300)}
    result = apply(json.dumps({"schedules": schedules}, indent=1), "--json", code=1)
    summary, *errors = json.loads(result.stdout)["errors"]
    assert (summary["message"], len(errors)) == ("it has more errors than these first 200", 200)


def test_a_long_stretch_of_changes_is_shown_whole_and_not_matched_up_line_by_line():
    before = list(range(2200))
    lines = diff_lines({"input": before}, {"input": [each if each % 2 else -each - 1 for each in before]})
    assert [line[0] for line in lines] == ["-"] * 2201 + ["+"] * 2201
    one_change = diff_lines({"input": before}, {"input": [*before[:1500], -1, *before[1501:]]})
    assert [line for line in one_change if line[0] != " "] == ["-   - 1500", "+   - -1"]


def test_only_the_start_of_an_answer_to_a_question_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", typed := io.StringIO("x" * 1_000_000))
    with pytest.raises(typer.Exit):
        confirm("Delete it?")
    assert typed.tell() < 10_000
