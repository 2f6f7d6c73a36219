"""The image's own install and start commands, run with no container engine, and the Knative manifests."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.support.processes import PATIENCE, TOKEN, Processes, eventually, settings
from tickwork.model.config.settings import Settings
from tickwork.model.limits import STEP_TIMEOUT
from tickwork.runner.runner import HAND_BACK_SECONDS
from tickwork.timing import SECOND, parse_duration

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "infra/container/Dockerfile").read_text().replace("\\\n", " ")
MANIFESTS = list(yaml.safe_load_all((ROOT / "infra/knative/tickwork.yaml").read_text()))


def instructions(name):
    return re.findall(rf"^{name} +(.*)", DOCKERFILE, re.MULTILINE)


def manifest(kind, name="tickwork"):
    [found] = [each for each in MANIFESTS if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


SINK = manifest("PingSource")["spec"]["sink"]
API, TICK = manifest("Service", "tickwork-api"), manifest("Service", SINK["ref"]["name"])


def container_of(service):
    [container] = service["spec"]["template"]["spec"]["containers"]
    return container


def environment_of(service):
    container = container_of(service)
    assert container["envFrom"] == [{"configMapRef": {"name": "tickwork"}}, {"secretRef": {"name": "tickwork"}}]
    own = {each["name"]: each["value"] for each in container.get("env", ())}
    return {**manifest("ConfigMap")["data"], "TICKWORK_API_TOKEN": TOKEN, **own}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The folder that stands for /opt, after every COPY and every RUN that needs no root."""
    opt = tmp_path_factory.mktemp("opt")
    for *sources, destination in map(shlex.split, instructions("COPY")):
        folder = opt / Path(destination).relative_to("/opt")
        folder.mkdir(parents=True, exist_ok=True)
        for source in (ROOT / each for each in sources):
            if source.is_dir():
                shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, folder)
    [install] = [command for command in instructions("RUN") if not command.startswith(("apt-get ", "useradd "))]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(["sh", "-c", install.replace("/opt", str(opt))], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    shutil.rmtree(opt / "source")
    return opt


@pytest.fixture
def entrypoint(image):
    init, dashes, start = json.loads(*instructions("ENTRYPOINT"))
    assert (init, dashes) == ("tini", "--")
    return start.replace("/opt", str(image))


@pytest.fixture
def start(entrypoint, tickwork_sqlite, tmp_path):
    """Starts the image with these arguments, on loopback and a store of this test's."""

    def start(arguments, env=None):
        env = {**(env or {}), **settings(tickwork_sqlite), "HOST": "127.0.0.1"}
        env.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
        return processes._start(arguments[0], [entrypoint, *arguments], env)

    with Processes(tmp_path) as processes:
        yield start


def stop(process):
    """As an init does it: the signal goes to its child alone, not to the group."""
    process._child.send_signal(signal.SIGTERM)


def test_the_image_has_the_tools_of_scripts_and_does_not_run_as_root():
    apt, useradd, _ = instructions("RUN")
    [user] = instructions("USER")
    uid = int(user.partition(":")[0])
    assert {"bash", "curl", "jq", "tini"} <= set(apt.split())
    assert uid > 0 and f"--uid {uid} " in useradd


def test_the_build_context_is_exactly_what_is_copied():
    lines = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    copied = {source for copy in instructions("COPY") for source in copy.split()[:-1]}
    assert lines[0] == "*"
    assert {line[1:] for line in lines if line.startswith("!")} == copied


def test_knative_opens_only_the_service_that_checks_tokens():
    assert {each["apiVersion"] for each in MANIFESTS} == {"v1", "serving.knative.dev/v1", "sources.knative.dev/v1"}
    api, tick = (Settings.from_env(environment_of(each)) for each in (API, TICK))
    assert (api.auth, tick.auth) == ("token", "none")
    assert TICK["metadata"]["labels"]["networking.knative.dev/visibility"] == "cluster-local"
    assert api.store == tick.store and api.store.startswith("firestore://")
    assert container_of(API)["image"] == container_of(TICK)["image"]


def test_the_longest_step_begun_at_the_end_of_a_stay_fits_in_knatives_request():
    api, tick = (Settings.from_env(environment_of(each)) for each in (API, TICK))
    revision = TICK["spec"]["template"]["spec"]
    needed = parse_duration(SINK["uri"].removeprefix("/?stay=")) + tick.max_step_timeout + tick.claim_ttl
    assert needed / SECOND <= revision["responseStartTimeoutSeconds"] <= revision["timeoutSeconds"]
    # The importers write the longest timeout that there is.
    assert api.max_step_timeout == tick.max_step_timeout == parse_duration(STEP_TIMEOUT)
    page = (ROOT / "docs/deploy-container.md").read_text()
    assert f'"max-revision-timeout-seconds": "{revision["timeoutSeconds"]}"' in page


def test_the_image_and_knative_end_their_steps_before_they_are_killed():
    variables = dict(each.split("=", 1) for line in instructions("ENV") for each in line.split())
    image = Settings.from_env(settings("sqlite:unused.db") | variables)
    assert image.drain <= (10 - 2) * SECOND  # The patience of `docker stop`.
    assert Settings.from_env(environment_of(TICK)).drain + HAND_BACK_SECONDS * SECOND < 30 * SECOND  # Gunicorn's.


@pytest.mark.installs
@pytest.mark.timeout(900)
def test_the_installed_image_serves_each_target_and_stops_gently(image, entrypoint, start, receiver):
    """One test, so that parallel workers do not each repeat the slow install."""
    _installs_only_pinned_versions(image / "tickwork")
    _refuses_an_unknown_target(entrypoint)
    api, tick = (start(container_of(each)["args"], environment_of(each)) for each in (API, TICK))
    run = start(["run"])
    for process in (api, tick, run):
        process.wait_until_up()

    steps = [{"name": name, "url": receiver.url(f"/{name}")} for name in ("first", "second")]
    api.call("PUT", "/v1/workflows/job", {"steps": steps})
    api.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "before"})
    receiver.hang("/first")
    with ThreadPoolExecutor() as pool:
        ping = pool.submit(tick.call, "POST", SINK["uri"], token=None)
        receiver.wait_for(1, "/first")
        stop(tick)
        eventually(lambda: not tick.is_listening(), "the tick to hear the signal")
        api.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "after"})
        receiver.release("/first")
        assert ping.result(PATIENCE)["failed"] == 0
    assert tick.wait() == 0
    assert [call.path for call in receiver.calls] == ["/first"]
    assert api.call("GET", "/v1/executions/before")["steps"][0]["status"] == "COMPLETED"
    assert api.call("GET", "/v1/executions/after")["status"] == "QUEUED"

    run.call("POST")
    assert [api.call("GET", f"/v1/executions/{each}")["status"] for each in ("before", "after")] == ["COMPLETED"] * 2
    assert len(receiver.calls_to("/first")) == 2

    serve = start(json.loads(*instructions("CMD"))).wait_until_up()
    serve.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "served"})
    assert serve.call("GET", "/v1/executions/served/wait?timeout=30s")["status"] == "COMPLETED"
    assert "<html" in serve.request("GET", "/").text
    for process in (api, run, serve):
        stop(process)
    assert [process.wait() for process in (api, run, serve)] == [0, 0, 0]


def _installs_only_pinned_versions(folder):
    def versions(text):
        return set(re.findall(r"^\S+==[^;\s]+", text.lower().replace("_", "-").replace(".", "-"), re.MULTILINE))

    listed = subprocess.check_output([folder / "bin/pip", "list", "--format=freeze"], text=True)
    unpinned = versions(listed) - versions((folder / "pins.txt").read_text())
    assert {each.partition("==")[0] for each in unpinned} <= {"pip", "setuptools", "tickwork"}
    assert "pytest" not in listed


def _refuses_an_unknown_target(entrypoint):
    done = subprocess.run([entrypoint, "tock"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, 'Got "tock"; expected serve, api, tick or run.\n')
