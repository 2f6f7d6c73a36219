"""Real servers on a PostgreSQL that crashes, drops their connections, or refuses them."""

import subprocess
from urllib.parse import quote, urlsplit

import pytest

from tests.cli.processes import TICKWORK, clean_environment
from tests.store.records import A, bodies, put, save
from tests.support.processes import TOKEN, eventually, settings
from tickwork.store import open_store
from tickwork.testing.postgres import postgres_cluster
from tickwork.timing import SECOND, format_time, parse_time


@pytest.fixture
def cluster(tickwork_postgres_cluster):
    """One of its own, to stop. Asking for the shared one skips the test where there is no PostgreSQL."""
    with postgres_cluster() as own:
        yield own


def test_a_crash_and_dropped_connections_lose_no_time_and_show_no_password(cluster, processes, receiver):
    url = cluster.new_store()
    server = processes.serve(settings(url, claim_ttl="2s")).wait_until_up()
    server.call("PUT", "/v1/workflows/job", {"url": receiver.url("/job"), "timeout": "3s"})
    spec = {"workflow": "job", "interval": "1s", "overlap": "allow", "catchup": "run_all", "max_runs": 6}
    first = parse_time(server.call("PUT", "/v1/schedules/s", spec)["next_fire_at"])
    receiver.wait_for(1)

    cluster.stop(crash=True)
    answers = [server.request("GET", "/v1/status"), server.request("POST", "/v1/executions", {"workflow": "job"})]
    assert [answer.status_code for answer in answers] == [503, 503]
    env = clean_environment() | {"TICKWORK_URL": server.url, "TICKWORK_API_TOKEN": TOKEN}
    doctor = subprocess.run([*TICKWORK, "doctor"], env=env, capture_output=True, text=True)
    assert doctor.returncode and "PostgreSQL" in doctor.stdout
    cluster.start()

    def all_completed_despite_drops():
        cluster.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'tickwork'")
        runs = server.request("GET", "/v1/executions").json().get("executions", [])
        return [run["status"] for run in runs] == ["COMPLETED"] * 6

    eventually(all_completed_despite_drops, "six runs to complete")
    assert {call.json["scheduled_at"] for call in receiver.calls} == {format_time(first + n * SECOND) for n in range(6)}
    schedule = server.call("GET", "/v1/schedules/s")
    assert (schedule["fired"], schedule["skipped"]) == (6, 0)
    assert "Traceback" not in server.output
    assert urlsplit(url).password not in "".join([server.output, doctor.stdout, *(each.text for each in answers)])


def test_a_wrong_password_or_address_stops_the_start(tickwork_postgres, processes):
    parts = urlsplit(tickwork_postgres)
    wrong = tickwork_postgres.replace(parts.password, quote("hunter@/2", "@"))
    nobody_there = wrong.replace(f":{parts.port}/", f":{processes.reserve_port()}/")
    started = [
        (processes.serve(settings(wrong)), "password authentication failed"),
        (processes.serve(settings(nobody_there)), "PostgreSQL at 127.0.0.1:"),
        (processes.function("tick", settings(wrong)), "password authentication failed"),
    ]
    for process, cause in started:
        assert process.wait() != 0
        assert "TICKWORK_STORE" in process.output and cause in process.output
        assert "hunter" not in process.output


def test_dev_says_where_its_data_is_without_the_password(tickwork_postgres, tmp_path):
    parts = urlsplit(tickwork_postgres)
    command = [*TICKWORK, "dev", "--port", "0", "--store", tickwork_postgres]
    with subprocess.Popen(command, env=clean_environment(), cwd=tmp_path, stdout=subprocess.PIPE) as dev:
        line = dev.stdout.readline().decode()
        dev.kill()
    assert f"its data in PostgreSQL at 127.0.0.1:{parts.port}/postgres." in line
    assert parts.password not in line


async def test_a_confirmed_write_outlasts_a_crash_of_a_database_that_is_set_not_to_wait_for_its_disk(cluster):
    store = open_store(cluster.new_store())
    for setting in ("synchronous_commit = off", "wal_writer_delay = '10s'"):
        cluster.sql(f"ALTER SYSTEM SET {setting}")
    cluster.stop()
    cluster.start()
    await save(store, put(A, "old"))
    await save(store, put(A, "new"))
    cluster.stop(crash=True)
    cluster.start()
    assert await bodies(store, A) == ["new"]
    await store.close()
