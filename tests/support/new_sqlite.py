"""A new SQLite store as a copy of another. Creating the tables and indexes takes about as long as a short test."""

import tempfile
from functools import cache
from pathlib import Path

from tickwork.store.sqlite.schema import connect


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        connect(path).close()
        return path.read_bytes()


def create_if_sqlite(store_url):
    """Leaves a store that exists as it is."""
    scheme, _, name = store_url.partition(":")
    if scheme == "sqlite" and (path := Path(name)).parent.is_dir() and not path.exists():
        path.touch(mode=0o600)
        path.write_bytes(_empty_store())
