"""Holds a history to promise 10, by the ledger of what jobs really did. It shares no code with the rules."""

from collections import Counter, defaultdict
from functools import partial

from tests.simulation.checkers.ledger import Attempt, is_durable, lines_of, tag_of
from tests.simulation.machine import true_time


def is_job(run):
    return run.workflow.startswith("job-")


class JobWitness:
    def __init__(self, witness):
        self._witness, self._expect, self._executions = witness, witness.expect, witness.executions
        self.attempts = {}
        """By lease token."""
        self._latest = {}
        """By run."""
        self._saved, self._owed_save = defaultdict(list), {}
        """By first try: the checkpoints that were confirmed. By attempt: the latest of them when it was leased."""
        self._confirmed_lines = set()
        self.given_up = set()
        self.seen = Counter()

    def changed(self, new, process, now):
        """`now` is by the writer's clock."""
        latest, intent = self._latest.get(new.id), process.intent
        if intent and intent.kind == "report":
            self._changed_by_reports(new, latest, intent.reports)
        if latest and is_durable(new):
            closed = (each for each in new.steps[0].attempts if each.finished_at and (each.output or not each.error))
            latest.is_recorded |= new.status != "CANCELLED" and any(tag_of(new, each) == latest.tag for each in closed)
        if intent and intent.kind == "release" and intent.body["id"] == new.id and latest:
            latest.is_released = True
            self.seen["released"] += 1
        if new.lease and new.lease not in self.attempts:
            if latest and latest.began_at and not latest.outcome:
                self._expect(latest.may_be_lost(), 10, f"{latest.name} was replaced before it had been silent for long")
            # Its runner may have stalled since it read the clock.
            leased_at = min(now, new.steps[-1].attempts[-1].started_at) - process.skew
            attempt = Attempt(new, leased_at, self._witness.margin)
            self.attempts[new.lease] = self._latest[new.id] = attempt
            self._owed_save[attempt] = self._saved[attempt.first_try][-1:]
            if new.step.queue:
                self._witness.queue.jobs.append(attempt)

    def _changed_by_reports(self, run, latest, reports):
        own = [(attempt, report) for attempt, report in reports if attempt.run_id == run.id]
        if own and all(attempt is not latest for attempt, _ in own):
            self._expect(False, 10, f"{own[0][0].name} changed its run after it was replaced")
        if any(attempt is latest and report.get("steps") for attempt, report in own):
            latest.restarted_at = true_time()

    def began(self, attempt, checkpoint):
        attempt.began_at = true_time()
        self._check_checkpoint(attempt, checkpoint)
        if not attempt.is_known:  # Its request was so long on the way that it counts as lost.
            return
        for other in self.attempts.values():
            if other is not attempt and other.is_running and (bond := self._bond(attempt, other)):
                self._expect(not other.is_known, 10, f"{attempt.name} began beside {other.name}, of the same {bond}")
                self.seen["began beside a silent or released attempt"] += 1
        if attempt.leased.step.queue:
            self._witness.queue.check_concurrency(attempt.token)

    def _bond(self, one, other):
        """What forbids the two to run at once, if anything."""
        if one.first_try == other.first_try:
            return "run"
        if (incarnation := one.leased.incarnation) and incarnation == other.leased.incarnation:
            account, is_backfill = self._witness.accounts[incarnation], self._witness.skips.is_backfill
            in_one_lane = account.overlaps == {"buffer_all"} or is_backfill(one.run_id) == is_backfill(other.run_id)
            if in_one_lane and not account.deleted and "allow" not in account.overlaps:
                return "schedule"
        return None

    def ended(self, attempt, outcome):
        attempt.ended_at, attempt.outcome = true_time(), outcome

    def outcome_taken(self, attempt):
        attempt.taken_at = attempt.taken_at or true_time()
        self._witness.owed.append(attempt.leased)

    def report_arrived(self, attempt, report):
        """Call the function that it returns with the API's answer."""
        attempt.has_reported, attempt.contact_at = True, true_time()
        must_stop = not self._executions[attempt.run_id].is_live or self._latest[attempt.run_id] is not attempt
        return partial(self._answered, attempt, report, true_time(), must_stop, attempt.timed_from)

    def _answered(self, attempt, report, arrived_at, must_stop, timed_from, stop):
        attempt.contact_at = true_time()
        must_stop |= arrived_at > max(attempt.sent_at, attempt.restarted_at) + attempt.timeout + attempt.margin
        self.seen[f"told {stop or 'to go on'}"] += 1
        if stop == "replaced":
            self._expect(not attempt.is_known, 10, f"{attempt.name} was dropped while it was known to be running")
            return
        if "outcome" in report:
            self.outcome_taken(attempt)
            return
        has_cause = {
            None: not must_stop,
            "cancelled": self._executions[attempt.run_id].status == "CANCELLED",
            "timed_out": attempt.may_have_timed_out(timed_from) or attempt.token in self.given_up,
        }
        self._expect(has_cause[stop], 10, f"{attempt.name} was wrongly told {stop or 'to go on'}")
        attempt.was_told_of_timeout |= stop == "timed_out"
        attempt.heard(arrived_at, may_go_on=stop is None)
        if not stop and any(step["status"] == "completed" for step in report.get("steps", ())):
            attempt.timed_from = max(attempt.timed_from, attempt.first_sent_at[report["sequence"]])
        if not attempt.outcome:  # Otherwise the final report may have overtaken this one.
            self._confirmed_lines.update(lines_of(report))
            saved = self._saved[attempt.first_try]
            if "checkpoint" in report and self._latest[attempt.run_id] is attempt and report["checkpoint"] not in saved:
                saved.append(report["checkpoint"])

    def _check_checkpoint(self, attempt, given):
        """It is the last one that was confirmed, or one that was sent after that."""
        tries = [each for each in self.attempts.values() if each.first_try == attempt.first_try]
        sent = [None, *(save for each in tries for save in each.saves)]
        [owed] = self._owed_save[attempt] or [None]
        self._expect(given in sent[sent.index(owed) :], 3, f"{attempt.name} began with {given} after {owed} was saved")
        self.seen["began with a checkpoint"] += bool(given)

    def _earlier_attempts(self, run_id):
        return [each for each in self.attempts.values() if each.run_id == run_id][:-1]

    def interruptions(self, run_id):
        """How many of a durable job's attempts, before its latest, ended in anything but a suspension."""
        return sum(not (each.has_suspended and each.is_recorded) for each in self._earlier_attempts(run_id))

    def durable_delivered(self, leased):
        attempt = self.attempts[leased.lease]
        self._expect(not attempt.is_delivered, 3, f"{attempt.name} was made twice")
        attempt.is_delivered = True
        spent = 0
        for each in (each for each in self._earlier_attempts(leased.id) if each.is_recorded):
            spent = 0 if each.has_suspended else spent + each.raised_outside_steps  # A suspension renews them.
        self._expect(spent < leased.step.retry.attempts, 3, f"{leased.id} was tried too often")

    def endings(self, leased):
        """Each way in which the ledger allows this attempt to end its run."""
        attempt, is_last = self.attempts[leased.lease], leased.tries == leased.step.retry.attempts
        if is_durable(leased):  # A suspension uses no attempt.
            is_last &= self.interruptions(leased.id) + 1 >= leased.step.retry.attempts
        status, result = attempt.outcome and attempt.outcome["status"], attempt.result
        if status == "completed":
            yield "COMPLETED"
        if status == "failed" or (is_last and (status == "error" or (result and result.unsent))):
            yield "FAILED"
        if is_last and status == "stopped" and attempt.may_have_timed_out():
            yield "TIMED_OUT"
        if is_last and attempt.may_be_lost():
            yield from ("FAILED", "TIMED_OUT") if attempt.may_have_timed_out() else ("FAILED",)
        # With no report, a job is not retried once it has outlasted its request, or its timeout and its lease.
        has_outlasted = (result and result.timed_out) or (attempt.may_have_timed_out() and attempt.may_be_lost())
        if attempt.may_be_given_up() or (has_outlasted and not attempt.heard_at):
            self.given_up.add(attempt.token)
            self.seen["given up"] += 1
            yield "TIMED_OUT"
        if is_last and status == "stopped" and attempt.was_told_of_timeout:
            yield "TIMED_OUT"

    def runs_with_logs(self):
        return [self._executions[each] for each in self._latest]

    def check_log(self, run_id, lines):
        """It has each confirmed line, nothing that was not logged, and all of it once and in order."""
        attempts = [each for each in self.attempts.values() if each.run_id == run_id]
        kept = [(line["attempt"], line["message"]) for line in lines]
        logged = [(each.number, message) for each in attempts for message in each.lines]
        if is_durable(self._executions[run_id]):  # An attempt's number falls when a step takes the blame for a crash.
            kept, logged = ([(None, message) for _, message in each] for each in (kept, logged))
        expected = [line for line in logged if line in kept or line[1] in self._confirmed_lines]
        self._expect(kept == expected, 3, f"the log of {run_id} has {kept} and not {expected}")
        self.seen["log lines"] += len(kept)
