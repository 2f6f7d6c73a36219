import subprocess
import sys

from tests.cli.commands import Cli


def test_preview_shows_local_time_beside_utc():
    shown = Cli()("preview", "0 9 * * 1-5", "--timezone", "europe/paris", "--after", "2027-01-02T00:00:00Z").stdout
    assert "Mon 2027-01-04 09:00 CET  2027-01-04T08:00:00Z" in shown


def test_a_bad_cron_is_refused_with_its_cause():
    assert "61" in Cli()("preview", "61 * * * *", code=1).stderr


def test_preview_loads_no_server_code():
    script = (
        "import sys; from tickwork.cli import app; app(['preview', '@daily'], standalone_mode=False);"
        "assert not {'tickwork.engine', 'tickwork.web', 'tickwork.store'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
