"""Checks a process's clock against its store, so that a wrong one does as little harm as it can."""

import logging
import time

from tickwork.engine.context import Engine
from tickwork.engine.logs import Event
from tickwork.model.memory import Heartbeat
from tickwork.records.encoding import KIND_OF, decode, encode
from tickwork.records.restoring import refuse_unfinished_restore
from tickwork.rules.clock import TOLERANCE, after_beat
from tickwork.store.port import Expect, Key, StoreUnavailable, Unwritten, Write
from tickwork.timing import HOUR, SECOND, format_duration

TICK = Key(KIND_OF[Heartbeat], "tick")
"""Written by each minute tick."""
PROBE = Key(KIND_OF[Heartbeat], "probe")
"""Written by any process, to see that the store takes writes and what its time is."""
LATEST = Key(KIND_OF[Heartbeat], "clock")
"""Only in a store with no clock: the latest time that any process has written at, and the gaps before it."""

CHECK_EVERY = HOUR
"""Catches drift. A clock that jumps by over `LARGEST_STEP` is checked again before the next write."""
LARGEST_STEP = 5 * SECOND


class ClockWrong(StoreUnavailable):
    """Callers treat it as an outage: they write nothing, and try again later."""


class Unconfirmed(StoreUnavailable):
    """A heartbeat got no answer."""


async def check_clock(engine: Engine) -> None:
    """Call before a write, and before an answer that rests on the time alone."""
    await check_restore(engine)
    await compare_clock(engine)


async def check_restore(engine: Engine) -> None:
    if engine.clock_check and not engine.clock_check.restore_ruled_out:
        await refuse_unfinished_restore(engine.store)


def rule_out_restore(engine: Engine) -> None:
    """Call once a change has saved a record: no restore begins in a store that holds data.

    A heartbeat is not data, and a refused request saves none, so a restore can still begin after those.
    """
    if engine.clock_check:
        engine.clock_check.restore_ruled_out = True


async def compare_clock(engine: Engine) -> None:
    """It costs a write, so it is done only at first, hourly, and after the clock jumps."""
    if (check := engine.clock_check) is None:
        return
    monotonic = _monotonic()
    was_set = abs(engine.now() - monotonic - check.offset) > LARGEST_STEP
    if check.passed_at is None or monotonic > check.passed_at + CHECK_EVERY or was_set:
        await write_heartbeat(engine, PROBE)


async def write_heartbeat(engine: Engine, key: Key) -> Heartbeat | None:
    """Raises `ClockWrong` if the store's clock is far from ours. If the store has none, returns the `LATEST` value."""
    sent_at, monotonic = engine.now(), _monotonic()
    [outcome] = await engine.store.write([[Write(key, encode(Heartbeat(key.id, sent_at), 0), Expect.ANYTHING)]])
    if isinstance(outcome, Unwritten):
        raise Unconfirmed("the store does not confirm writes")
    if (check := engine.clock_check) is None:
        return None
    latest = None
    if (landed_at := engine.store.time_of(outcome[0])) is None:
        latest = await _update_latest(engine, sent_at)
    elif not engine.settings.trust_clock:
        # The write landed somewhere between its sending and its answer, so a slow one is no sign of a wrong clock.
        answered_at = sent_at + _monotonic() - monotonic
        if fault := clock_fault(min(max(landed_at, sent_at), answered_at), landed_at):
            check.passed_at = None
            log_clock_wrong(engine, message := f"this process does no work, since its clock is {fault}")
            raise ClockWrong(message)
    check.passed_at, check.offset = monotonic, sent_at - monotonic
    return latest


def clock_fault(ours: int, stores: int) -> str | None:
    if (distance := abs(ours - stores)) < TOLERANCE:
        return None
    return f"{format_duration(round(distance, -3))} {'ahead of' if ours > stores else 'behind'} the store's"


def log_clock_wrong(engine: Engine, message: str) -> None:
    """Once a minute at most, since a process that stays up looks for work each second."""
    if (check := engine.clock_check) and (check.logged_at is None or _monotonic() >= check.logged_at + TOLERANCE):
        check.logged_at = _monotonic()
        Event("clock_wrong", message[0].upper() + message[1:], {}, logging.ERROR).log()


async def _update_latest(engine: Engine, now: int) -> Heartbeat:
    [record] = await engine.store.read([LATEST])
    last = decode(record) if record else None
    latest = after_beat(last if isinstance(last, Heartbeat) else Heartbeat(LATEST.id, now), now)
    # If this loses a race, the winner has just written the same time.
    await engine.store.write([[Write(LATEST, encode(latest, 0), record.version if record else Expect.ABSENT)]])
    return latest


def _monotonic() -> int:
    return time.monotonic_ns() // 1_000_000
