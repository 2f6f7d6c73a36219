"""One connection to PostgreSQL, as the store uses it."""

import struct
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.adapt import Dumper
from psycopg.waiting import wait_async

T = TypeVar("T")

Row = tuple[Any, ...]

_LENGTH = struct.Struct("!i").pack
_BIGINT = struct.Struct("!iq").pack
_NULL = _LENGTH(-1)


class _ArrayDumper(Dumper):
    """A list that is not empty, as text[], bytea[] or bigint[]. Only the last may hold None.

    psycopg's own dumper takes any shape of list, and makes a large write cost three times as much.
    """

    format = psycopg.pq.Format.BINARY

    def dump(self, items: list[Any]) -> bytes:
        if isinstance(items[0], str):
            element, values = "text", [_LENGTH(len(each)) + each for each in map(str.encode, items)]
        elif isinstance(items[0], bytes):
            element, values = "bytea", [_LENGTH(len(each)) + each for each in items]
        else:
            element, values = "int8", [_NULL if each is None else _BIGINT(8, each) for each in items]
        # One dimension, whether there are nulls, the element's type, the length, and the first index.
        header = struct.pack("!5i", 1, _NULL in values, psycopg.postgres.types[element].oid, len(items), 1)
        return b"".join([header, *values])


class Connection(psycopg.AsyncConnection[Row]):
    @classmethod
    async def open(cls, conninfo: str) -> Self:
        # The pool sends its own BEGIN. A pooler in transaction mode would lose a prepared statement.
        db = await cls.connect(conninfo, autocommit=True, prepare_threshold=None)
        db.adapters.register_dumper(list, _ArrayDumper)
        return db

    async def fetch(self, statement: str, *parameters: object) -> list[Row]:
        """Run a statement whose parameters are $1, $2 and so on, and return any rows."""
        cursor = await psycopg.AsyncRawCursor(self).execute(statement, parameters, binary=True)
        return [] if cursor.rownumber is None else await cursor.fetchall()

    def drop(self) -> None:
        """Close the connection without waiting. The server rolls back any open transaction."""
        self.pgconn.finish()

    async def wait(self, gen: PQGen[T], interval: float = 1, timeout: float | None = None) -> T:  # noqa: ASYNC109
        """Returns at once when cancelled. psycopg's version would wait up to 10 s for a server that may be gone."""
        return await wait_async(gen, self.pgconn.socket, interval=interval, timeout=timeout)
