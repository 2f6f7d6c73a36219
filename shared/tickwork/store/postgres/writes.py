"""Many groups of conditional writes in one transaction of PostgreSQL, with at most four statements for each kind.

First every key is locked, in order, so that writers cannot deadlock. A row that does not exist can be locked only by
inserting it. Then the conditions are judged here. The groups that pass are written, and what was inserted for the
others is deleted before anyone can see it.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tickwork.store.batching import batched
from tickwork.store.port import Expect, Key, Outcome, Record, Unwritten, Write
from tickwork.store.postgres.connection import Connection
from tickwork.store.postgres.rows import to_row
from tickwork.store.postgres.schema import table

Groups = Sequence[Sequence[Write]]

TRANSACTION_WRITES = 4000
TRANSACTION_CHARACTERS = 16_000_000
"""A call that is larger than either is split, so that each part is well within its deadline."""

_VERSION = "floor(extract(epoch FROM now()) * 1000)::bigint || '.' || $1::text"
_GIVEN = """
    unnest($2::text[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[], $7::bytea[])
    AS given (id, shard, format, expires_at, fields, body)"""


def in_transactions(groups: Groups) -> Iterator[Groups]:
    def characters(group: Sequence[Write]) -> int:
        return sum(len(each.record.body) for each in group if each.record)

    return batched(groups, TRANSACTION_WRITES, TRANSACTION_CHARACTERS, characters, count_of=len)


async def write(db: Connection, groups: Groups) -> list[Outcome]:
    # Random, since a counter in the row would start again after a delete. A call writes each key once, so one will do.
    token = secrets.token_hex(12)
    by_kind = defaultdict(list)
    for each in sorted((each for group in groups for each in group), key=lambda each: each.key):
        by_kind[each.key.kind].append(each)
    before: dict[Key, str] = {}
    inserted: dict[Key, str] = {}
    for kind, writes in by_kind.items():
        for record_id, version in await _lock(db, kind, writes, token):
            (inserted if version.endswith(token) else before)[Key(kind, record_id)] = version

    passed = [
        all(expect is Expect.ANYTHING or expect == before.get(key, Expect.ABSENT) for key, _, expect in group)
        for group in groups
    ]
    updates, deletes = defaultdict(list), defaultdict(list)
    for group, passes in zip(groups, passed, strict=True):
        for key, record, _ in group:
            if passes and record:
                if key in before:
                    updates[key.kind].append(record)
            elif passes or key in inserted:
                deletes[key.kind].append(key.id)

    version = next(iter(inserted.values()), "")
    for kind, records in updates.items():
        [(version,)] = await db.fetch(
            f"""WITH updated AS (
                    UPDATE {table(kind)} AS stored SET version = {_VERSION}, format = given.format,
                        expires_at = given.expires_at, fields = given.fields::jsonb, body = given.body
                    FROM {_GIVEN} WHERE stored.id = given.id
                ) SELECT {_VERSION}""",
            token,
            *_columns(records),
        )
    for kind, ids in deletes.items():
        await db.fetch(f"DELETE FROM {table(kind)} WHERE id = ANY($1::text[])", ids)
    return [
        [version if each.record else "" for each in group] if passes else Unwritten.CONFLICT
        for group, passes in zip(groups, passed, strict=True)
    ]


async def _lock(db: Connection, kind: str, writes: list[Write], token: str) -> Sequence[Any]:
    """The id and version of each row, now locked. Those that this inserted have the token in their version."""
    if any(isinstance(each.expect, Expect) for each in writes):
        # A write that may create its record inserts the real one, which then needs no second statement.
        records = [
            record if record and isinstance(expect, Expect) else Record(key, 0, {}, "")
            for key, record, expect in writes
        ]
        # DO UPDATE locks the row that it meets, even though its condition is false.
        inserted = await db.fetch(
            f"""INSERT INTO {table(kind)} (id, version, shard, format, expires_at, fields, body)
                SELECT id, {_VERSION}, shard, format, expires_at, fields::jsonb, body FROM {_GIVEN}
                ON CONFLICT (id) DO UPDATE SET version = '' WHERE false RETURNING id, version""",
            token,
            *_columns(records),
        )
        if len(inserted) == len(writes):
            return inserted
    return await db.fetch(
        f"SELECT id, version FROM {table(kind)} WHERE id = ANY($1::text[]) ORDER BY id FOR UPDATE",
        [each.key.id for each in writes],
    )


def _columns(records: list[Record]) -> Iterator[list[Any]]:
    return map(list, zip(*map(to_row, records), strict=True))
