"""Optimistic transactions, batched so that many share one round trip.

A *change* is a plain function that gets and puts values through a `Txn`. If it asks for a record that is not loaded, it
is interrupted. The records that all interrupted changes need are read in one call, and those changes run again. A
change's puts are committed as one atomic group, with a compare-and-set on each record's version. On a conflict the
change runs again on fresh records. Records that a change only reads are not checked for conflicts.

So a change must have no side effects. It must also be idempotent, because the reply to its commit can be lost.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.engine.logs import logger
from tickwork.records.clock import check_clock
from tickwork.records.encoding import decode, key_of
from tickwork.records.marks import rule_out_restore
from tickwork.records.txn import Loaded, NotLoaded, Staged, Txn
from tickwork.store.port import Key, Stored, StoreUnavailable, Unwritten

Answer = TypeVar("Answer")
Change = Callable[[Txn], Answer]

MAX_RERUNS = 60
MAX_RERUNS_FAIL_FAST = 3
MAX_UNKNOWN_OUTCOMES = 3
GROUP_WRITES = 500
GROUP_BYTES = 3_000_000
"""The Firestore emulator accepts 4 MiB in a request."""


class Contended(StoreUnavailable):
    """The change met a conflict in each of its attempts."""


async def transact(engine: Engine, change: Change[Answer], *, dry_run: bool = False) -> Answer:
    [answer] = await transact_each(engine, [as_dry_run(change) if dry_run else change])
    if isinstance(answer, Exception):
        raise answer
    return answer


async def transact_by_the_clock(engine: Engine, change: Change[Answer], *, dry_run: bool = False) -> Answer:
    """Check the clock first, for a change that may decide by the time to write nothing. Only writes check it."""
    if not dry_run:
        await check_clock(engine)
    return await transact(engine, change, dry_run=dry_run)


async def transact_or_skip(engine: Engine, changes: Sequence[Change[Any]], have: Iterable[Stored[Any]] = ()) -> None:
    """Raises only for a store outage. A change that fails for its own reason, such as a damaged record, is skipped."""
    for answer in await transact_each(engine, changes, have):
        if isinstance(answer, StoreUnavailable):
            raise answer


def as_dry_run(change: Change[Answer]) -> Change[Answer]:
    """A dry run of `change`: it returns the same answer, and writes nothing."""

    def dry_run(txn: Txn) -> Answer:
        answer = change(txn)
        txn.discard()
        return answer

    return dry_run


async def transact_each(
    engine: Engine,
    changes: Sequence[Change[Answer]],
    have: Iterable[Stored[Any]] = (),
    absent: Iterable[Key] = (),
    remembered: Iterable[Stored[Any]] = (),
    *,
    prefetch: Iterable[Key] = (),
    fail_fast: bool = False,
) -> list[Answer | Exception]:
    """Run the changes as independent transactions. Returns each change's answer, or the exception that it raised.

    The other arguments save reads. `have` lists values that the caller has just read. `absent` records, and values
    `remembered` from some time ago, are guesses: a change that uses one without writing it runs again on a real read.
    `prefetch` lists records to read before the first run, which spares the changes that need them an interruption.

    `fail_fast` is for a caller that others wait for: it makes a few attempts, and does not pause between them.
    """
    jobs = [_Job(change) for change in changes]
    known = dict.fromkeys(absent, Loaded(None, None, 0, is_guess=True))
    known |= {key_of(each.value): Loaded(each.value, each.version, 0, True) for each in remembered if each.version}
    known |= {key_of(each.value): Loaded(each.value, each.version, 0) for each in have if each.version}
    pending, reruns = jobs, 0
    failure: StoreUnavailable = Contended("too many writers are changing one record at once")
    try:
        while pending and reruns < (MAX_RERUNS_FAIL_FAST if fail_fast else MAX_RERUNS):
            groups, prefetch = await _stage(engine, pending, known, list(prefetch)), ()
            await _commit(engine, groups)
            pending = [job for job in pending if not job.done]
            if any(not job.done for group in groups for job, _ in group.members):
                known, reruns = {}, reruns + 1
                if reruns > 1 and not fail_fast:  # A random pause, so that racing writers do not collide again.
                    await asyncio.sleep(int(engine.new_token()[:2], 16) / 255 * min(reruns, 10) * 0.01)
            elif pending:  # These changes did not fit their groups. Reread only the records that this round wrote.
                written = {key for group in groups for key in group.staged}
                known = {key: replace(each, read_number=0) for key, each in known.items() if key not in written}
    except StoreUnavailable as error:
        failure = error
    except Exception as error:
        logger.exception("The store failed")
        failure = StoreUnavailable(f"it failed with {type(error).__name__}")
    return [job.answer if job.done else failure for job in jobs]


@dataclass(slots=True)
class _Job:
    change: Change[Any]
    answer: Any = None
    done: bool = False
    unknown_outcomes: int = 0


@dataclass(slots=True, eq=False)
class _Group:
    """Changes that touch the same records. Each saw the earlier ones' puts, so they must be committed together."""

    members: list[tuple[_Job, Txn]]
    staged: dict[Key, Staged]
    size: int


