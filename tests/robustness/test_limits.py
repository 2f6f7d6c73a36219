"""Each stated limit from both sides, on a real server whose memory is capped."""

import json
import re
import resource
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from tests.support.processes import PATIENCE, TOKEN, Processes, settings
from tests.support.receiver import Answer, Receiver

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="capping another process's memory needs Linux")

KIB, MIB = 1024, 1024 * 1024
DATA_CAP = 512 * MIB
"""Counts the stacks of threads and other pages that are never touched."""
RESIDENT_CAP = 384 * MIB
"""For all the tests together. The API is deployed with 512 MiB."""
START = "/v1/executions"


def text_of(size):
    """A string that is this many bytes of JSON."""
    return "x" * (size - 2)


def nested(depth):
    return "[" * depth + "]" * depth


class Capped:
    def __init__(self, process, receiver, store_url):
        self.store_url = store_url
        self.process, self.receiver, self.call = process, receiver, process.call
        self._pid = process._child.pid
        resource.prlimit(self._pid, resource.RLIMIT_DATA, (DATA_CAP, DATA_CAP))

    @property
    def peak(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._pid}/status").read_text())[1]) * KIB

    def send(self, method, path, body=None, token=TOKEN):
        with requests.Session() as http:
            http.trust_env = False
            data = json.dumps(body) if isinstance(body, dict) else body
            headers = {"Authorization": f"Bearer {token}"}
            return http.request(method, self.process.url + path, data=data, headers=headers, timeout=PATIENCE)

    def status(self, *request):
        return self.send(*request).status_code

    def yielding(self, yields, output):
        """How a run ends whose step gives this output."""
        self.receiver.answer("/yield", Answer(body=output))
        self.call("PUT", "/v1/workflows/yield", {"url": self.receiver.url("/yield"), "yields": yields})
        return self.ending("yield")

    def ending(self, workflow, **fields):
        started = self.call("POST", START, {"workflow": workflow, **fields})["execution_id"]
        run = self.call("GET", f"{START}/{started}/wait?timeout={PATIENCE}s")
        return run["error"] or run["status"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    home = tmp_path_factory.mktemp("limits")
    with Receiver() as receiver, Processes(home) as processes:
        store_url = f"sqlite:{home / 'tickwork.db'}"
        capped = Capped(processes.serve(settings(store_url, allow_scripts="true")).wait_until_up(), receiver, store_url)
        capped.call("PUT", "/v1/workflows/job", {"url": receiver.url("/job")})
        yield capped


@pytest.fixture
def server(running):
    yield running
    assert running.status("GET", "/v1/health") == 200
    assert running.peak < RESIDENT_CAP


def test_a_request_may_have_1_mib_whether_or_not_it_declares_its_length(server):
    bodies = [b'{"cron":"@daily"}'.ljust(MIB + over) for over in (0, 1)]
    assert [server.status("POST", "/v1/preview", body) for body in bodies] == [200, 413]
    assert [server.status("POST", "/v1/preview", iter([body])) for body in bodies] == [200, 413]


def test_a_batch_may_have_500_starts_in_8_mib(server):
    def batch(count, size):
        starts = [{"workflow": "job", "input": text_of(16_000)}] * count
        return server.send("POST", START, json.dumps({"executions": starts}).ljust(size))

    assert [each["created"] for each in batch(500, 8 * MIB).json()["results"]] == [True] * 500
    assert [batch(501, 8 * MIB).status_code, batch(500, 8 * MIB + 1).status_code] == [400, 413]
    server.receiver.wait_for(500, "/job")


def test_a_full_batch_of_tiny_values_fits_in_memory(server):
    """Parsed, each takes dozens of times the bytes that it came in."""

    def batch(count, value="[[[[]]]]"):
        many = ",".join([value] * ((8 * MIB // count - 50) // (len(value) + 1)))
        return '{"executions":[' + ",".join([f'{{"workflow":"absent","input":[{many}]}}'] * count) + "]}"

    assert {each["error"]["code"] for each in server.send("POST", START, batch(9)).json()["results"]} == {
        "PAYLOAD_TOO_LARGE"
    }
    assert "within 1 MiB" in server.send("POST", START, batch(1)).json()["error"]["message"]


def test_a_large_batch_is_read_as_a_small_one_is(server):
    def answers(body):
        small, large = (server.send("POST", START, body.ljust(size).encode()) for size in (0, 2 * MIB))
        assert small.status_code == large.status_code, body[:100]
        return small.json(), large.json()

    odd = r'{"workflow":"absent","execution_id":"a","input":["]}\ud800é",1.10,' + "9" * 5000 + "]}"
    for starts in ("", " ", odd, f"\n{odd} , null,\t1.5 ", f'{{"input":{nested(65)}}}'):
        small, large = answers(f'\ufeff {{ "executions" : [{starts}] }}\n')
        assert small["results"] == large["results"]
    for rest in ("", "{}", "{}]", "{},]}", ",]}", "{} {}]}", "{]}", "NaN]}", "]}]}", '],"a":1}', nested(9000) + "]}"):
        assert [each["error"]["code"] for each in answers('{"executions":[' + rest)] == ["INVALID_REQUEST"] * 2


def test_a_request_that_is_all_faults_fits_in_memory(server):
    unknown = {f"{number:x}": 0 for number in range(100_000)}
    for body in (unknown, {"script": "true", "secrets": [0] * 500_000}, {"url": "http://a", "headers": unknown}):
        assert server.status("PUT", "/v1/workflows/faulty", json.dumps(body, separators=(",", ":"))) == 400
    assert server.status("PUT", "/v1/schedules/faulty", {"labels": dict.fromkeys(list(unknown)[:70_000])}) == 400


@pytest.mark.parametrize("path", [START, "/v1/preview", "/hooks/s", "/callbacks/a/b", "/v1/session"])
def test_a_chunked_request_that_never_ends_is_refused(server, path):
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\nTransfer-Encoding: chunked"
    with socket.create_connection(("127.0.0.1", server.process.port), PATIENCE) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        with suppress(ConnectionError):
            for _ in range(DATA_CAP // MIB if path == START else 16):
                connection.sendall(b"%x\r\n%s\r\n" % (MIB, b" " * MIB))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_input_may_have_256_kib_and_64_levels(server):
    def start(value):
        return server.status("POST", START, f'{{"workflow":"job","input":{value}}}')

    assert [start(f'"{text_of(256 * KIB + over)}"') for over in (0, 1)] == [201, 413]
    assert [start(nested(depth)) for depth in (64, 65, 500_000)] == [201, 400, 400]


def test_a_webhooks_body_may_have_1_mib_beside_the_input(server):
    server.call("PUT", "/v1/schedules/s", {"workflow": "job", "cron": "@never", "input": text_of(128 * KIB)})
    secret = server.call("POST", "/v1/schedules/s/hook", {})["secret"]

    def deliver(size):
        return server.send("POST", "/hooks/s", "x" * size, secret)

    assert [deliver(MIB + over).status_code for over in (0, 1)] == [202, 413]


def test_objects_may_have_512_kib_and_64_levels(server):
    fits, over = (server.yielding("A", f'"{text_of(512 * KIB - len("""{"A":}""") + over)}"') for over in (0, 1))
    assert (fits, "over the limit of 512 KiB" in over) == ("COMPLETED", True)
    fits, over = (server.yielding("A", nested(depth)) for depth in (64, 65))
    assert (fits, "more than 64 deep" in over) == ("COMPLETED", True)


def test_the_cursor_may_have_64_kib_whether_yielded_or_set(server):
    cursors = [text_of(64 * KIB + over) for over in (0, 1)]
    fits, over = (server.yielding("Cursor", json.dumps(cursor)) for cursor in cursors)
    assert (fits, "over the limit of 64 KiB" in over) == ("COMPLETED", True)
    assert [server.status("PUT", "/v1/workflows/yield/memory", {"cursor": each}) for each in cursors] == [200, 413]
    server.call("DELETE", "/v1/workflows/yield/memory")


def test_a_step_that_yields_may_give_2_mib(server):
    output = '{"A":1,"unwanted":[' + "1.5," * 500_000 + "0]}"
    fits, *over = (server.yielding(["A"], output.ljust(size)) for size in (2 * MIB, 2 * MIB + 1, 32 * MIB))
    assert (fits, ["output is too large" in each for each in over]) == ("COMPLETED", [True, True])


def test_an_items_unique_values_may_have_8_kib(server):
    handle = {"name": "handle", "call": "job", "each": "Items", "unique": "n"}
    fetch = {"name": "fetch", "url": server.receiver.url("/fetch"), "yields": "Items"}
    server.call("PUT", "/v1/workflows/sync", {"steps": [fetch, handle]})
    server.receiver.answer("/fetch", *(Answer(json=[{"n": text_of(8 * KIB - len('{"n":}') + n)}]) for n in (0, 1)))
    assert (server.ending("sync"), "8 KiB" in server.ending("sync")) == ("COMPLETED", True)


def test_a_workflow_may_have_50_steps_in_64_kib(server):
    def save(count, padding=0):
        steps = [{"name": f"s{number}", "review": "?" * 1240} for number in range(count)]
        return server.send(
            "PUT", "/v1/workflows/long", {"description": "." * padding, "procedure": False, "steps": steps}
        )

    stored = {name: save(50).json()[name] for name in ("description", "procedure", "steps")}
    room = 64 * KIB - len(json.dumps(stored, separators=(",", ":")))
    assert [save(50, room).status_code, save(50, room + 1).status_code, save(51).status_code] == [200, 413, 400]


def test_lists_previews_backfills_and_ids_have_their_limits(server):
    assert [server.status("GET", f"{START}?limit={limit}") for limit in (0, 1, 1000, 1001)] == [400, 200, 200, 400]
    previews = [{"cron": "@daily", "count": count} for count in (0, 1, 100, 101)]
    assert [server.status("POST", "/v1/preview", each) for each in previews] == [400, 200, 200, 400]
    for things, body in (("workflows", {"review": "Go?"}), ("schedules", {"workflow": "job", "cron": "@never"})):
        assert [server.status("PUT", f"/v1/{things}/{'x' * size}", body) for size in (100, 101)] == [201, 400]
    starts = [{"workflow": "job", "execution_id": "x" * size} for size in (100, 101)]
    assert [server.status("POST", START, each) for each in starts] == [201, 400]
    server.call("PUT", "/v1/schedules/past", {"workflow": "job", "interval": "1m", "paused": True})
    spans = [{"from": "2020-01-01T00:00:00Z", "to": f"2020-01-01T08:{last}:30Z", "dry_run": True} for last in (19, 20)]
    assert [server.status("POST", "/v1/schedules/past/backfill", each) for each in spans] == [200, 400]
