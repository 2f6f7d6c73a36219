"""For a folder of tests that mostly do not depend on the store. Its `conftest.py` imports `store_url`."""

import pytest

on_each_store = pytest.mark.parametrize("store_url", ["sqlite", "firestore"], indirect=True)


@pytest.fixture
def store_url(request):
    """SQLite, unless the test is marked `on_each_store`."""
    return request.getfixturevalue(f"tickwork_{getattr(request, 'param', 'sqlite')}")
