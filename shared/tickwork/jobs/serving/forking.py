"""Gives a process that is forked during a job the usual handling of signals.

It would inherit the web server's handlers, which only ask the server to stop, and so it could not be terminated.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_running_jobs: set[object] = set()
"""Not a context variable, since a job may fork from a thread of its own, as a `multiprocessing.Pool` does."""
_forking = threading.local()


@contextmanager
def usual_signals_in_children() -> Iterator[None]:
    _running_jobs.add(job := object())
    try:
        yield
    finally:
        _running_jobs.discard(job)


def _hold_signals() -> None:
    """Otherwise a signal that came before the child has changed its handlers would be lost."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS) if _running_jobs else None


def _release_signals() -> None:
    if _forking.mask is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _reset_handlers() -> None:
    if _forking.mask is not None:
        _running_jobs.clear()  # The child's own children inherit whatever handlers it sets.
        signal.set_wakeup_fd(-1)  # Through it, the server's event loop would take the child's signal for its own.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _release_signals()


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(before=_hold_signals, after_in_parent=_release_signals, after_in_child=_reset_handlers)
