"""`Jobs`, whose `job` decorator turns a function into a `Job`."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack, overload

from tickwork.jobs.fields import Duration, Fields, Time, checked_fields, plain
from tickwork.jobs.run import Run
from tickwork.jobs.serving.apps import AsgiApp, WsgiApp

if TYPE_CHECKING:
    from tickwork import wire
    from tickwork.client import Client

R = TypeVar("R")
_NAME = re.compile(r"(?!\.+$)[A-Za-z0-9_.-]{1,100}")


class StartFields(TypedDict, total=False):
    """The arguments of `Job.start`."""

    input: Any
    delay: Duration | None
    run_at: Time | None
    execution_id: str | None


class Job(Generic[R]):
    """A decorated function. Calling it runs the function here and now, with no Tickwork involved."""

    def __init__(self, function: Callable[[Run], R], name: str, client: "Client | None") -> None:
        update_wrapper(self, function, updated=())
        self.name = name
        self._function = function
        self._client = client

    def __call__(self, run: Run) -> R:
        return self._function(run)

    def __repr__(self) -> str:
        return f"<Job {self.name}>"

    def start(
        self,
        input: Any = None,
        *,
        delay: Duration | None = None,
        run_at: Time | None = None,
        execution_id: str | None = None,
    ) -> "wire.Started":
        """Has Tickwork run the job, now or later. A repeat with the same `execution_id` starts nothing."""
        fields = _start_fields(input=input, delay=delay, run_at=run_at, execution_id=execution_id)
        return self._api().start(self.name, **fields)

    def start_many(self, starts: Iterable[StartFields]) -> "list[wire.Started | wire.ErrorAnswer]":
        """Starts a run for each dict of `start`'s arguments, in few requests. Returns a result for each, in order.

        A start that is refused has `error` in its result, and the others go ahead.
        """
        return self._api().start_many([self._checked(place, start) for place, start in enumerate(starts)])

    def _checked(self, place: int, start: StartFields) -> dict[str, Any]:
        if not isinstance(start, Mapping) or not start.keys() <= StartFields.__optional_keys__:
            raise TypeError(
                f"starts[{place}] must be a dict of input, delay, run_at or execution_id, "
                'as in: start_many([{"input": {"user": 7}}])'
            )
        return {"workflow": self.name, **_start_fields(**start)}

    def _api(self) -> "Client":
        return self._client or _shared_client(os.environ.get("TICKWORK_URL"), os.environ.get("TICKWORK_API_TOKEN"))


@lru_cache(maxsize=1)
def _shared_client(*_settings: str | None) -> "Client":
    """All jobs share one client and its connections, until the settings that it read change."""
    from tickwork.client import Client

    return Client()


def _start_fields(*, delay: Duration | None = None, **others: Any) -> dict[str, Any]:
    return {key: value for key, value in {"delay": plain(delay), **others}.items() if value is not None}


class Jobs:
    """A set of jobs, and the two apps that serve them at `POST <base>/<name>`.

    `signing_key` defaults to `TICKWORK_SIGNING_KEY`, and `client`, which is only for starting jobs, to `Client()`. Both
    defaults are read at each use, so an app may load its environment after it has imported its jobs.
    """

    def __init__(self, *, signing_key: str | None = None, client: "Client | None" = None) -> None:
        self._functions: dict[str, Callable[[Run], object]] = {}
        self._fields: dict[str, dict[str, Any]] = {}
        self._client = client
        self.asgi = AsgiApp(self._functions, signing_key)
        self.wsgi = WsgiApp(self._functions, signing_key)

    @overload
    def job(self, function: Callable[[Run], R], /, *, name: str | None = None, **fields: Unpack[Fields]) -> Job[R]: ...

    @overload
    def job(
        self, /, *, name: str | None = None, **fields: Unpack[Fields]
    ) -> Callable[[Callable[[Run], R]], Job[R]]: ...

    def job(self, function: Any = None, /, *, name: str | None = None, **fields: Unpack[Fields]) -> Any:
        """Makes a function a workflow of one step and, with `cron`, `interval`, `at` or `rrule`, a schedule."""

        def register(function: Callable[[Run], R]) -> Job[R]:
            if not callable(function):
                raise TypeError('A job takes its settings as keywords, such as cron="0 9 * * *" or name="report"')
            own_name = getattr(function, "__name__", "") if name is None else name.strip()
            if not _NAME.fullmatch(own_name):
                raise ValueError(
                    f'{own_name!r} cannot name a job; give name= 1 to 100 letters, digits, "-", "_" or "."'
                )
            if own_name in self._functions:
                raise ValueError(f'Two jobs are named "{own_name}"; give one of them another name=')
            _check_function(own_name, function)
            self._fields[own_name] = checked_fields(own_name, fields)
            self._functions[own_name] = function
            return Job(function, own_name, self._client)

        return register if function is None else register(function)


def _check_function(name: str, function: Callable[..., object]) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f'The job "{name}" is a generator, so calling it would run none of it; remove its "yield"')
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError:
        raise TypeError(f'The job "{name}" must take one argument, as in: def job(run: Run)') from None
