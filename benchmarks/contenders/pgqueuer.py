"""PGQueuer with delayed jobs, tuned as its guide advises. Its tables stay durable, and it logs each job's result."""

import asyncio
import json
import math
import sys
import time
from datetime import timedelta

import aiohttp
import asyncpg
import uvloop
from pgqueuer import Queries, QueueManager

BATCH_SIZE = 100


def watched(queries):
    """When each result was written."""
    real_write, times = queries.log_jobs, []

    async def write(results):
        await real_write(results)
        times.extend([time.time()] * len(results))

    queries.log_jobs = write
    return times


async def main(_folder, count, receiver, store, batch_size=BATCH_SIZE, driver="connection"):
    count, session = int(count), aiohttp.ClientSession()
    connection = await asyncpg.connect(store)
    producer = Queries.from_asyncpg_connection(connection)
    await producer.install()
    if driver == "pool":
        queries = Queries.from_asyncpg_pool(await asyncpg.create_pool(store, min_size=5, max_size=20))
    else:
        queries = Queries.from_asyncpg_connection(await asyncpg.connect(store))
    manager, written = QueueManager(queries), watched(queries)
    manager.min_dequeue_poll_interval = timedelta(milliseconds=5)  # Or waking a moment early would cost it 0.1 s.

    @manager.entrypoint("post")
    async def post(job):
        path, number = json.loads(job.payload)
        async with session.post(f"{receiver}/{path}", json={"n": number}) as response:
            response.raise_for_status()
            await response.read()

    due = math.ceil(time.time()) + 3
    payloads = [json.dumps(["job", number]).encode() for number in range(count)]
    await producer.enqueue(["post"] * count, payloads, [0] * count, [timedelta(hours=1)] * count)
    # `enqueue` takes only a delay, which would make the jobs due a little after the second.
    await connection.execute("UPDATE pgqueuer SET execute_after = to_timestamp($1)", due)
    await connection.execute("VACUUM ANALYZE pgqueuer")
    await producer.enqueue("post", json.dumps(["warm", 0]).encode())
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(manager.run(batch_size=int(batch_size)))
        while not written:
            await asyncio.sleep(0.05)
        written.clear()
        print(due, flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        while len(written) < count:
            await asyncio.sleep(0.5)
        assert await connection.fetchval("SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'") == count + 1
        print(max(written), flush=True)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
