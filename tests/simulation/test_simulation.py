"""A quick set of histories, and tests of the witness's own rules."""

from functools import partial
from itertools import chain
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.simulation.checkers import queues as queue_witness
from tests.simulation.checkers.account import MARGIN, Account
from tests.simulation.cloud_tasks import TASK_FAULTS
from tests.simulation.history import fill_the_permits, run_history
from tests.simulation.machine import FAULTS
from tests.simulation.parts import CHANCES, parts_of
from tests.simulation.planted import complaint_of
from tickwork.model.runs.execution import Execution, Ticket
from tickwork.model.text.jsontext import EMPTY
from tickwork.model.workflow import UrlStep


def test_the_promises_hold():
    seeds = range(40)
    assert set().union(*map(parts_of, seeds)) == {*CHANCES, "queue", "sqs", "batched reports"}
    met, actions, endings = set(), set(), set()
    # Few of these seeds run a script, so two more histories make sure that one completes.
    for each in chain(map(run_history, seeds), (run_history(seed, parts={"more steps"}) for seed in (1, 2))):
        endings |= each.witness.steps.seen.keys()
        met |= each.faults.keys()
        actions |= {action for _, action in each.witness.entries.seen}
    assert met >= {*FAULTS, *TASK_FAULTS, "in part", "wrong clock"}
    assert {step for step, status in endings if status == "COMPLETED"} >= {"poll", "shell", "first", "all", "job"}
    assert {status for _, status in endings} == {"COMPLETED", "FAILED", "TIMED_OUT"}
    assert actions >= {"created", "edited", "deleted", "paused", "resumed", "triggered", "backfilled", "cancelled"}


@pytest.mark.parametrize(
    ("seed", "parts"),
    [
        (3, {"stalled runners", "frequent runners"}),
        (16, {"many backfills"}),
        (0, {"reporting jobs", "silent jobs", "frequent runners"}),
        (0, {"reporting jobs", "many cancels", "frequent runners"}),
        (0, {"reporting jobs", "replaced runs", "frequent runners"}),
        (0, {"durable jobs", "repeated events"}),
        (0, {"durable jobs", "only events"}),
        (4, {"durable jobs", "repeated crashes"}),
    ],
)
def test_the_promises_hold_in_the_parts_that_are_aimed_at_one_planted_fault(seed, parts):
    """No seed draws these parts. Without this test, a part could seem to catch a fault that it causes itself."""
    assert not complaint_of(seed, parts)


@pytest.mark.parametrize(
    ("seed", "parts"),
    [
        (1, {"cloud tasks", "more steps", "webhooks", "calendar"}),
        (2, {"queue", "bulk calls", "reporting jobs"}),
        (4, {"durable jobs"}),
        (5, {"queue", "groups", "debounce", "dependencies"}),
    ],
)
@pytest.mark.parametrize("store_url", ["postgres", "pgbouncer", "firestore"], indirect=True)
def test_a_seed_replays_exactly_and_the_same_on_every_store(seed, parts, store_url):
    digests = {run_history(seed, store, parts).witness.digest.digest() for store in (None, None, store_url)}
    assert len(digests) == 1


@pytest.mark.parametrize(
    ("edited_at", "margin", "possible"),
    [(59_000, MARGIN, {60_000}), (59_000, 0, set()), (50_000, MARGIN, set()), (61_000, MARGIN, set())],
)
def test_a_time_just_before_a_resume_may_be_due_only_if_a_slower_clock_edits(edited_at, margin, possible):
    account = Account("a", period=60_000, end_at=100_000, max_runs=None)
    account.resume(60_200)
    account.retime(edited_at, 60_000)
    assert (account.possibly_due(margin), account.surely_due(margin)) == ([possible], set())


@pytest.mark.parametrize(("lease_after", "is_held"), [("refused", False), (None, True)])
def test_a_hold_begins_with_the_write_that_ends_the_refused_attempt(monkeypatch, lease_after, is_held):
    monkeypatch.setattr(queue_witness, "true_time", lambda: 1000)
    verdicts = []
    witness = queue_witness.QueueWitness(lambda is_kept, *_: verdicts.append(is_kept), margin=0)
    fields = {"workflow": "job", "stored": EMPTY, "trigger": "api", "input": EMPTY, "created_at": 0, "due_at": 50_000}
    witness.queue = SimpleNamespace(pause=None, waiting=0)
    witness.refused(run := Execution(id="a", lease="refused", **fields))
    witness.landed([(run, replace(run, lease=lease_after, watcher="parent"), None)])
    witness.landed([(None, Execution(id="b", ticket=Ticket("q", 0, 1, 0, lease="next"), **fields), None)])
    assert all(verdicts) != is_held


@pytest.mark.parametrize(
    ("paths", "is_excused"),
    [
        ("poll list item item", True),
        ("poll list item", False),
        ("poll poll poll", False),
        ("item item item item poll list", True),
        ("item item item item item poll", False),
        ("", False),
    ],
)
def test_a_run_may_wait_for_a_slot_only_while_several_urls_take_them_all(paths, is_excused):
    step = partial(UrlStep, name="call", timeout="20s", retry=None, method="POST", headers={}, oidc=False)
    steps = [
        step(url=f"https://target.invalid/{path}", yields=[] if path == "item" else ["List"]) for path in paths.split()
    ]
    assert fill_the_permits(steps, 8) == is_excused
