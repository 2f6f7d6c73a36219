"""A job's event loop and child processes work as they do when the function is called directly."""

import asyncio
import multiprocessing
import signal
import time

import pytest

from tests.jobs.serving import save, served_by_wsgi
from tests.support.world import PATIENCE
from tickwork.jobs import Run
from tickwork.jobs.serving.calling import call_here
from tickwork.jobs.serving.receiving import Call

FORK = multiprocessing.get_context("fork")


def test_async_jobs_share_an_async_object_from_run_to_run(world, jobs, base):
    gate = asyncio.Semaphore(1)

    @jobs.job(retry={"attempts": 1})
    async def gated(run):
        async def enter():
            async with gate:
                await asyncio.sleep(0)

        await asyncio.gather(enter(), enter())

    save(world, jobs, base)

    assert [world.run("gated")["error"] for _ in range(3)] == [None] * 3


def test_under_wsgi_a_task_that_exits_does_not_stop_the_loop(world, jobs):
    @jobs.job(retry={"attempts": 1})
    async def exits(run):
        async def leave():
            raise SystemExit(3)

        await asyncio.create_task(leave())

    with served_by_wsgi(jobs.wsgi) as base:
        save(world, jobs, base)
        assert [world.run("exits")["error"] for _ in range(2)] == ["run: SystemExit: 3"] * 2


def test_a_worker_that_is_forked_after_a_call_gets_a_loop_of_its_own():
    async def nothing(run):
        pass

    def call():
        assert call_here(Call("nothing", nothing, Run())).status == 200

    call()
    worker = FORK.Process(target=call, daemon=True)
    worker.start()
    worker.join(PATIENCE)

    assert worker.exitcode == 0


@pytest.fixture
def servers_handler():
    """As uvicorn and gunicorn have: it only asks the server to stop."""
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.mark.usefixtures("servers_handler")
def test_a_jobs_child_process_ends_normally_or_when_it_is_terminated(world, jobs, base):
    @jobs.job(retry={"attempts": 1})
    def forks(run):
        children = [FORK.Process(target=time.sleep, args=[seconds], daemon=True) for seconds in (0, PATIENCE)]
        for child in children:
            child.start()
        children[1].terminate()
        for child in children:
            child.join(PATIENCE / 6)
        run.cursor = [child.exitcode for child in children]
        assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])

    save(world, jobs, base)

    assert world.run("forks")["objects"] == {"Cursor": [0, -signal.SIGTERM]}
