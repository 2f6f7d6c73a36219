"""Many requests at once that all write one queue."""

import asyncio
import dataclasses

from tests.queues.test_limits import counts, queued
from tests.support.one_store import on_each_store
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.model.queue import Queue
from tickwork.model.requests.checks import parse
from tickwork.records.group_commit import transact_grouped
from tickwork.resources.runs.operations import cancel_execution
from tickwork.resources.runs.request import CallbackRequest
from tickwork.resources.runs.reviews_and_callbacks import call_back

DONE = parse(CallbackRequest, {"status": "completed"})


def jobs_at_work(world, count):
    """Returns the execution id and token of each job's callback."""
    queued(world, step={"callback": "1h"})
    world.post("/v1/executions", {"executions": [{"workflow": "job"}] * count})
    world.tick()
    return [url.split("/")[-2:] for url in world.received("/job", "callback_url")]


def all_call_back(jobs):
    async def work(engine):
        calls = (call_back(dataclasses.replace(engine), *job, DONE) for job in jobs)
        return await asyncio.gather(*calls, return_exceptions=True)

    return work


@on_each_store
def test_a_burst_of_callbacks_is_accepted_with_a_few_writes_of_the_queue(world):
    jobs, queue_writes = jobs_at_work(world, 150), []

    async def count(values, write):
        queue_writes.extend(each for each in values if isinstance(each, Queue))
        return await write()

    answers = world.do(all_call_back(jobs), count)
    assert ([each.status for each in answers], counts(world)) == (["COMPLETED"] * 150, (0, 0))
    assert len(queue_writes) == 3  # The first callback alone, a full batch, and the rest.


def test_a_refused_callback_does_not_affect_the_others_in_its_batch(world):
    first, second, third = jobs_at_work(world, 3)
    answers = world.do(all_call_back([first, [second[0], "0" * 32], second, second, third]))
    outcomes = [each.code if isinstance(each, Refusal) else each.status for each in answers]
    assert outcomes == ["COMPLETED", "NOT_FOUND", "COMPLETED", "EXECUTION_FINISHED", "COMPLETED"]
    assert counts(world) == (0, 0)


def test_a_batch_is_still_written_if_the_request_that_would_send_it_is_cancelled(world):
    jobs = jobs_at_work(world, 3)

    async def work(engine):
        first, sender, last = (asyncio.create_task(call_back(engine, *job, DONE)) for job in jobs)
        await asyncio.sleep(0)
        sender.cancel()
        return [(await each).status for each in (first, last)]

    assert (world.do(work), counts(world)) == (["COMPLETED"] * 2, (1, 0))


def test_each_change_in_a_batch_is_made_as_its_own_caller(world):
    def who(txn):
        txn.has(Queue, "queue/q")
        return txn.caller.name, txn.traceparent

    async def work(engine):
        engines = (dataclasses.replace(engine, caller=Caller(name, "admin"), traceparent=name) for name in "abc")
        return await asyncio.gather(*(transact_grouped(each, who) for each in engines))

    assert world.do(work) == [("a", "a"), ("b", "b"), ("c", "c")]


def test_a_burst_of_cancels_of_waiting_runs_writes_each_record_once(world):
    queued(world, 40)
    world.post("/v1/queues/q/pause", {})
    world.tick()

    async def work(engine):
        await asyncio.gather(*(cancel_execution(engine, f"r{number}", None) for number in range(40)))
        return engine.store.writes

    # Each run and its history entry, and the queue once in each of two batches.
    assert (world.do(work), counts(world)) == (2 * 40 + 2, (0, 0))


def test_a_batch_keeps_its_answers_if_its_sender_is_cancelled_during_the_write(world):
    jobs, calls, writes = jobs_at_work(world, 3), [], []

    async def cancel_the_second_sender(values, write):
        writes.append(outcomes := await write())
        if len(writes) == 2:
            calls[1].cancel()
            await asyncio.sleep(0)
        return outcomes

    async def work(engine):
        calls.extend(asyncio.create_task(call_back(engine, *job, DONE)) for job in jobs)
        return (await calls[2]).status, calls[1].cancelled()

    assert (world.do(work, cancel_the_second_sender), counts(world)) == (("COMPLETED", True), (0, 0))
