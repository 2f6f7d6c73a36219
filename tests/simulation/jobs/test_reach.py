"""Histories with jobs reach every case that they are meant to cover."""

from tests.simulation.history import run_history
from tests.simulation.jobs.job import MISHAPS
from tests.simulation.jobs.reports import REPORT_FAULTS
from tests.simulation.parts import parts_of
from tests.simulation.users import POLICIES

ANSWERS = ("told to go on", "told cancelled", "told timed_out", "told replaced")
EVENTS = ("request cut", "request closed", "began with a checkpoint", "log lines", "released", "given up")


def test_jobs_meet_every_fault_under_every_policy():
    unmet = {*REPORT_FAULTS, *MISHAPS, *ANSWERS, *EVENTS, *POLICIES, "queue"}
    for seed in range(200):
        history = run_history(seed, parts={"reporting jobs"} | (parts_of(seed) & {"queue", "cloud tasks"}))
        witness = history.witness
        unmet -= (history.faults + witness.jobs.seen).keys()
        for run in (each.leased for each in witness.jobs.attempts.values() if each.heard_at):
            unmet -= witness.accounts[run.incarnation].overlaps | ({"queue"} if run.step.queue else set())
        if not unmet:
            break
    assert not unmet
