"""How servers on one store divide the due work. This only reduces conflicts: any server may do any work."""

from collections.abc import Sequence

from tickwork.model.roster import Replica, Roster
from tickwork.timing import SECOND

RENEW_EVERY = 10 * SECOND
LISTED_FOR = 25 * SECOND
TURN = 2 * SECOND
"""How long work is left to one replica before the next may take it too."""
MAX_TURNS = 5


def renewed(roster: Roster, name: str, ticks: bool, now: int) -> Roster:
    """The roster with this replica's entry renewed, and without entries that have expired or are far in the future."""
    listed = {each.name: each for each in roster.replicas if now < each.listed_until <= now + 2 * LISTED_FOR}
    if name not in listed or listed[name].listed_until - LISTED_FOR + RENEW_EVERY <= now:
        listed[name] = Replica(name, ticks, now + LISTED_FOR)
    return Roster(replicas=tuple(listed[each] for each in sorted(listed)))


def without(roster: Roster, name: str) -> Roster:
    return Roster(replicas=tuple(each for each in roster.replicas if each.name != name))


def turns_to_wait(names: Sequence[str], name: str, shard: int, *, is_new_run: bool) -> int:
    """Zero for the replica that owns the shard. The others wait in roster order, so that they do not all compete.

    A new run gets one more turn, since the process that wrote it has probably queued it already.
    """
    if len(names) < 2 or name not in names:
        return 0
    return min((names.index(name) - shard) % len(names) + is_new_run, MAX_TURNS)
