"""`tickwork serve` as real processes, stopped by real signals."""

import signal
import threading
from collections import defaultdict

from tests.support.processes import eventually, settings
from tests.support.world import World
from tickwork.engine.context import wall_clock
from tickwork.rules.runs.stepping import LOST
from tickwork.timing import SECOND, format_time, parse_time

SCHEDULES, TIMES = 30, 6


class Killer:
    """Answers deliveries. At each mark it kills the caller first, which is thus sure to die holding work."""

    def __init__(self, servers, marks):
        self.survivors, self._marks = dict(servers), list(marks)
        self.cut_short, self.statuses = [], []
        self._seen, self._lock = 0, threading.Lock()

    def __call__(self, call):
        with self._lock:
            self._seen += 1
            if self._marks and self._seen >= self._marks[0] and call.headers["X-Server"] in self.survivors:
                self._marks.pop(0)
                self.statuses.append(self.survivors.pop(call.headers["X-Server"]).kill())
                self.cut_short.append(call.json["execution_id"])


def test_three_servers_of_which_two_are_killed_lose_no_time_and_start_none_twice(processes, store_url, receiver):
    names = ("server-one", "server-two", "server-three")
    servers = {name: processes.serve(settings(store_url, claim_ttl="2s", secret_server=name)) for name in names}
    for server in servers.values():
        server.wait_until_up()
    # This one never ticks or runs. It gives the test an API that is sure to outlive the killing.
    with World(store_url, receiver, env={"TICKWORK_SECRET_SERVER": "observer"}) as world:
        killer = Killer(servers, marks=(SCHEDULES * 3 // 2, SCHEDULES * 7 // 2))
        receiver.answer("/job", killer)
        world.workflow("job", headers={"X-Server": "${secret:SERVER}"}, timeout="6s", retry={"attempts": 10})
        world.jump(to=format_time(wall_clock()))
        expected = []
        for name in (f"s{number}" for number in range(SCHEDULES)):
            first = parse_time(world.schedule(name, interval="1s", overlap="allow", max_runs=TIMES)["next_fire_at"])
            expected += [f"{name}:{format_time(first + each * SECOND)}" for each in range(TIMES)]

        def counts():
            return [(each["fired"], each["skipped"]) for each in world.every("/v1/schedules", "schedules")]

        receiver.wait_for(len(expected))
        eventually(lambda: all(sum(each) >= TIMES for each in counts()), "every time to be counted")
        eventually(lambda: all(each["finished_at"] for each in world.executions()), "the endings")
        executions = {each["execution_id"]: each for each in world.executions()}
        assert counts() == [(TIMES, 0)] * SCHEDULES

    assert killer.statuses == [-signal.SIGKILL] * 2
    assert sorted(executions) == sorted(expected)
    assert {each["status"] for each in executions.values()} == {"COMPLETED"}
    deliveries = defaultdict(list)
    for call in receiver.calls:
        deliveries[call.json["execution_id"]].append(call)
    assert deliveries.keys() == executions.keys()
    for execution_id, calls in deliveries.items():
        [step] = executions[execution_id]["steps"]
        assert {call.headers["Idempotency-Key"] for call in calls} == {f"{execution_id}:{step['name']}"}
        # An attempt may be lost before its request is sent, but none is sent twice, and only a lost one is repeated.
        numbers = sorted(call.json["attempt"] for call in calls)
        assert len(set(numbers)) == len(numbers)
        assert numbers[-1] == step["attempt_count"]
        assert [each["error"] for each in step["attempts"]] == [LOST.error] * (numbers[-1] - 1) + [None]
    assert all(len(deliveries[each]) > 1 for each in killer.cut_short)


def test_sigterm_lets_a_step_finish_records_it_and_exits_with_zero(processes, store_url, receiver, world):
    server = processes.serve(settings(store_url)).wait_until_up()
    receiver.hang("/job")
    server.call("POST", "/v1/executions", {"workflow": "job", "execution_id": "one"})
    receiver.wait_for(1)

    server.terminate()
    eventually(lambda: "Waiting for 1 running step" in server.stdout, "the server to say why it stays")
    receiver.release("/job")

    assert server.wait() == 0
    execution = world.execution("one")
    assert (execution["status"], execution["steps"][0]["attempt_count"]) == ("COMPLETED", 1)
    assert [line["status"] for line in server.logs("ending")] == ["COMPLETED"]
