"""APScheduler on SQLite with WAL, in its two forms. The benchmark takes whichever is faster."""

import asyncio
import math
import sys
import time

import aiohttp
import sqlalchemy
import urllib3
import uvloop
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.timings import timings

THREADS = 10
pool = urllib3.PoolManager(maxsize=THREADS)
sessions = []


def post(url, number):
    pool.request("POST", url, json={"n": number})


async def post_async(url, number):
    async with sessions[0].post(url, json={"n": number}) as response:
        await response.read()


async def main(folder, count, receiver, form):
    engine = sqlalchemy.create_engine(f"sqlite:///{folder}/jobs.db")
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    options = {
        "jobstores": {"default": SQLAlchemyJobStore(engine=engine)},
        "job_defaults": {"misfire_grace_time": None},
    }
    if form == "asyncio":
        sessions.append(aiohttp.ClientSession())
        scheduler, job = AsyncIOScheduler(**options), post_async
        await post_async(f"{receiver}/warm", 0)
    else:
        scheduler, job = BackgroundScheduler(**options, executors={"default": ThreadPoolExecutor(THREADS)}), post
        post(f"{receiver}/warm", 0)
    scheduler.start(paused=True)
    due = math.ceil(time.time() + 2 + int(count) / 300)
    for number in range(int(count)):
        zone, minute, hours, weekdays = timings(due)[number % 50]
        when = {"second": due % 60, "minute": minute, "hour": hours, "day_of_week": weekdays, "timezone": zone}
        scheduler.add_job(job, "cron", (f"{receiver}/job", number), **when)
    scheduler.resume()
    print(due, flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
