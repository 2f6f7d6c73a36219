"""Many large requests at once: the process stays within its memory, and other callers still get through."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support.processes import PATIENCE, TOKEN, Processes, eventually, settings
from tests.support.world import World, at

KIB, MIB = 1024, 1024 * 1024
START = "/v1/executions"
BATCH = json.dumps({"executions": [{"workflow": "job", "input": "x" * 16_000}] * 500}).encode()
TINY_VALUES = b'{"status":"completed","output":[' + b"[[[[]]]]," * 116_000 + b"0]}"
EMPTY_BATCH = b'{"executions":[]}'.ljust(8 * MIB)


def upload(url, path, body, token=None, held_back=0):
    """As urllib does: it reads no answer until all is sent, and has the server close the connection afterwards."""
    connection = HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE)
    headers = {"Authorization": f"Bearer {token}", "Content-Length": str(len(body)), "Connection": "close"}
    connection.request("POST", path, memoryview(body)[: len(body) - held_back], headers)
    return connection


def send(*request):
    with closing(upload(*request)) as connection:
        response = connection.getresponse()
        return response.status, response.getheader("Retry-After"), json.load(response)


@pytest.fixture
def stall():
    """Sends all of each body but its last byte."""
    with ExitStack() as stack:
        yield lambda count, *request: [
            stack.enter_context(closing(upload(*request, held_back=1))) for _ in range(count)
        ]


@pytest.fixture
def api(store_url, tmp_path):
    if sys.platform != "linux":
        pytest.skip("reading another process's peak memory needs Linux")
    with Processes(tmp_path) as processes:
        server = processes.serve(settings(store_url), "--no-tick").wait_until_up()
        server.call("PUT", "/v1/workflows/job", {"review": "Go?"})
        yield server
        status = Path(f"/proc/{server._child.pid}/status").read_text()
        assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB < 384 * MIB


def test_forty_full_batches_at_once_are_each_started_whole_or_told_to_come_back(api):
    with ThreadPoolExecutor(40) as senders:
        answers = list(senders.map(lambda _: send(api.url, START, BATCH, TOKEN), range(40)))
    assert {(status, wait) for status, wait, _ in answers} == {(200, None), (503, "5")}
    for status, _, body in answers:
        if status == 200:
            assert [each["created"] for each in body["results"]] == [True] * 500
    assert send(api.url, START, EMPTY_BATCH, TOKEN)[0] == 200


def test_forty_bodies_of_tiny_values_from_strangers_fit_in_memory(api):
    with ThreadPoolExecutor(40) as senders:
        answers = list(senders.map(lambda _: send(api.url, "/callbacks/a/b", TINY_VALUES), range(40)))
    assert {status for status, _, _ in answers} - {503} == {404}


def test_stalled_uploads_keep_out_no_small_request_and_no_tick_and_soon_lose_their_room(world, store_url, stall):
    world.schedule(input="x" * 200_000)
    stalled = stall(3, world.url, START, EMPTY_BATCH, world.token)
    for _ in range(64):  # Each gives the server's loop a round, in which it reads on in the uploads.
        world.get("/v1/health")
    assert send(world.url, START, EMPTY_BATCH, world.token)[0] == 503
    world.start()
    with World(store_url, world.receiver, env={"TICKWORK_START_URL": world.url}) as ticker:
        ticker.advance("1m")
    assert world.execution(f"s:{at('12:01')}")["trigger"] == "schedule"

    world.jump(to=at("12:00:05"))
    assert send(world.url, START, EMPTY_BATCH, world.token)[0] == 200
    for connection in stalled:
        connection.send(b" ")
    assert {connection.getresponse().status for connection in stalled} == {200, 503}


@pytest.mark.parametrize(("count", "size"), [(20, MIB), (400, 60 * KIB)])
def test_strangers_who_stall_keep_out_neither_a_token_holder_nor_a_webhook(world, stall, count, size):
    world.schedule(cron="@never")
    secret = world.post("/v1/schedules/s/hook")["secret"]
    stall(count, world.url, "/hooks/s", b" " * size)

    def is_full():
        # A probe that overtakes a stalled upload takes its room, and then frees that room, so each brings another.
        stall(1, world.url, "/hooks/s", b" " * size)
        return send(world.url, "/hooks/s", b" " * MIB)[0] == 503

    eventually(is_full, "the room to fill")
    assert send(world.url, START, EMPTY_BATCH, world.token)[0] == 200
    assert send(world.url, "/hooks/s", b"x" * 60 * KIB, secret)[0] == 202
