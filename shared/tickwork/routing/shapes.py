"""Answers that only the OpenAPI document needs a name for."""

from typing import Literal

from typing_extensions import TypedDict  # Pydantic needs this before Python 3.12


class Health(TypedDict):
    status: Literal["ok"]


class WorkflowDeleted(TypedDict):
    name: str
    deleted: bool


class CalledBack(TypedDict):
    execution_id: str
    status: str


class ItemDeleted(TypedDict):
    key: str
    deleted: bool


class ScheduleDeleted(TypedDict):
    schedule_id: str
    deleted: bool
