"""Histories with durable jobs reach every case that they are meant to cover."""

from tests.simulation.durable.app import CRASH_POINTS
from tests.simulation.history import run_history
from tests.simulation.jobs.job import MISHAPS
from tests.simulation.jobs.reports import REPORT_FAULTS
from tests.simulation.parts import parts_of

CASES = {
    *(f"{kind} returned" for kind in ("step", "sleep", "event", "review", "call", "map")),
    *(f"{kind} failed" for kind in ("step", "review", "call", "map")),
    *(f"event {how}" for how in ("early", "raced its wait", "awaited", "timed out", "repeated")),
    *(f"crash {point}" for point in CRASH_POINTS),
    *("step retried", "step ran in a manual retry", "replayed", "replayed in a manual retry", "journal paged"),
    *("handed over", "late result refused"),
    *(("nap", "COMPLETED"), ("paid", "COMPLETED"), ("paid", "TIMED_OUT")),
}
RARE_CASES = (159, 48, 30)
"""These seeds reach the rarest cases, so that the search ends early."""


def test_durable_jobs_meet_every_fault_and_every_kind_of_wait():
    unmet = {*CASES, *MISHAPS, *REPORT_FAULTS}
    for seed in (*RARE_CASES, *range(400)):
        history = run_history(seed, parts={"durable jobs"} | (parts_of(seed) & {"queue", "cloud tasks"}))
        witness = history.witness
        unmet -= (history.faults + witness.durable.seen + witness.events.seen + witness.steps.seen).keys()
        if not unmet:
            break
    assert not unmet
