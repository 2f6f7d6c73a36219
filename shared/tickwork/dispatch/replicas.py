"""Keeps a server on its store's roster, and selects the due records that are assigned to it."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial

from tickwork.engine.context import Engine
from tickwork.model.roster import Roster
from tickwork.records.clock import compare_clock
from tickwork.records.encoding import Unreadable, decode, encode, instant_of, key_of, sortable
from tickwork.rules import replicas
from tickwork.rules.replicas import MAX_TURNS, TURN
from tickwork.store.port import Expect, Record, StoreUnavailable, Unwritten, Write, shard_of

READ_SECONDS = 2
LEAVE_SECONDS = 1
TRIES = 5


class Assignment:
    """The due schedules, or due executions, that one replica handles. With no `names`, it handles all of them."""

    def __init__(self, now: Callable[[], int], name: str = "") -> None:
        self._now, self._name = now, name
        self.names: list[str] = []
        self._polls: deque[tuple[int, int]] = deque()
        """When recent polls for due work began and ended."""

    @contextlib.contextmanager
    def poll(self) -> Iterator[Callable[[Record], bool]]:
        """Wraps one poll. Yields a predicate for whether this replica should take a due record.

        Turns count from the end of the first poll that could have seen the record, not from its due time. After an
        outage or late in a burst, every record is long overdue although no replica has failed.
        """
        began = self._now()
        while self._polls and self._polls[-1][1] > began:  # The clock was set back.
            self._polls.pop()
        seen_by = [
            sortable(1 + max((start for start, end in self._polls if end <= began - turns * TURN), default=0))
            for turns in range(MAX_TURNS + 1)
        ]
        yield partial(self._takes, seen_by)
        self._polls.append((began, self._now()))
        while len(self._polls) > 1 and self._polls[1][1] <= began - MAX_TURNS * TURN:
            self._polls.popleft()

    def has_first_turn(self, record: Record) -> bool:
        """Whether this replica may take the record as soon as it is due, without waiting for another replica."""
        return self._turns_to_wait(record) == 0

    def _takes(self, seen_by: list[str], record: Record) -> bool:
        turns = self._turns_to_wait(record)
        return turns == 0 or str(record.fields.get("due")) < seen_by[turns]

    def _turns_to_wait(self, record: Record) -> int:
        if len(self.names) < 2:
            return 0
        # Shard a run by its schedule, since the schedule's replica has started the run.
        shard, due = shard_of(str(record.fields.get("schedule_id", record.key.id))), str(record.fields.get("due"))
        is_new_run = "created" in record.fields and instant_of(record.fields["created"]) == instant_of(due)
        return replicas.turns_to_wait(self.names, self._name, shard, is_new_run=is_new_run)


@contextlib.asynccontextmanager
async def on_the_roster(engine: Engine, *, ticks: bool) -> AsyncIterator[tuple[Assignment, Assignment]]:
    """Yields this server's assignments of the schedules and of the executions, and keeps them up to date."""
    name = engine.new_token()[:16]
    schedules, executions = Assignment(engine.now, name), Assignment(engine.now, name)

    async def stay_listed() -> None:
        while True:
            with contextlib.suppress(StoreUnavailable, Unreadable):
                roster = await _change(engine, lambda roster, now: replicas.renewed(roster, name, ticks, now))
                schedules.names = [each.name for each in roster.replicas if each.ticks]
                executions.names = [each.name for each in roster.replicas]
            await asyncio.sleep(READ_SECONDS)

    staying = asyncio.create_task(stay_listed())
    try:
        yield schedules, executions
    finally:
        staying.cancel()
        # If this fails or the process dies, this replica's work is one turn late until its entry expires.
        with contextlib.suppress(StoreUnavailable, Unreadable, TimeoutError):
            async with asyncio.timeout(LEAVE_SECONDS):
                await _change(engine, lambda roster, _: replicas.without(roster, name))


async def _change(engine: Engine, rule: Callable[[Roster, int], Roster]) -> Roster:
    """Avoids `transact`: after its first commit a process stops checking for a restore, which may still begin."""
    key, new = key_of(Roster()), Roster()
    if (check := engine.clock_check) and check.found_wrong:
        return new  # With a wrong clock this process does no work, and would wrongly expire the other entries.
    for _ in range(TRIES):
        [record] = await engine.store.read([key])
        old = decode(record) if record else None
        if isinstance(old, Unreadable) and old.is_newer:
            raise old
        if (new := rule(old if isinstance(old, Roster) else Roster(), engine.now())) == old:
            break
        await compare_clock(engine)
        write = Write(key, encode(new, 0) if new.replicas else None, record.version if record else Expect.ABSENT)
        if not (record or new.replicas) or await engine.store.write([[write]]) != [Unwritten.CONFLICT]:
            break
    return new
