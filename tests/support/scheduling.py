"""A pytest plugin: the order of the tests, and how pytest-xdist shares them among its workers."""

from xdist.scheduler import LoadFileScheduling

LONGEST = ("tests/simulation/", "tests/processes/", "tests/robustness/", "tests/docs/")
IN_A_BROWSER = "tests/page/"


def pytest_collection_modifyitems(items):
    """The longest go first, so that the workers finish together.

    Browser tests go last: once Playwright has started, its event loop keeps async tests from running in this thread.
    """
    items.sort(key=lambda item: (item.nodeid.startswith(IN_A_BROWSER), not item.nodeid.startswith(LONGEST)))


class ByFileOrEmulator(LoadFileScheduling):
    """One worker runs a whole file, so that its fixtures start once. One runs the tests on Firestore's emulator."""

    def _split_scope(self, nodeid):
        path, _, name = nodeid.partition("::")
        on_emulator = "firestore" in path + name.partition("[")[2]
        return "emulator" if on_emulator and not path.startswith(IN_A_BROWSER) else path


def pytest_xdist_make_scheduler(config, log):
    config.option.loadscopereorder = False  # Keep the order above.
    return ByFileOrEmulator(config, log)
