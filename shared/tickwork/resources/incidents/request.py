"""The bodies of bulk calls, which act on what a list would find."""

from typing import Annotated

from pydantic import AfterValidator, Field

from tickwork.model.requests.actions import PauseRequest
from tickwork.model.requests.checks import Checked, Id
from tickwork.model.requests.filters import ExecutionFilters
from tickwork.resources.runs.request import CancelRequest
from tickwork.resources.schedules.request import ScheduleFilters


def _not_empty(filters: Checked) -> Checked:
    # A script whose variable is unset would otherwise act on far more than it meant to.
    if blank := [name for name, value in filters if name in filters.model_fields_set and value in ("", [])]:
        raise ValueError(f'"{blank[0]}" is blank; give it a value, or leave it out')
    if not any(value for _, value in filters):
        raise ValueError(f"it is empty, and would match everything; give one of {', '.join(dict(filters))}")
    return filters


class BulkRequest(Checked):
    dry_run: bool = False
    page_token: str | None = None


class BulkOnExecutions(BulkRequest):
    filter: Annotated[ExecutionFilters, AfterValidator(_not_empty)]


class BulkRetryRequest(BulkOnExecutions):
    queue: Id | None = Field(None, description="For the steps that name none.")


class BulkCancelRequest(BulkOnExecutions, CancelRequest):
    pass


class BulkOnSchedules(BulkRequest):
    filter: Annotated[ScheduleFilters, AfterValidator(_not_empty)]


class BulkResumeRequest(BulkOnSchedules):
    anyone: bool = Field(False, description="With `pause_note`, also lift the pauses that other keys made.")


class BulkPauseRequest(BulkOnSchedules, PauseRequest):
    pass
