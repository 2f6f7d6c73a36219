"""Runs the library's blocking code on the virtual clock. Its threads and the loop take turns, so a seed replays."""

import asyncio
import contextlib
import contextvars
import threading
from datetime import datetime
from queue import SimpleQueue

from tests.simulation.machine import START

_thread = threading.local()


def in_lockstep(call):
    """Returns a future. As with any thread, cancelling that does not end the call."""
    return asyncio.shield(_take_turns(call))


async def _take_turns(call):
    requests, answers, loop = SimpleQueue(), SimpleQueue(), asyncio.get_running_loop()

    def main():
        _thread.queues, _thread.loop = (requests, answers), loop
        try:
            requests.put((None, call(), None))
        except BaseException as error:
            requests.put((None, None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[main], daemon=True).start()
    while True:
        work, value, error = requests.get()
        if work is None:
            return _unpacked(value, error)
        try:
            answers.put((await work, None))
        except BaseException as failure:
            answers.put((None, failure))


def on_the_loop(work):
    """Awaits a coroutine, for code that `in_lockstep` is running."""
    requests, answers = _thread.queues
    requests.put((work, None, None))
    return _unpacked(*answers.get())


def _unpacked(value, error):
    if error:
        raise error
    return value


class Lock:
    """A thread that waited for a real lock would never give up its turn."""

    def __init__(self):
        self._lock = asyncio.Lock()

    def __enter__(self):
        on_the_loop(self._lock.acquire())

    def __exit__(self, *_):
        self._lock.release()


class Event:
    def __init__(self):
        self._event = asyncio.Event()

    def set(self):
        self._event.set()

    def wait(self, seconds):
        with contextlib.suppress(TimeoutError):
            on_the_loop(asyncio.wait_for(self._event.wait(), seconds))


class Clock:
    """Stands in for the module `time` and the class `datetime`."""

    @staticmethod
    def monotonic():
        return (getattr(_thread, "loop", None) or asyncio.get_running_loop()).time()

    @classmethod
    def time(cls):
        return START / 1000 + cls.monotonic()

    @classmethod
    def now(cls, zone):
        return datetime.fromtimestamp(cls.time(), zone)

    @staticmethod
    def sleep(seconds):
        on_the_loop(asyncio.sleep(seconds))
