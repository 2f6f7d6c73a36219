"""After the storm: five hours of an hourly schedule, with ticks around its limit of lateness and runs that last."""

import asyncio

from tests.simulation.checkers.skips import HOUR
from tests.simulation.machine import true_time
from tests.simulation.users import Intent
from tickwork.resources.workflows.operations import put_workflow
from tickwork.timing import format_time

HOURS = 5
SECONDS_LATE = (0, 0, 190, 359, 362, 900)


class Hourly(Intent):
    period = HOUR


async def unfold(history):
    dice = history.dice
    asyncio.get_running_loop().longest += 8 * HOURS * 3600
    definition = {"steps": [{"name": "ask", "review": "?", "timeout": dice.choice(("40s", "90m", "200m"))}]}
    await history.ask(lambda engine: put_workflow(engine, "slow", definition), faulty=False)
    first = (true_time() + 10_000) // HOUR * HOUR + HOUR
    body = {"workflow": "slow", "interval": "1h", "notify": "quick", "overlap": dice.choice(("skip", "buffer_one"))}
    creation = Hourly("create", "hourly", body, first + (HOURS - 1) * HOUR)
    await history.ask(creation.send, faulty=False, intent=creation)
    for hour in range(first, first + HOURS * HOUR, HOUR):
        for late in sorted(dice.sample(SECONDS_LATE, 2)):
            await asyncio.sleep(max(hour + late * 1000 - true_time(), 0) / 1000)
            history.spawn(history.tick, faulty=True)
        if dice.random() < 0.3:
            intent = Intent("backfill", "hourly", {"from": format_time(hour - HOUR), "to": format_time(hour - HOUR)})
            history.ask(intent.send, faulty=True, intent=intent)
    for _ in range(3 * HOURS):  # In long strides, since a buffered run looks for its turn every minute.
        if any(each.is_live for each in history.witness.executions.values()):
            await asyncio.sleep(3600)
            history.spawn(history.tick, faulty=True)
