import os

import pytest

from tests.support.new_sqlite import create_if_sqlite
from tests.support.one_store import pytest_generate_tests, store_url  # noqa: F401
from tests.support.pgbouncer import PgBouncerMissing, pgbouncer
from tests.support.receiver import Receiver
from tests.support.world import World
from tickwork.store import open_store
from tickwork.store.sqlite import room, schema
from tickwork.web.tuning import starting_up

pytest_plugins = ["tickwork.testing.fixtures", "tests.support.scheduling"]

# The emulator runs too briefly to gain from Java's optimizing compiler. Without it, it takes a third less CPU.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Tune the garbage collector as a server does, or it would scan every module and test over and over."""
    with starting_up():
        return (yield)


@pytest.fixture(autouse=True)
def _spare_the_disk(request):
    """In this process, SQLite waits for the disk and reserves space on it only in the stores' own tests."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.nodeid.startswith("tests/store/"):
            patch.setattr(schema, "_SETTINGS", f"{schema._SETTINGS}; PRAGMA synchronous = OFF")
            patch.setattr(room, "RESERVE_BYTES", 0)
        yield


@pytest.fixture(scope="session")
def through_pgbouncer(tickwork_postgres_cluster):
    try:
        with pgbouncer(tickwork_postgres_cluster) as readdress:
            yield readdress
    except PgBouncerMissing as missing:
        pytest.skip(str(missing))


@pytest.fixture
def tickwork_pgbouncer(through_pgbouncer, tickwork_postgres):
    """An empty PostgreSQL store, behind PgBouncer in transaction mode."""
    return through_pgbouncer(tickwork_postgres)


@pytest.fixture
async def store(store_url):
    opened = open_store(store_url)
    yield opened
    await opened.close()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def world(store_url, tickwork_env, receiver):
    """A Tickwork on `store_url`, at noon on Monday 2027-01-04, whose workflow "job" posts to the receiver's /job."""
    create_if_sqlite(store_url)
    with World(store_url, receiver, env=tickwork_env) as running:
        running.workflow("job")
        yield running
