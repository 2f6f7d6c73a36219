"""Histories with batched reports reach every case that they are meant to cover, and a faulty batch is caught."""

from tests.simulation.history import run_history
from tests.simulation.jobs.reports import REPORT_FAULTS
from tests.simulation.planted import catching
from tickwork.jobs.serving.reporting.batching import Batcher
from tickwork.resources.reports import operations

JOBS, DURABLE = {"reporting jobs", "batched reports"}, {"durable jobs", "batched reports"}
RARE_CASES = (34, 33)
"""These seeds reach every case between them, so that the search ends early."""


def test_batches_meet_every_fault_and_get_every_answer():
    unmet = {"left out", *(f"batched {fault}" for fault in REPORT_FAULTS)}
    unmet |= {f"batch told {answer}" for answer in ("to go on", "cancelled", "timed_out", "replaced")}
    for seed in (*RARE_CASES, *range(200)):
        history = run_history(seed, parts=JOBS)
        unmet -= (history.faults + history.witness.jobs.seen).keys()
        if not unmet:
            break
    assert not unmet


def answers_in_the_wrong_order(patch):
    async def take_reports(*arguments, real=operations.take_reports):
        return (await real(*arguments))[::-1]

    patch(operations, "take_reports", take_reports)


def a_failed_batch_taken_for_saved(patch):
    def lead(self, batch, real=Batcher._lead):
        real(self, batch)
        if len(batch.items) > 1:
            batch.answers = batch.answers or [{"stop": None}] * len(batch.items)

    patch(Batcher, "_lead", lead)


PLANTED = [
    (JOBS, answers_in_the_wrong_order, 0, "promise 10: .* was (wrongly told|dropped while)"),
    (DURABLE, a_failed_batch_taken_for_saved, 3, "promise 11: .* ran again in .*, after its result was saved"),
]

test_it_is_caught = catching(PLANTED)
