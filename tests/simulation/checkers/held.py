"""Holds the deliveries that wait through a pause to their order and their causes. It shares no code with the rules."""

from collections import Counter, defaultdict


def is_held(run):
    return bool(run and run.waiting and run.waiting.kind == "pause")


def _is_paused(schedule, now):
    return bool(schedule.pause) and (schedule.pause.until is None or schedule.pause.until > now)


class HeldWitness:
    def __init__(self, expect, executions):
        self._expect, self._executions = expect, executions
        self._arrivals = defaultdict(list)
        """By incarnation: each run that was ever held, in order."""
        self._must_not_run = set()
        self.may_be_discarded = set()
        self.longest_wait = None
        self.seen = Counter()
        """How many waits ended in each status."""

    def schedule_deleted(self, schedule):
        self.may_be_discarded.update(self._arrivals.pop(schedule.incarnation, ()))

    def schedule_changed(self, old, new, intent, now):
        waiting = {each for each in self._arrivals[new.incarnation] if is_held(self._executions[each])}
        is_asked = bool(intent and intent.body.get("discard_deliveries") and old.pause)
        if is_asked or not new.hook:
            self.may_be_discarded |= waiting
        if (is_asked and _is_paused(old, now)) or not new.hook:
            self._must_not_run |= waiting

    def changed(self, old, new, schedule, now):
        """`schedule` is as that write left it, and `now` is by the writer's clock."""
        arrivals = self._arrivals[new.incarnation]
        earlier = [
            self._executions[each] for each in arrivals[: arrivals.index(new.id) if new.id in arrivals else None]
        ]
        waiting = [each.id for each in earlier if is_held(each) and each.id not in self.may_be_discarded]
        if old is None and is_held(new):
            self._expect(schedule.pause or any(map(is_held, earlier)), 2, f"{new.id} was held without cause")
            arrivals.append(new.id)
        elif old is None:
            self._expect(not _is_paused(schedule, now), 2, f"{new.id} did not wait for its pause to end")
            self._expect(not waiting, 2, f"{new.id} overtook {waiting}")
        elif is_held(old) and not is_held(new):
            self.seen[new.status] += 1
            if new.is_live:
                self._expect(not schedule.pause, 2, f"{new.id} was released during a pause")
                self._expect(new.id not in self._must_not_run, 2, f"{new.id} was released after it was discarded")
                self._expect(not waiting, 2, f"{new.id} overtook {waiting}")
            elif new.status != "CANCELLED":
                has_expired = new.status == "TIMED_OUT" and schedule.pause and now >= new.created_at + self.longest_wait
                self._expect(has_expired, 2, f"{new.id} expired without cause")
        elif new.id in arrivals and new.buffered and old.status == "QUEUED" and new.status in ("RUNNING", "WAITING"):
            self._expect(
                not any(each.is_live for each in earlier), 2, f"{new.id} began before an earlier delivery ended"
            )
