import json
import subprocess
import sys

from tickwork.timing import MINUTE, parse_time

START = "import sys; from tickwork.engine.logs import *; log_to_stdout(); "
EVENT = "Event('ending', 'failed 100% é\\n', {'error': None}, 30)"


def run(code):
    return subprocess.run([sys.executable, "-c", START + code], capture_output=True, text=True, check=True)


def test_an_event_gives_the_same_line_as_its_log_record():
    lines = run(f"{EVENT}.log(); logger.handle({EVENT}.record())").stdout.splitlines()

    direct, recorded = map(json.loads, lines)
    assert abs(parse_time(direct.pop("time")) - parse_time(recorded.pop("time"))) < MINUTE
    assert direct == recorded == {"severity": "WARNING", "message": "failed 100% é\n", "event": "ending", "error": None}


def test_a_line_that_cannot_be_written_does_not_fail_the_work():
    assert "went on" in run(f"sys.stdout.close(); {EVENT}.log(); print('went on', file=sys.stderr)").stderr
