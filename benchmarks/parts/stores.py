"""Empty stores for the rounds."""

import secrets
import sys
from contextlib import contextmanager

from benchmarks.burst import burst
from tickwork.testing.emulator import firestore_emulator


def new_project():
    return f"firestore://bench-{secrets.token_hex(8)}"


def new_database(cluster):
    """For a peer, which names its own schema."""
    name = f"peer_{secrets.token_hex(8)}"
    cluster.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
    cluster.sql(f"CREATE DATABASE {name} OWNER {name}")
    return f"postgresql://{name}:{name}@127.0.0.1:{cluster.port}/{name}"


@contextmanager
def warm_emulator(bursts=1):
    """Java compiles the emulator's hot paths as it goes, so a cold one is late by itself."""
    with firestore_emulator():
        for _ in range(bursts):
            burst(sys.executable, "tickwork", 1000, new_project())
        yield
