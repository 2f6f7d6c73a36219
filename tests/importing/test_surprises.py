"""What a person moving in would not think to check."""

import json

import pytest

from tickwork.cli.importing.assembling import assemble
from tickwork.cli.importing.result import Options
from tickwork.cli.importing.sources import SOURCES

KEY = "Hush7" * 8


def imported(source, text, **given):
    options = Options(base_url="https://example.com", timezone="UTC", **given)
    return assemble(SOURCES[source].read(text, options), options)


def backups(*databases):
    return imported("crontab", "".join(f"0 2 * * * /opt/backup.sh {each}\n" for each in databases))


def test_backups_at_one_time_keep_their_names_when_a_line_is_added_above():
    before, after = backups("db1", "db2").file["workflows"], backups("db3", "db2", "db1").file["workflows"]
    assert len(before) == 2
    assert {name: after[name] for name in before} == before


def test_a_job_that_a_new_line_renames_warns_of_running_twice():
    assert not any("both run" in note.reason for note in backups("db1").notes)
    assert [note.place for note in backups("db1", "db2").notes if "both run" in note.reason] == ["line 1", "line 2"]


def test_side_by_side_names_the_jobs_that_someone_had_paused():
    job = {"schedule": "0 9 * * *", "httpTarget": {"uri": "https://example.com"}}
    jobs = json.dumps([job | {"name": "on"}, job | {"name": "off", "state": "PAUSED"}])
    notes = imported("cloud-scheduler", jobs, paused=True).notes
    assert [note.place for note in notes if "do not resume" in note.reason] == ["job off"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("crontab", f"@daily /bin/sqlcmd -S db -U sa -P {KEY}"),
        ("crontab", f"@daily lftp -u backup,{KEY} ftp.example.com"),
        ("crontab", f"@daily /bin/smbclient //nas/share -U backup\\%{KEY} -c ls"),
        ("crontab", f"@daily wget -q https://example.com/cron/{KEY}"),
        ("crontab", f"@daily curl 'https://example.com/api/run?code={KEY}=='"),
        ("vercel", json.dumps({"crons": [{"path": f"/api/run?code={KEY}==", "schedule": "0 9 * * *"}]})),
    ],
)
def test_a_credential_in_a_well_known_place_is_not_printed(source, text):
    result = imported(source, text)
    assert result.file["workflows"]
    assert "hush" not in repr(result).lower()


def test_a_range_that_ends_where_it_starts_is_not_quietly_once_a_day():
    result = imported("app-engine", "cron:\n- url: /a\n  schedule: every 1 hours from 00:00 to 00:00\n")
    assert not result.file
    assert "ends where it starts" in result.notes[0].reason
