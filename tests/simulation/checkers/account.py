"""What was due, worked out from what users asked for. It shares no code with the rules or with `timing`."""

from dataclasses import dataclass, field

from tests.simulation.machine import SKEW

PERIODS = {"20s": 20_000, "45s": 45_000, "90s": 90_000, "* * * * *": 60_000, "*/2 * * * *": 120_000}
MARGIN = 2 * SKEW
"""Around a change, two clocks may disagree about which side of it a time lies on."""


@dataclass
class Stretch:
    """Times after `first`, up to and including `last`, were due each `period`."""

    period: int
    first: int
    last: int

    def times(self, after, until):
        return range((after // self.period + 1) * self.period, until + 1, self.period)


@dataclass
class Account:
    """One schedule, from its creation to its deletion."""

    schedule_id: str
    period: int
    end_at: int
    max_runs: int | None
    stretches: list[Stretch] = field(default_factory=list)
    edited_at: list[int] = field(default_factory=list)
    paused: bool = True
    until: int | None = None
    overlaps: set[str] = field(default_factory=set)
    """Every policy that it or one of its triggers ever had."""
    pauses_itself: bool = False
    was_reset: bool = False
    deleted: bool = False

    def __post_init__(self):
        self.periods = {self.period}

    @property
    def serial(self):
        return not self.overlaps & {"allow", "cancel_previous"}

    def may_skip_for(self, reason):
        needs = {"overlap": {"skip"}, "superseded": {"skip", "cancel_previous"}, "buffer_full": {"buffer_one"}}
        return bool(self.overlaps & needs[reason]) if reason in needs else reason != "start_failed"

    def lapse(self, now):
        if self.paused and self.until is not None and self.until <= now:
            self._open(self.until - 1)

    def pause(self, now, until=None):
        self.lapse(now)
        self._close(now)
        self.paused, self.until = True, until

    def resume(self, now):
        self.lapse(now)
        if self.paused:
            self._open(now)

    def retime(self, now, period):
        self.lapse(now)
        self.edited_at.append(now)
        if period != self.period:
            self.period = period
            self.periods.add(period)
            if not self.paused:
                self._close(now)
                self._open(now)

    def _open(self, now):
        self.paused, self.until = False, None
        self.stretches.append(Stretch(self.period, now, self.end_at))

    def _close(self, now):
        if not self.paused:
            self.stretches[-1].last = min(now, self.end_at)

    def surely_due(self, margin):
        return {time for each in self.stretches for time in each.times(each.first + margin, each.last)}

    def possibly_due(self, margin):
        """For each stretch, its times."""
        return [
            set(each.times(self._earliest_start(each, margin), min(each.last + margin, self.end_at)))
            for each in self.stretches
        ]

    def _earliest_start(self, stretch, margin):
        """An edit may look for the next time anew, from a clock that has not yet reached the stretch."""
        return min([stretch.first, *(at for at in self.edited_at if at >= stretch.first - margin)])
