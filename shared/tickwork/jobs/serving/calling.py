"""Runs a job's function to its end. Only then is the answer a success."""

import asyncio
import contextvars
import inspect
import json
import logging
import threading
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext
from typing import TypeVar

from tickwork.jobs.run import Fail, RetryAfter
from tickwork.jobs.serving.answers import Answer, answer_to, success
from tickwork.jobs.serving.django import own_async_connections, own_connections
from tickwork.jobs.serving.event_loop import run_on_shared_loop
from tickwork.jobs.serving.forking import usual_signals_in_children
from tickwork.jobs.serving.masking import masked
from tickwork.jobs.serving.receiving import CURSOR, Call
from tickwork.jobs.serving.reports import members_of

T = TypeVar("T")

_log = logging.getLogger("tickwork.jobs")


def _mask_traceback(record: logging.LogRecord) -> bool:
    """A formatter prints `exc_text` if it is set. An error tracker still gets the exception itself."""
    if record.exc_info:
        record.exc_text = masked("".join(traceback.format_exception(record.exc_info[1])).rstrip())
    return True


_log.addFilter(_mask_traceback)


def call_here(call: Call) -> Answer:
    """For WSGI. A plain function runs on the calling thread, where the web framework keeps its context."""
    attempt = _Attempt(call)
    begun = attempt.begin()
    if isinstance(begun, Answer):
        return begun
    try:
        return run_on_shared_loop(attempt.finish(begun))
    except (CancelledError, asyncio.CancelledError) as error:
        return attempt.failed(error)


async def call_on_loop(call: Call) -> Answer:
    attempt = _Attempt(call)
    begun = attempt.begin() if attempt.is_async else await _in_own_thread(attempt.begin, f"tickwork-job-{call.name}")
    if isinstance(begun, Answer):
        return begun
    # A separate task lets us distinguish the job cancelling itself from the server cancelling the request.
    try:
        answer = await asyncio.create_task(attempt.finish(begun))
    except asyncio.CancelledError as error:
        answer = attempt.failed(error)
    if (request := asyncio.current_task()) and request.cancelling():
        raise asyncio.CancelledError  # Even if the job caught it and returned, since it was cut short.
    return answer


async def _in_own_thread(function: Callable[[], T], name: str) -> T:
    """Not in a pool: long jobs would fill the loop's, and a process forked from a pool's thread exits with an error."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], name=name, daemon=False).start()
    return await asyncio.wrap_future(outcome)


class _Attempt:
    def __init__(self, call: Call) -> None:
        self._call = call
        self.is_async = inspect.iscoroutinefunction(call.function)
        self._cursor_before = json.dumps(call.run.cursor)

    def begin(self) -> Answer | Awaitable[object]:
        """Returns the answer, or the awaitable that the job returned, as an async job under a plain decorator does."""
        try:
            with usual_signals_in_children(), nullcontext() if self.is_async else own_connections():
                returned = self._call.function(self._call.run)
            return returned if inspect.isawaitable(returned) else self._completed(returned)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return self.failed(error)

    async def finish(self, rest: Awaitable[object]) -> Answer:
        try:
            with usual_signals_in_children():
                async with own_async_connections():
                    returned = await rest
                    while inspect.isawaitable(returned):
                        returned = await returned
            return self._completed(returned)
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            return self.failed(error)

    def failed(self, error: BaseException) -> Answer:
        if not all(isinstance(each, RetryAfter) for each in members_of(error)):
            run = self._call.run
            _log.error(
                "Job %s failed in attempt %s of %s", self._call.name, run.attempt, run.execution_id, exc_info=error
            )
        return answer_to(error)

    def _completed(self, returned: object) -> Answer:
        if kind := _unfinished(returned):
            raise Fail(f"The job returned a {kind}, so its work may not be done; finish that before returning")
        run = self._call.run
        try:
            # The comparison finds a change in place, such as `run.cursor["page"] += 1`.
            yields = run._sets_cursor or json.dumps(run.cursor) != self._cursor_before
            return success(self._call.name, {CURSOR: run.cursor} if yields else {})
        except (TypeError, ValueError, RecursionError) as error:
            # Not a retry, which would do the work again and end the same way.
            raise Fail(f"The job's cursor is not JSON, so it was not kept: {error}") from None


def _unfinished(returned: object) -> str | None:
    """Names the kind of value, such as "generator", if the job returned work that has not run yet."""
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        return "generator"
    if isinstance(returned, Future):
        return "future"
    if isinstance(returned, map | filter):
        return f"lazy {type(returned).__name__}"
    if isinstance(returned, list | tuple | set) and any(map(_is_pending, returned)):
        return f"{type(returned).__name__} of coroutines or futures that have not ended"
    return None


def _is_pending(work: object) -> bool:
    if inspect.iscoroutine(work):
        return inspect.getcoroutinestate(work) != inspect.CORO_CLOSED
    return isinstance(work, Future | asyncio.Future) and not work.done()
