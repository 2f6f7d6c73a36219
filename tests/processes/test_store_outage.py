"""A store that really goes away, and comes back."""

import os
import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support import writes
from tests.support.processes import PATIENCE, eventually
from tests.support.proxy import Proxy
from tests.support.world import World, at
from tickwork.store.port import StoreUnavailable


@pytest.fixture
def proxy(store_url, monkeypatch):
    if store_url.startswith("sqlite:"):
        yield None
    elif store_url.startswith("postgresql:"):
        with Proxy(f"127.0.0.1:{urlsplit(store_url).port}") as running:
            yield running
    else:
        with Proxy(os.environ["FIRESTORE_EMULATOR_HOST"]) as running:
            monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", running.address)
            yield running


@pytest.fixture
def world(proxy, store_url, receiver):
    if store_url.startswith("postgresql:"):
        store_url = store_url.replace(f"127.0.0.1:{urlsplit(store_url).port}", proxy.address)
    with World(store_url, receiver) as running:
        running.workflow("job")
        yield running


@pytest.fixture
def outage(world, store_url, proxy):
    @contextmanager
    def cut_off():
        proxy.cut()
        yield
        proxy.restore()
        eventually(lambda: ask(world, "GET", "/v1/schedules").ok, "the client to reconnect")

    @contextmanager
    def path_blocked():
        world.do(lambda engine: engine.store.close())  # An open file would not notice.
        path = Path(store_url.removeprefix("sqlite:"))
        aside = path.rename(path.with_suffix(".aside"))
        path.mkdir()
        yield
        path.rmdir()
        aside.rename(path)

    return cut_off if proxy else path_blocked


def ask(world, method, path, body=None):
    return world.http.request(method, world.url + path, json=body, timeout=PATIENCE)


def assert_unavailable(response):
    assert response.status_code == 503, response.text
    assert int(response.headers["Retry-After"]) > 0
    error = response.json()["error"]
    general = {"code": "UNAVAILABLE", "reason": "unavailable", "params": {}}
    assert response.json() == {"error": {**general, "message": error["message"]}}
    assert "the store is unavailable" in error["message"]


def assert_each_ran_once(world, *clocks):
    assert sorted(world.delivered()) == [at(clock) for clock in clocks]
    assert [each["status"] for each in world.executions()] == ["COMPLETED"] * len(clocks)
    view = world.view()
    assert (view["fired"], view["skipped"], view["last_error"]) == (len(clocks), 0, None)


def test_with_the_store_down_the_api_and_the_tick_answer_503_and_then_recover(world, outage, caplog):
    world.schedule(overlap="allow")
    world.advance("1m")

    with outage():
        world.jump("1m")
        assert_unavailable(ask(world, "GET", "/v1/schedules"))
        assert_unavailable(ask(world, "POST", "/v1/executions", {"workflow": "job"}))
        assert_unavailable(ask(world, "POST", "/v1/executions", {"executions": [{"workflow": "job"}]}))
        assert_unavailable(ask(world, "POST", "/v1/tick"))
        assert world.get("/v1/health") == {"status": "ok"}
        assert world.delivered() == [at("12:01")]

    world.jump("1m")
    assert world.post("/v1/tick")["started"] == 2
    assert_each_ran_once(world, "12:01", "12:02", "12:03")
    assert not [record for record in caplog.records if record.exc_info]


def test_an_outage_between_the_claim_and_the_start_loses_no_time(world, outage):
    world.schedule(overlap="allow")
    world.jump("1m")
    claimed = world.stall(world.tick_through_the_api, after=writes.claim)

    with outage(), suppress(StoreUnavailable):
        assert claimed.resume().started == 0

    world.advance("1m")
    assert_each_ran_once(world, "12:01", "12:02")


def test_while_another_program_locks_the_file_reads_go_on_and_the_tick_answers_503(tickwork_sqlite, receiver):
    with World(tickwork_sqlite, receiver) as world:
        world.workflow("job")
        world.schedule()
        world.jump("1m")

        with closing(sqlite3.connect(tickwork_sqlite.removeprefix("sqlite:"))) as other:
            other.execute("BEGIN EXCLUSIVE")
            assert_unavailable(ask(world, "POST", "/v1/tick"))
            assert world.view()["fired"] == 0

        world.tick()
        assert_each_ran_once(world, "12:01")
