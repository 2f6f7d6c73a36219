"""What Terraform deploys, as nearly as it runs here: its upload, dependencies and variables, on the real clock."""

import json
import subprocess
import sys
import time
import venv
from pathlib import Path
from string import Template

import pytest

from tests.cli.processes import clean_environment
from tests.support.cloud_tasks import ACCOUNT, QUEUE, WAKE_QUEUE, TaskQueue
from tests.support.processes import TOKEN, Processes, eventually
from tickwork.timing import SECOND, format_time, parse_time

ROOT = Path(__file__).parents[2]
TARGETS = ("api", "tick", "run")
SECRETS = {
    "TICKWORK_API_TOKEN": TOKEN,
    "TICKWORK_READ_TOKEN": "token-that-reads",
    "TICKWORK_SIGNING_KEY": "whsec_" + "a2V5" * 8,
}


class Functions(Processes):
    """Their ports are chosen first, since each function is told the addresses of all three."""

    def deploy(self, upload, python, store, emulators):
        ports = [Processes.reserve_port(self) for _ in TARGETS]
        self._ports = iter(ports)
        values = {f"{target}_url": f"http://127.0.0.1:{port}" for target, port in zip(TARGETS, ports, strict=True)}
        values |= {"queue": QUEUE, "wake_queue": WAKE_QUEUE}
        values |= {"store": store, "tasks_account": ACCOUNT, "public_url": values["api_url"]}
        values |= {"retention": "30d", "allow_scripts": "false", "allow_private_targets": "true", "start_oidc": "false"}
        values |= {"history_retention": "400d", "oidc_audiences": "", "oauth_account": "o@p.iam.gserviceaccount.com"}
        values["notify"] = ""
        environment = json.loads(Template((ROOT / "infra/gcp/environment.json").read_text()).substitute(values))
        started = []
        for target in TARGETS:
            env = environment[target] | {name: SECRETS[name] for name in environment["secrets"][target]} | emulators
            started.append(self.function(target, env, source=upload / "main.py", python=python))
        return started

    def reserve_port(self):
        return next(self._ports)


def command(*words, cwd):
    done = subprocess.run(words, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def deployed(tickwork_emulator, tickwork_firestore, receiver, tmp_path):
    upload, python = tmp_path / "upload", tmp_path / "env/bin/python"
    command(sys.executable, ROOT / "infra/stage.py", upload, cwd=tmp_path)
    venv.create(tmp_path / "env", symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", python)
    command(*pip, "install", "--no-compile", "-r", upload / "requirements.txt", cwd=tmp_path)
    command(python, "-c", "import importlib.util as u; assert not u.find_spec('tickwork')", cwd=tmp_path)
    with Functions(tmp_path) as functions, TaskQueue() as queue:
        emulators = {"FIRESTORE_EMULATOR_HOST": tickwork_emulator, "TICKWORK_TASKS_EMULATOR_HOST": queue.host}
        api, tick, run = functions.deploy(upload, python, tickwork_firestore, emulators)
        for each in (api, tick, run):
            each.wait_until_up()
        queue.dispatch_in_real_time()
        yield api, tick, run, queue


@pytest.mark.installs
@pytest.mark.timeout(900)
def test_the_staged_functions_keep_time_on_one_tick_after_every_task_was_lost(deployed, receiver):
    """One test, so that all of it shares the slow install."""
    api, tick, run, queue = deployed
    for path in ("/", "/page/app.js"):
        assert api.request("GET", path, token=None).ok
    assert "<!doctype html>" in api.request("GET", "/", token=None).text.lower()
    assert api.request("GET", "/v1/schedules", token=None).status_code == 401

    arrivals = []
    receiver.answer("/job", lambda call: arrivals.append((call.json["scheduled_at"], time.time())))
    receiver.hang("/slow")
    for name in ("job", "slow", "asked"):
        api.call("PUT", f"/v1/workflows/{name}", {"url": receiver.url(f"/{name}"), "timeout": "10m"})

    def statuses():
        return sorted(each["status"] for each in api.call("GET", "/v1/executions")["executions"])

    # Every task is lost, until a start, a slow job and the interval's first time are all overdue.
    queue.dropping = True
    api.call("POST", "/v1/executions", {"workflow": "asked"})
    api.call("PUT", "/v1/schedules/slow", {"workflow": "slow", "interval": "1s", "max_runs": 1})
    spec = {"workflow": "job", "interval": "10s", "overlap": "allow", "catchup": "run_all", "max_runs": 4}
    spec["start_at"] = format_time((int(time.time()) + 3) * SECOND)
    first = parse_time(api.call("PUT", "/v1/schedules/s", spec)["next_fire_at"])
    eventually(lambda: time.time() > first / SECOND + 1, "the first time to pass")
    assert queue.created and not receiver.calls
    queue.dropping = False

    # The only tick. It has answered, though the slow step cannot end before it is released.
    assert tick.call("POST", token="id-token")["started"] >= 2
    last_tick_at = api.call("GET", "/v1/status")["last_tick_at"]
    receiver.wait_for(1, "/slow")
    receiver.wait_for(4, "/job")
    eventually(lambda: statuses() == ["COMPLETED"] * 5 + ["RUNNING"], "all but the slow step to end")
    receiver.release("/slow")
    eventually(lambda: statuses() == ["COMPLETED"] * 6 and not queue.in_flight, "the slow step to end")

    assert sorted(due for due, _ in arrivals) == [format_time(first + each * 10 * SECOND) for each in range(4)]
    assert all(arrived >= parse_time(due) / SECOND for due, arrived in arrivals)
    assert len(receiver.calls) == 6
    schedule = api.call("GET", "/v1/schedules/s")
    assert (schedule["fired"], schedule["skipped"], schedule["last_error"]) == (4, 0, None)
    assert api.call("GET", "/v1/status")["last_tick_at"] == last_tick_at
    assert len(queue.created) <= 3 * 6
    assert {task.queue for task in queue.created if task.url.startswith(f"{tick.url}/")} == {WAKE_QUEUE}
    assert [line["execution_id"] for line in run.logs("ending") if line["schedule_id"] == "slow"]
