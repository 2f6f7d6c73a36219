"""Which stores a test of `store_url` runs on: SQLite alone, unless it is listed here or marked `on_each_store`.

The contract suite shows that the stores behave alike, and every test on every store would take too long.
`TICKWORK_TEST_STORES=all`, or a list such as `postgres,pgbouncer`, runs them on those in place of this choice.
"""

import os
from pathlib import Path

import pytest

STORES = ("sqlite", "postgres", "pgbouncer", "firestore")
EACH_KIND = ("sqlite", "postgres", "firestore")
POOLED = ("sqlite", "pgbouncer", "firestore")

# Where the store's own ways show: races, lost replies, outages, the order of pages, odd text, and large records.
BY_FILE = {
    "store/test_contract.py": STORES,
    "docs/test_testing_page.py": EACH_KIND,
    "dispatch/test_counts.py": EACH_KIND,
    "formats/test_dump_1.py": EACH_KIND,
    "processes/test_functions.py": EACH_KIND,
    "processes/test_queue_limit.py": POOLED,
    "processes/test_serve.py": POOLED,
    "processes/test_store_outage.py": EACH_KIND,
    "queues/test_races.py": POOLED,
    "robustness/test_largest_execution.py": EACH_KIND,
    "runner/test_memory.py": EACH_KIND,
    "runner/test_running.py": POOLED,
    "runner/test_shared_objects.py": EACH_KIND,
    "scheduler/test_budgets.py": EACH_KIND,
    "web/input/test_odd_input.py": EACH_KIND,
    "web/resources/test_executions.py": EACH_KIND,
    "web/resources/test_preconditions.py": EACH_KIND,
    "web/resources/test_schedules.py": EACH_KIND,
}

on_each_store = pytest.mark.stores(*EACH_KIND)


@pytest.fixture
def store_url(request):
    """An empty store."""
    return request.getfixturevalue(f"tickwork_{getattr(request, 'param', 'sqlite')}")


def pytest_generate_tests(metafunc):
    """A test that names its own stores, with `parametrize` or a `store_url` in its file, keeps them."""
    test = metafunc.definition
    named = any("store_url" in mark.args[0] for mark in test.iter_markers("parametrize"))
    own = getattr(metafunc.module, "store_url", store_url) is not store_url
    if named or own or "store_url" not in metafunc.fixturenames:
        return
    if asked := os.environ.get("TICKWORK_TEST_STORES", "").lower().replace(",", " ").split():
        stores = STORES if asked == ["all"] else asked
        if not set(stores) <= set(STORES):
            raise pytest.UsageError(f"TICKWORK_TEST_STORES: expected all, or some of {', '.join(STORES)}")
    elif mark := test.get_closest_marker("stores"):
        stores = mark.args
    else:
        stores = BY_FILE.get(test.path.relative_to(Path(__file__).parents[1]).as_posix(), ["sqlite"])
    metafunc.parametrize("store_url", stores, indirect=True)
