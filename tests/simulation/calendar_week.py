"""After the storm: a week in which a month's two times are due, and their calendar and roll are edited each noon."""

import asyncio
from functools import partial

from tests.simulation.checkers.calendars import DAY, NAME, NOON_OF_THE_FIRST
from tests.simulation.machine import true_time
from tests.simulation.users import Intent
from tickwork.resources.calendars.operations import put_calendar
from tickwork.timing import format_time

TIMINGS = (
    {"cron": "0,1 12 7 * *", "roll": "previous"},
    {"cron": "0,1 12 7 * *", "roll": "next"},
    {"cron": "0,1 12 * * *", "business_days": [7]},
)
"""Only the 6th to the 8th are ever closed, so these land between the 5th and the 10th."""
ROLLS = (
    {"calendar": "days", "roll": "previous"},
    {"calendar": "days", "roll": "next"},
    {"calendar": None, "roll": None},
)
COUNTS = ({"business_days": [6]}, {"business_days": [7]})


def _edit(dice):
    closed = [f"2027-01-0{day}" for day in (6, 7, 8) if dice.random() < 0.5]
    return partial(put_calendar, name="days", data={"weekend": [], "closed": closed})


def _noon(day):
    return NOON_OF_THE_FIRST + (day - 1) * DAY


async def unfold(history):
    dice = history.dice
    await history.ask(_edit(dice), faulty=False)
    body = {"workflow": "quick", "calendar": "days", "overlap": "allow", **dice.choice(TIMINGS)}
    creation = Intent("create", NAME, body | {"catchup": dice.choice(("skip_missed", "run_all"))}, _noon(12))
    await history.ask(creation.send, faulty=False, intent=creation)

    async def around(noon, act, times):
        for at in sorted(noon + dice.choice((0, 60_000, dice.randrange(-40_000, 100_000))) for _ in range(times)):
            await asyncio.sleep(max(at - true_time(), 0) / 1000 + dice.uniform(0, 0.08))
            act()

    def backfill():
        intent = Intent("backfill", NAME, {"from": format_time(_noon(5)), "to": format_time(true_time() - 5000)})
        history.ask(intent.send, faulty=True, intent=intent)

    def edit_schedule():
        intent = Intent("edit", NAME, dice.choice(ROLLS if "roll" in body else COUNTS))
        history.ask(intent.send, faulty=True, intent=intent)

    for noon in map(_noon, range(5, 11)):
        await asyncio.gather(
            around(noon, lambda: history.spawn(history.tick, faulty=True), dice.choice((0, 2, 4))),
            around(noon, lambda: history.ask(_edit(dice), faulty=True), dice.choice((0, 1, 2))),
            around(noon, edit_schedule, dice.choice((0, 0, 1, 2))),
            around(noon + 60_000, backfill, dice.random() < 0.2),
        )
