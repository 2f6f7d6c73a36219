"""The types of list filters, and the filters of the list of executions."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tickwork.model.requests.checks import Checked, Id, Time, Word, in_any_case
from tickwork.model.runs.execution import STATUSES, UNSUCCESSFUL
from tickwork.model.runs.group import EXPECTED, as_group
from tickwork.model.text.jsontext import shown
from tickwork.wire import Status, WaitKind

_LONGEST_FILTER_BYTES = 1400
"""Firestore fails a query for a value of 1,500 bytes, which would read as an outage."""
_MOST_VALUES = 100


def _indexable(text: str) -> str:
    if len(text.encode()) > _LONGEST_FILTER_BYTES:
        raise ValueError(f"got {shown(text)}, which is longer than any that is stored; check the value")
    return text


def _label(text: str) -> str:
    key, is_pair, value = text.partition("=")
    if not is_pair:
        raise ValueError(f"got {shown(text)}; expected KEY=VALUE")
    return f"{key.strip()}={value.strip()}"


def _host(text: str) -> str:
    if "/" in text or "@" in text:
        raise ValueError('expected a host with no scheme, user or path, such as "example.com" or "example.com:8443"')
    return text


def _group(value: Any) -> str:
    if (group := as_group(value)) is None:
        raise ValueError(f"got {shown(value)}; expected {EXPECTED}")
    return group


def _as_list(value: Any) -> Any:
    if isinstance(value, list) and len(value) > _MOST_VALUES:
        raise ValueError(f"got {len(value):,} values; expected at most {_MOST_VALUES}")
    return [value] if isinstance(value, str) else value


Filter = Annotated[Word, AfterValidator(_indexable)]
Group = Annotated[str, BeforeValidator(_group)]
Labels = Annotated[list[Annotated[Filter, AfterValidator(_label)]], BeforeValidator(_as_list)]
Statuses = Annotated[list[Annotated[Status, in_any_case(str.upper)]], BeforeValidator(_as_list)]


class ExecutionFilters(Checked):
    schedule_id: Id | None = None
    workflow: Id | None = None
    status: Statuses = Field(default_factory=list, description="Any of these statuses.")
    parent_id: Filter | None = None
    group: Group | None = None
    waiting: Annotated[Literal[WaitKind, "true"], in_any_case()] | None = Field(
        None, description="What the run waits for, or `true` for anything."
    )
    created_after: Time | None = Field(None, description="At or after this time.")
    created_before: Time | None = Field(None, description="Before this time.")
    label: Labels = Field(
        default_factory=list, description="`KEY=VALUE`. The run's schedule currently has all these labels."
    )
    queue: Id | None = Field(None, description="One of its steps names this queue.")
    unresolved: bool = Field(False, description="Only unsuccessful runs that still need a retry.")
    error: Word | None = Field(None, description="Its error is this one, apart from long numbers and ids.")
    host: Annotated[Word, AfterValidator(_host)] | None = Field(
        None, description="The step that it is at, or that stopped it, calls this host."
    )

    @property
    def wait_kind(self) -> WaitKind | None:
        return None if self.waiting == "true" else self.waiting

    @property
    def statuses(self) -> list[Status] | None:
        """Those that a match can have. None is any."""
        wanted: list[Status] | None = self.status or None
        if self.waiting == "true":
            wanted = [each for each in wanted or STATUSES if each == "WAITING"]
        if not self.unresolved:
            return wanted
        return [each for each in wanted or STATUSES if each in UNSUCCESSFUL]
