import threading

from tickwork.model.config.otel import Destination
from tickwork.telemetry.channel import Channel


async def test_flushes_do_not_pile_up_behind_a_collector_that_hangs():
    channel, answered, flushes = Channel("traces", Destination("http://127.0.0.1:1", False, 60)), threading.Event(), []

    def force_flush():
        flushes.append(answered.wait())

    before = set(threading.enumerate())
    await channel.flush(force_flush, 1, seconds=0.01)
    for version in range(2, 50):
        await channel.flush(force_flush, version, seconds=3600)
    threads = set(threading.enumerate()) - before
    answered.set()
    for thread in threads:
        thread.join()
    assert 1 <= len(flushes) == len(threads) <= 2

    await channel.flush(force_flush, 49, seconds=3600)  # Nothing is new.
    assert len(flushes) == len(threads)
