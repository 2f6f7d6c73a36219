from pathlib import Path

import pytest

from tests.cli.apply.loading import load_manifest
from tickwork.cli.common.errors import UserError
from tickwork.model.text.jsontext import dumps

JOB = "workflows:\n  job: {url: 'https://example.com'}\n"
SCHEDULE = JOB + "schedules:\n  s:\n    workflow: job\n"
BOMB = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))
MERGE_BOMB = "x-0: &a0 {k: v}\n" + "".join(f"x-{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(90))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, **options):
        Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_manifest(Path("f"), **options)

    return load


def faults(load, content, **options):
    with pytest.raises(UserError) as raised:
        load(content, **options)
    return str(raised.value).splitlines()


def test_the_example_loads():
    assert "heartbeat" in load_manifest(Path(__file__).parents[3] / "examples/schedules.yaml").schedules


@pytest.mark.parametrize(
    "text",
    ["no", "on", "09:30", "2026-12-25", "2026-12-25T09:00:00+01:00", "007", "1_000", "0x1F", "+1", ".5", ".inf", "Zoë"],
)
def test_text_stays_as_written(load, text):
    assert load(f"{SCHEDULE}    interval: 1h\n    input:\n      {text}: {text}").schedules["s"]["input"] == {text: text}


@pytest.mark.parametrize("value", ["1.10", "1e3", "1E+400", "-0", "0.12345678901234567890", "9" * 30, "null", '"1"'])
def test_json_values_are_not_respelled(load, value):
    assert dumps(load(f"{SCHEDULE}    interval: 1h\n    input: {value}").schedules["s"]["input"]) == value


def test_a_file_from_windows(load):
    text = "\ufeffworkflows:\r\n  job:\r\n    script: |\r\n      echo é\r\n      true\r\n"
    assert load(text).workflows == {"job": {"script": "echo é\ntrue\n"}}


def test_json_with_tabs_and_escapes(load):
    text = '{\n\t"workflows":{\n\t\t"job":\t{"url":"https:\\/\\/example.com","description":"\\ud83d\\ude00"}}}'
    assert load(text).workflows["job"] == {"url": "https://example.com", "description": "😀"}


def test_anchors_and_merge_keys(load):
    text = "x-a: &a {workflow: job, interval: 1h}\nx-b: &b {interval: 2h, max_runs: 1}\n"
    text += JOB + "schedules:\n  same: *a\n  both: {max_runs: 2, <<: [*a, *b]}"
    assert load(text).schedules == {
        "same": {"workflow": "job", "interval": "1h"},
        "both": {"workflow": "job", "interval": "1h", "max_runs": 2},
    }


FAULTS = {
    "empty": ("", 1, "empty"),
    "only comments": ("---\n# soon\n", 1, "empty"),
    "a list": ("- a", 1, 'expected "workflows:"'),
    "a list of schedules": ("schedules: [a]", 1, "under its name"),
    "duplicate": (JOB + "  job: {}", 3, 'duplicate key "job", first on line 2'),
    "unknown key": (JOB + "schedule: {}", 3, 'unknown top-level key; did you mean "schedules"?'),
    "latin-1": ((JOB + "# é").encode("latin-1"), 3, "UTF-8"),
    "utf-16": (JOB.encode("utf-16"), 1, "UTF-8"),
    "control": (JOB + "\0", 3, "U+0000"),
    "bare step": (SCHEDULE + "    cron: */5 * * * *\n", 6, 'quotes: "*/5 * * * *"'),
    "bare stars": (SCHEDULE + "    cron: * * * * * # often\n", 6, 'quotes: "* * * * *"'),
    "bare macro": (SCHEDULE + "    cron: @daily\n", 6, 'quotes: "@daily"'),
    "unknown alias": (JOB + "schedules: *absent", 3, "undefined alias"),
    "tab": ("workflows:\n\tjob: {}", 2, "tab"),
    "code fence": ("```yaml\n" + JOB + "```", 1, "code fence"),
    "pasted space": ("workflows:\n  job:\n    method:\xa0GET\n    url: x", 4, "line 3 has a no-break space"),
    "two documents": (JOB + "---\n" + JOB, 3, "another document"),
    "tag": (SCHEDULE + "    interval: 1h\n    input: !env HOME", 7, "tag !env"),
    "bad merge": ("x-a: {<<: 1}", 1, "takes a mapping"),
    "cycle": ("x-a: &a [*a]", 1, "itself"),
    "bomb": (BOMB, 7, "aliases expand"),
    "merge bomb": (MERGE_BOMB, 19, "aliases expand"),
    "deep": ("x-a: " + "[" * 1000 + "]" * 1000, 1, "nested"),
    "other id": (SCHEDULE + "    interval: 1h\n    schedule_id: t", 7, "schedules.s.schedule_id"),
}


@pytest.mark.parametrize(("content", "line", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_names_its_line_and_cause(load, content, line, cause):
    [fault] = faults(load, content)
    assert fault.startswith(f"f:{line}: ")
    assert cause in fault


def test_all_faults_are_reported_in_order(load):
    text = """\
schedules:
  a.b:
    workflow: jbo
    cron: 61 * * * *
  bad id: {workflow: job, interval: 1h, overlpa: skip}
workflows:
  job:
    steps:
      - {name: a, url: "https://example.com"}
      - name: b
        url: nowhere
  shell:
    script: date
  parent: {call: absent}
"""
    assert [fault.split(": ")[:2] for fault in faults(load, text, allow_scripts=False)] == [
        ["f:3", "schedules.a.b.workflow"],
        ["f:4", "schedules.a.b.cron"],
        ["f:5", "schedules.bad id"],
        ["f:5", "schedules.bad id.overlpa"],
        ["f:11", "workflows.job.steps[1].url"],
        ["f:13", "workflows.shell.script"],
        ["f:14", "workflows.parent.call"],
    ]


def test_a_saved_workflow_may_be_named(load):
    assert (
        load("schedules: {s: {workflow: old, interval: 1h}}", saved={"workflows": {"old": {"review": "Go?"}}}).workflows
        == {}
    )


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match="cannot be read: No such file"):
        load_manifest(tmp_path / "absent.yaml")
