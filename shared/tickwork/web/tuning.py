"""Settings for a process that is Tickwork's own."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting_up() -> Iterator[None]:
    """Pauses the garbage collector, which takes about a tenth of import time, and exempts what the block loads."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # A page of records makes many objects, none garbage until it is done. At the default threshold, scanning them
        # takes a fifth of the time.
        gc.set_threshold(50_000)
        gc.enable()
        # SQLite's threads need the GIL back after each statement. A busy event loop would keep it for 5 ms each time.
        sys.setswitchinterval(0.001)
