"""A runner serves a line from what it remembers only if no other run can be ahead."""

from msgspec.structs import replace

from tickwork.model.queue import Queue, QueueSpec
from tickwork.model.runs.execution import Execution
from tickwork.model.text.jsontext import EMPTY
from tickwork.rules.queues import line
from tickwork.runner.queues.known_fronts import KnownFronts
from tickwork.store.port import Stored

SPEC = QueueSpec(
    description=None, concurrency=1, rate=None, max_wait="1h", trip_after=None, probe_every="1m", notify=None
)
NEW = Queue(name="q", incarnation="i", spec=SPEC, created_at=0, updated_at=0)


def new_run(name):
    return Execution(id=name, workflow="w", stored=EMPTY, trigger="api", input=EMPTY, created_at=0, due_at=0)


def join(queue, run):
    queue, ticket = line.ticket_for(queue, run, 0)
    return line.after_joining(queue, ticket, None), Stored(line.in_line(run, ticket))


def test_a_run_that_another_process_put_back_in_line_is_not_overtaken():
    fronts = KnownFronts()
    queue, first = join(NEW, new_run("first"))
    queue, second = join(line.after_leaving(queue, None), new_run("second"))
    fronts.note_written([queue], [second])
    assert fronts.first(queue, 1) == [second]

    queue, _ = join(queue, line.dequeued(first.value, 0))

    assert fronts.first(queue, 1) == []


def test_runs_that_joined_later_through_another_process_need_no_query():
    fronts = KnownFronts()
    queue, first = join(NEW, new_run("first"))
    fronts.note_written([queue], [first])

    queue, _ = join(queue, new_run("second"))

    assert fronts.first(queue, 1) == [first]


def test_a_run_with_ticket_0_rejoins_a_line_that_the_runner_does_not_know():
    fronts = KnownFronts()
    queue, first = join(NEW, new_run("first"))
    queue, _ = join(queue, new_run("second"))

    fronts.note_written([queue], [Stored(replace(first.value, ticket=replace(first.value.ticket, number=0)))])

    assert fronts.first(queue, 1) == []
