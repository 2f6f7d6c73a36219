"""What each attempt of a job really did, and when Tickwork had reason to know that it was running."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.simulation.durable.programs import CHILD, JOB
from tests.simulation.machine import true_time
from tickwork.model.runs.execution import Execution
from tickwork.model.runs.result import Result

TIMEOUTS = {"20s": 20_000, "10m": 600_000}
HEARTBEAT, LONGEST_REQUEST, CLAIM_TTL, SHORTEST_OVERTIME = 40_000, 60_000, 30_000, 300_000


def is_durable(run):
    return run.workflow in (JOB, CHILD)


def tag_of(run, attempt):
    """What an attempt puts in its answer. A durable job's attempts can share a number, since some do not count."""
    return f"attempt at {attempt.started_at}" if is_durable(run) else f"attempt {attempt.number}"


def lines_of(report):
    """What a report adds to its run's log."""
    failures = [
        f'Step "{step["name"]}": {step["traceback"]}' for step in report.get("steps", ()) if "traceback" in step
    ]
    return [line["message"] for line in report.get("logs", ())] + failures


@dataclass(eq=False)
class Attempt:
    """Times are true ones. `margin` is how far two clocks can differ."""

    leased: Execution
    leased_at: int
    margin: int
    sent_at: int | None = None
    began_at: int | None = None
    ended_at: int | None = None
    outcome: dict | None = None
    result: Result | None = None
    """What its runner got for an answer."""
    taken_at: int | None = None
    """When a sound runner or the API took its outcome."""
    heard_at: int | None = None
    """When the latest report that the API took had arrived."""
    contact_at: int = 0
    """The latest moment at which anything of it may have reached Tickwork."""
    has_reported: bool = False
    fell_silent: bool = False
    """At some time. Another attempt may have taken its slot then."""
    is_forgotten: bool = False
    """It fell silent, and has not been told since that it may go on."""
    is_released: bool = False
    is_delivered: bool = False
    was_stopped: bool = False
    """The job has had an answer that told it to stop."""
    was_told_of_timeout: bool = False
    """It stops for that, even if a step that is saved afterwards starts its timeout again."""
    raised_outside_steps: bool = False
    is_recorded: bool = False
    """Its run has been seen to hold its outcome."""
    restarted_at: int = 0
    """The latest moment at which a durable step may have started its timeout again."""
    first_sent_at: dict[int, int] = field(default_factory=dict)
    """Of a durable job's reports, by sequence."""
    has_sound_request: Callable[[], bool] | None = None
    lines: list[str] = field(default_factory=list)
    saves: list[dict] = field(default_factory=list)

    def __post_init__(self):
        self.run_id, self.token, self.number = self.leased.id, self.leased.lease, self.leased.tries
        self.name = f"{self.run_id} attempt {self.number}"
        self.first_try = self.run_id.replace(":retry", "")
        self.timeout = TIMEOUTS[self.leased.step.timeout]
        self.tag = tag_of(self.leased, self.leased.steps[-1].attempts[-1])
        self.timed_from = self.leased_at
        """The earliest moment from which its timeout may count."""

    @property
    def has_suspended(self):
        return bool(self.outcome) and self.outcome["status"] == "suspended"

    def sending(self, report):
        if report["sequence"] not in self.first_sent_at:
            self.first_sent_at[report["sequence"]] = true_time()
            self.note_lines(report)

    def note_lines(self, report):
        """The last report may repeat the lines of earlier ones."""
        self.lines += [line for line in lines_of(report) if line not in self.lines]

    @property
    def is_running(self):
        return self.began_at is not None and self.ended_at is None

    @property
    def is_known(self):
        """It is running, and Tickwork must know that."""
        return self.is_running and not (self.is_forgotten or self.is_released or self._is_silent())

    def _is_silent(self):
        if self.has_sound_request and self.has_sound_request():
            return False
        return true_time() + self.margin >= (self.heard_at or self.leased_at) + HEARTBEAT

    def request_opened(self, is_sound):
        self.sent_at, self.has_sound_request = true_time(), is_sound

    def request_closed(self):
        self.contact_at, self.has_sound_request = true_time(), None

    def heard(self, arrived_at, *, may_go_on):
        if self._is_silent():
            self.fell_silent = self.is_forgotten = True
        self.is_forgotten &= not may_go_on
        self.heard_at = max(self.heard_at or 0, arrived_at)

    def may_be_lost(self):
        """Whether it has had two heartbeats of silence or, with no report, its whole lease."""
        if self.heard_at:
            return true_time() + self.margin >= self.heard_at + 2 * HEARTBEAT
        wait = min(self._lease, 2 * HEARTBEAT) if self.has_reported else self._lease
        return true_time() + self.margin >= self.leased_at + wait

    def may_be_given_up(self):
        return true_time() + self.margin >= self.timed_from + self.timeout + max(self.timeout, SHORTEST_OVERTIME)

    def may_have_timed_out(self, timed_from=None):
        return true_time() + self.margin >= (timed_from or self.timed_from) + self.timeout

    def may_hold_slot_until(self, served_since):
        """Silence counts from when a runner notices it, and a cancel in between starts the count again."""
        if self.taken_at:
            return self.taken_at
        contact_at = true_time() if self.has_sound_request else max(self.contact_at, self.leased_at)
        return max(contact_at + max(self._lease, 2 * HEARTBEAT), served_since) + 3 * HEARTBEAT

    @property
    def _lease(self):
        return min(self.timeout, LONGEST_REQUEST) + CLAIM_TTL
