"""The limits on files to import, from both sides, in a process whose memory is capped."""

import json
import multiprocessing
import resource
import time
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from tests.cli.commands import Cli
from tests.importing.clouds import scheduler_job
from tests.robustness.test_limits import DATA_CAP, MIB, pytestmark  # noqa: F401
from tests.support.processes import PATIENCE
from tickwork.cli import app


def crontab(variables, lines):
    """One job, and lines that are left out."""
    return "".join(f"V{n}=1\n" for n in range(variables)) + "@daily true\n" + "x\n" * (lines - variables - 1)


def events(*bodies):
    inner = "".join(f"BEGIN:VEVENT\n{body}END:VEVENT\n" for body in bodies)
    return f"BEGIN:VCALENDAR\n{inner}END:VCALENDAR\n"


CASES = {
    "8 MiB": ("crontab", lambda over: "@daily true\n#".ljust(8 * MIB + over)),
    "5,000 entries": ("crontab", lambda over: crontab(0, 5000 + over)),
    "200 variables": ("crontab", lambda over: crontab(200 + over, 5000)),
    "5,000 crons": ("vercel", lambda over: json.dumps({"crons": [{}] * (5000 + over)})),
    "5,000 jobs;": ("app-engine", lambda over: "cron:\n" + "- {}\n" * (5000 + over)),
    "5,000 jobs": ("cloud-scheduler", lambda over: json.dumps([{}] * (5000 + over))),
}


BASE = ["--base-url", "https://a.example"]
OPTIONS = {"vercel": BASE, "app-engine": BASE, "crontab": ["--timezone", "Europe/Berlin"]}


def errors_of(source, path):
    options = OPTIONS.get(source, [])
    return CliRunner().invoke(app, ["import", source, str(path), "--json", *options], catch_exceptions=False).stderr


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    path, cap = tmp_path_factory.mktemp("imports") / "file", (resource.RLIMIT_DATA, (DATA_CAP, DATA_CAP))
    with multiprocessing.get_context("spawn").Pool(1, resource.setrlimit, cap) as capped:

        def run(source, text):
            path.write_text(text)
            return capped.apply_async(errors_of, (source, path)).get(PATIENCE)

        yield run


@pytest.mark.parametrize("limit", CASES)
def test_a_file_is_read_up_to_its_limit_and_refused_past_it(told, limit):
    source, text = CASES[limit]
    assert "over the limit" not in told(source, text(0))
    assert f"over the limit of {limit}" in told(source, text(1))


def test_a_file_of_the_full_size_that_is_all_entries_is_refused_before_they_are_read(told):
    assert "5,000 entries" in told("crontab", crontab(0, 4 * MIB - 10))
    assert "5,000 jobs" in told("cloud-scheduler", "[" + "{}," * (8 * MIB // 3 - 2) + "{}]")
    assert "over the limit of 100,000" in told("ics", events(*["DTSTART:20300101\n"] * 100_001))


def test_a_calendar_may_have_100000_events_with_their_repeats(told):
    def repeats(*counts):
        return events(*(f"DTSTART;VALUE=DATE:{datetime.now(UTC):%Y%m%d}\nRRULE:FREQ=DAILY;COUNT={n}\n" for n in counts))

    assert "over the limit" not in told("ics", repeats(*[2500] * 40))
    assert "over the limit of 100,000" in told("ics", repeats(*[2500] * 40, 1))


def seconds_to_import(source, text, *options, code=0):
    """On the CPU, which other work on the machine changes little."""
    before = time.process_time()
    result = Cli()("import", source, "-", *OPTIONS.get(source, ()), *options, typed=text, code=code)
    return time.process_time() - before, result


def app_engine(count):
    job = "  schedule: every day 02:30\n  timezone: Europe/Berlin\n  retry_parameters: {job_retry_limit: 2}\n"
    return "cron:\n" + "".join(f"- url: /job/{n}\n{job}" for n in range(count))


FULL = {
    "app-engine": app_engine,
    "crontab": lambda count: "0,30 2 * * * /job --token=a\n" * count,
    "vercel": lambda count: json.dumps({"crons": [{"path": "/job?token=a", "schedule": "0 9 * * *"}] * count}),
    "cloud-scheduler": lambda count: json.dumps([scheduler_job(timeZone="Europe/Berlin")] * count),
}


@pytest.mark.parametrize("source", FULL)
def test_5000_jobs_are_imported_in_linear_time_and_more_are_refused_at_once(source):
    seconds_to_import(source, FULL[source](1))
    few, _ = seconds_to_import(source, FULL[source](500))
    many, result = seconds_to_import(source, FULL[source](5000))
    assert result.stdout.count("\n    workflow: ") == 5000
    assert many < 20 * few

    seconds, result = seconds_to_import(source, FULL[source](40_000), code=1)
    assert ("over the limit of 5,000" in result.stderr, seconds < 1) == (True, True)


def test_a_crontab_of_50_kb_with_200_variables_is_imported_whole():
    text = "".join(f"V{n}=value{n}\n" for n in range(200)) + "".join(f"0 3 * * * /bin/job{n}\n" for n in range(2200))
    seconds, result = seconds_to_import("crontab", text)
    assert result.stdout.count("value199") == 2200
    assert seconds < 5


def test_variables_that_would_fill_the_memory_once_each_job_has_a_copy_are_refused_at_once():
    text = "".join(f"V{n}={'x' * 250}\n" for n in range(200)) + "@daily /job\n" * 4800
    seconds, result = seconds_to_import("crontab", text, code=1)
    assert ("copy of the variables" in result.stderr, seconds < 1) == (True, True)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("ics", lambda: events("DTSTART:20300101\nRDATE:" + "20300102," * 800_000 + "20300103\n")),
        ("cloud-scheduler", lambda: json.dumps([{"a": 1.5}] * 600_000)),
        ("vercel", lambda: json.dumps({"crons": [{"a": 1.5}] * 600_000})),
        ("crontab", lambda: "#\n" * 4_000_000 + "@daily /a\n" * 5001),
    ],
    ids=["dates", "jobs", "crons", "comments"],
)
def test_a_large_file_past_a_limit_is_refused_within_a_second(source, text):
    seconds_to_import(source, "", code=1)
    seconds, result = seconds_to_import(source, text(), code=1)
    assert ("over the limit" in result.stderr, seconds < 1) == (True, True)


def test_changed_repeats_of_events_that_share_a_uid_take_linear_time():
    def seconds(count):
        days = [f"{datetime(2000, 1, 1, tzinfo=UTC) + timedelta(n):%Y%m%d}" for n in range(count)]
        bodies = [f"UID:a\n{changed}DTSTART:{day}\n" for day in days for changed in ("", f"RECURRENCE-ID:{day}\n")]
        return seconds_to_import("ics", events(*bodies), "--name", "c")[0]

    assert seconds(2000) < 20 * seconds(200)
