import json
import socket
import sys
from signal import SIGTERM

import pytest
import requests

from tickwork import __version__

TOKEN = "t" * 32
SETTINGS = {"TICKWORK_STORE": "sqlite:t.db", "TICKWORK_API_TOKEN": TOKEN, "TICKWORK_ALLOW_PRIVATE_TARGETS": "true"}


def test_the_version_is_printed_without_loading_the_server(start):
    command = start("--version", program=(sys.executable, "-X", "importtime", "-m", "tickwork"))
    assert command.finish() == 0
    assert f"tickwork {__version__}\n" in command.lines
    assert "tickwork.engine" not in command.output
    assert "pydantic" not in command.output


@pytest.mark.parametrize(
    ("name", "value"), [("TICKWORK_API_TOKEN", ""), ("TICKWORK_STORE", ""), ("TICKWORK_STORE", "elsewhere")]
)
def test_it_refuses_to_start_on_bad_settings(start, name, value):
    serve = start("serve", "--port", 0, **SETTINGS | {name: value})
    assert serve.finish() == 1
    assert serve.output.startswith(f"{name}: ")


@pytest.mark.parametrize("command", ["dev", "serve"])
def test_a_taken_port_is_a_clear_error(start, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        process = start(command, *(["--port", port] if command == "dev" else []), PORT=str(port), **SETTINGS)
        assert process.finish() == 1
    assert f"Port {port} on 127.0.0.1 is taken" in process.output


def test_with_no_tick_it_fires_only_when_ticked(start, receiver):
    # Both get the same schedule, so the one that ticks shows when the other would have fired.
    manual = start("serve", "--no-tick", "--port", 0, **SETTINGS)
    ticking = start("serve", "--port", 0, **SETTINGS | {"TICKWORK_STORE": "sqlite:other.db"})
    auth = {"Authorization": f"Bearer {TOKEN}"}
    for server, path in ((manual, "/manual"), (ticking, "/ticking")):
        assert requests.put(f"{server.url}/v1/workflows/job", json={"url": receiver.url(path)}, headers=auth).ok
        assert requests.post(f"{server.url}/v1/schedules", json={"workflow": "job", "interval": "1s"}, headers=auth).ok
    receiver.wait_for(2, "/ticking")
    assert requests.post(f"{manual.url}/v1/tick").status_code == 401
    assert requests.get(f"{manual.url}/v1/executions", headers=auth).json()["executions"] == []

    assert requests.post(f"{manual.url}/v1/tick", headers=auth).json()["started"] >= 1
    receiver.wait_for(1, "/manual")
    manual.expect('"event": "ending"')
    assert manual.finish(SIGTERM) == 0
    assert all("severity" in json.loads(line) for line in manual.lines)
