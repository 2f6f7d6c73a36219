"""After the storm: on a sound hand-off, work begins on time, and not only at the next minute tick."""

import asyncio

from tests.simulation import callers
from tests.simulation.machine import true_time
from tests.simulation.users import Intent
from tickwork.dispatch.local import working

SECONDS = 2
SECONDS_PAST_A_DEAD_REPLICA = 10
"""Up to three turns of 2 s, and the polls between them."""


async def on_cloud_tasks(history):
    """One time lies beyond the horizon of a wake-up, so the minute tick must arrange for it."""

    async def minute_ticks():
        for _ in range(2):
            history.spawn(history.tick, faulty=False)
            await asyncio.sleep(60)

    await asyncio.gather(minute_ticks(), _probe(history, (0, 9, 31, 100), SECONDS))


async def on_replicas(history):
    """One of them is killed, and stays on the roster."""
    done = asyncio.Event()

    async def serve(engine):
        async with working(engine):
            await done.wait()

    servers = [history.spawn(serve, faulty=False) for _ in range(history.dice.choice((2, 3)))]
    await asyncio.sleep(3)
    history.processes[servers[0]].die()
    await _probe(history, (0, 1, 2, 3, 5, 8), SECONDS_PAST_A_DEAD_REPLICA)
    done.set()
    await asyncio.wait(servers)


async def _probe(history, delays, patience):
    """A schedule, and a later start after each delay."""
    began, witness = true_time(), history.witness
    end_at = began + max(delays[-1], 21) * 1000
    body = {"workflow": "quick", "interval": "20s", "overlap": "allow"}
    intents = [Intent("create", "probe", body, end_at)]
    intents += [callers.later_start(f"probe-{delay}", "quick", began + delay * 1000) for delay in delays]
    await asyncio.gather(*(history.ask(each.send, faulty=False, intent=each) for each in intents))
    await asyncio.sleep((end_at - true_time()) / 1000 + patience)
    due = {f"probe-{delay}": began + delay * 1000 for delay in delays}
    began_at = {each.scheduled_at or each.id: each.started_at for each in _probes(witness)}
    due |= {time: time for time in range((began + 1000) // 20_000 * 20_000 + 20_000, end_at + 1, 20_000)}
    late = [each for each, at in due.items() if not (began_at.get(each) and began_at[each] <= at + patience * 1000)]
    witness.expect(not late, 6, f"the hand-off left {late} waiting")


def _probes(witness):
    return [each for each in witness.executions.values() if each.id.startswith("probe")]
