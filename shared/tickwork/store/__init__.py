"""The store: one port, and adapters for SQLite, PostgreSQL and Firestore."""

import re
from pathlib import Path

from tickwork.store.port import Store

_FIRESTORE_URL = re.compile(r"firestore://([\w.:-]+)(?:/([\w-]+|\(default\)))?/?", re.ASCII)


def is_postgres(url: str) -> bool:
    return url.lower().startswith(("postgresql:", "postgres:"))


def describe_store(url: str) -> str:
    """The address of a store that opens, without its password."""
    if not is_postgres(url):
        return url
    from tickwork.store.postgres.address import parse_address

    return parse_address(url).shown


def open_store(url: str) -> Store:
    """The store at `sqlite:PATH`, `postgresql://USER:PASSWORD@HOST/DATABASE` or `firestore://PROJECT[/DATABASE]`.

    Nothing is opened until first use, so this may be called before a fork and outside an event loop.
    """
    # Each adapter is imported on demand: Firestore's client alone takes about a second.
    scheme, _, path = url.partition(":")
    if scheme == "sqlite" and path.strip("/") not in ("", ":memory:"):
        from tickwork.store.sqlite.store import SqliteStore

        return SqliteStore(Path(path).expanduser().absolute())
    if is_postgres(url):
        from tickwork.store.postgres.store import PostgresStore

        return PostgresStore(url)
    if match := _FIRESTORE_URL.fullmatch(url):
        from tickwork.store.firestore.store import FirestoreStore

        return FirestoreStore(match[1], match[2] or "(default)")
    # The address of some other database may hold a password.
    shown = re.sub(r"(?s)(?<=:).*[@=].*|(?<==).*", "...", url)
    raise ValueError(
        f'"{shown}" is not a store; expected sqlite:PATH for a file (such as sqlite:tickwork.db), '
        "postgresql://USER:PASSWORD@HOST/DATABASE or firestore://PROJECT[/DATABASE]."
    )