async def _stage(engine: Engine, jobs: list[_Job], known: dict[Key, Loaded], wanted: list[Key]) -> list[_Group]:
    staged: dict[Key, Staged] = {}
    group_of: dict[Key, _Group] = {}
    read_number = 0
    while jobs:
        if wanted := list(dict.fromkeys(wanted)):
            read_number += 1
            for key, record in zip(wanted, await engine.store.read(wanted), strict=True):
                known[key] = (
                    Loaded(decode(record), record.version, read_number) if record else Loaded(None, None, read_number)
                )
        wanted, stopped, now = [], [], engine.now()
        # What interrupted changes had put. Later changes to those records wait, or they would take earlier tickets.
        reserved: set[Key] = set()
        for job in jobs:
            txn = Txn(engine, now, known, staged)
            try:
                job.answer = job.change(txn)
            except NotLoaded as missing:
                wanted += missing.keys
                stopped.append(job)
                reserved.update(txn.staged)
                continue
            except Exception as error:
                job.answer = error
                txn.discard()
            unproved = [key for key in txn.guesses_used if key not in txn.staged]
            if unproved or (reserved and not reserved.isdisjoint(txn.staged)):
                wanted += unproved
                stopped.append(job)
            else:
                _add_to_group(job, txn, staged, group_of)
        jobs = stopped
    return list(dict.fromkeys(group_of.values()))


def _add_to_group(job: _Job, txn: Txn, staged: dict[Key, Staged], group_of: dict[Key, _Group]) -> None:
    """Give the change a group of its own, or merge it with the earlier changes whose writes it saw."""
    if not txn.keys_written_earlier_in_batch:
        job.done = not txn.staged
        group = _Group([(job, txn)], txn.staged, txn.size)
        for key, each in txn.staged.items():
            staged[key], group_of[key] = each, group
        return
    others = list(dict.fromkeys(group_of[key] for key in txn.keys_written_earlier_in_batch))
    replaced = [staged[key] for key in txn.staged if key in staged]
    writes = len(txn.staged) - len(replaced) + sum(len(other.staged) for other in others)
    size = txn.size - sum(each.size for each in replaced) + sum(other.size for other in others)
    if writes > GROUP_WRITES or size > GROUP_BYTES:
        return  # It runs again in the next round.
    group = others[0]
    for other in others[1:]:
        group.members += other.members
        group.staged |= other.staged
        group_of |= dict.fromkeys(other.staged, group)
    group.members.append((job, txn))
    group.staged |= txn.staged
    group.size = size
    group_of |= dict.fromkeys(txn.staged, group)
    staged |= txn.staged


async def _commit(engine: Engine, groups: list[_Group]) -> None:
    if not groups:
        return
    await check_clock(engine)
    outcomes = await engine.store.write([[each.write for each in group.staged.values()] for group in groups])
    committed, unknown = [], []
    for group, outcome in zip(groups, outcomes, strict=True):
        if isinstance(outcome, list):
            committed += _mark_committed(engine, group, outcome)
        elif outcome is Unwritten.UNKNOWN:
            unknown.append(group)
    try:
        if unknown:
            committed += await _read_back(engine, unknown)
    finally:
        if committed:
            rule_out_restore(engine)
            if engine.handoff:
                await engine.handoff.written(committed)


async def _read_back(engine: Engine, groups: list[_Group]) -> list[Stored[Any]]:
    """After a lost reply, read the records back. A group whose records all match was written; others run again."""
    keys = [key for group in groups for key in group.staged]
    found = dict(zip(keys, await engine.store.read(keys), strict=True))
    committed = []
    for group in groups:
        pairs = [(found[key], each.write.record) for key, each in group.staged.items()]
        if all((now and (now.body, now.fields)) == (meant and (meant.body, meant.fields)) for now, meant in pairs):
            committed += _mark_committed(engine, group, [now.version if now else "" for now, _ in pairs])
            continue
        for job, _ in group.members:
            job.unknown_outcomes += 1
            if job.unknown_outcomes >= MAX_UNKNOWN_OUTCOMES:
                job.answer, job.done = StoreUnavailable("the store does not confirm writes"), True
    return committed


def _mark_committed(engine: Engine, group: _Group, versions: list[str]) -> list[Stored[Any]]:
    for job, txn in group.members:
        job.done = True
        for event in txn.events:
            event.log()
            engine.telemetry.note(event.name, event.subject)
    committed = []
    for each, version in zip(group.staged.values(), versions, strict=True):
        if each.stored:
            each.stored.version = version
            committed.append(each.stored)
    return committed
