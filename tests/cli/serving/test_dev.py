import re
import socket
from signal import SIGINT, SIGTERM

import pytest
import requests


def test_it_fires_and_prints_starts_skips_and_endings(start, every_second, receiver, tmp_path):
    receiver.hang("/job")
    dev = start("dev", every_second, "--port", 0)
    dev.expect(r"^  often: next at \d{4}-")
    dev.expect(r"^\d\d:\d\d:\d\d  started +often:\S+ \(job\)")
    dev.expect(r"skipped +often at .*: overlap")
    receiver.release("/job")
    dev.expect(r"completed +often:")
    assert b'"input":{"price":1.10}' in receiver.calls[0].body
    assert dev.finish(SIGINT) == 0
    assert (tmp_path / ".tickwork/tickwork.db").exists()

    start("dev", "--port", 0).expect(r"completed +often:")


def test_it_needs_no_token_and_refuses_other_sites(start, tmp_path):
    dev = start("dev", "--port", 0, "--store", "sqlite:own.db", TICKWORK_API_TOKEN="t" * 32, TICKWORK_AUTH="token")
    url = f"{dev.url}/v1/workflows/job"
    for steps in ({"script": "true"}, {"url": dev.url, "callback": "1h"}):
        assert requests.put(url, json=steps, headers={"Origin": dev.url}).ok
    assert requests.get(url, headers={"Host": "other.example"}).status_code == 403
    assert requests.delete(url, headers={"Origin": "https://other.example"}).status_code == 403
    assert (tmp_path / "own.db").exists()
    assert not (tmp_path / ".tickwork").exists()


def test_it_saves_a_queue_and_the_workflow_that_it_notifies_and_limits(start, every_second):
    text = every_second.read_text().replace("job: {url", "job: {queue: q, url")
    every_second.write_text(text + "queues: {q: {concurrency: 2, notify: job}}\n")
    dev = start("dev", every_second, "--port", 0)
    dev.expect(r"completed +often:")
    queue = requests.get(f"{dev.url}/v1/queues/q").json()
    assert (queue["concurrency"], queue["notify"]) == (2, "job")


def test_a_faulty_file_saves_nothing(start, every_second):
    every_second.write_text(every_second.read_text() + "  bad: {workflow: job, cron: 61 * * * *}\n")
    dev = start("dev", every_second.name, "--port", 0)
    assert dev.finish() == 1
    assert dev.output.startswith("jobs.yaml:5: schedules.bad.cron: ")
    assert requests.get(f"{start('dev', '--port', 0).url}/v1/workflows").json()["workflows"] == []


@pytest.mark.usefixtures("tickwork_emulator")
def test_it_fires_on_an_emulator_that_it_starts_and_stops(start, every_second, tmp_path):
    dev = start("dev", every_second, "--emulator", "--port", 0, TICKWORK_STORE="sqlite:unused.db")
    dev.expect(r"completed +often:")
    assert dev.finish(SIGTERM) == 0
    assert not list(tmp_path.rglob("*.db"))
    port = int(re.search(r"emulator at 127.0.0.1:(\d+)", dev.output)[1])
    socket.create_server(("127.0.0.1", port)).close()


def test_a_missing_emulator_is_a_clear_error(start):
    dev = start("dev", "--emulator", "--port", 0, FIRESTORE_EMULATOR_JAR="absent.jar")
    assert dev.finish() == 1
    assert "absent.jar, which is not a file" in dev.output


def test_it_keeps_away_from_the_deployment_that_the_environment_names(start, every_second, receiver, tmp_path):
    api = receiver.url("/api")
    live = {"TICKWORK_STORE": "sqlite:live.db", "TICKWORK_START_URL": api, "TICKWORK_PUBLIC_URL": api}
    live |= {"OTEL_EXPORTER_OTLP_ENDPOINT": api}
    dev = start("dev", every_second, "--port", 0, **live, TICKWORK_DISPATCH="cloud-tasks")
    dev.expect(r"completed +often:")

    assert all(name in dev.expect("Ignoring .*--store")[0] for name in live)
    assert [each.name for each in tmp_path.rglob("*.db")] == ["tickwork.db"]
    assert {call.path for call in receiver.calls} == {"/job"}


@pytest.mark.parametrize("options", [["--store", "elsewhere"], ["--store", "sqlite:own.db", "--emulator"]])
def test_a_store_that_cannot_be_used_is_a_clear_error(start, options):
    dev = start("dev", "--port", 0, *options)
    assert dev.finish() == 1
    assert dev.output.startswith("--store: ")
