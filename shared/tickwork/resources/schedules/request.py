"""The filters of the list of schedules, and the bodies of triggers and backfills."""

from typing import Annotated, Literal

from pydantic import Field

from tickwork.model.requests.checks import Checked, Id, Json, Time, Word, in_any_case
from tickwork.model.requests.filters import Labels, Statuses
from tickwork.model.requests.schedule import Overlap


class ScheduleFilters(Checked):
    workflow: Id | None = None
    calendar: Id | None = None
    label: Labels = Field(default_factory=list)
    prefix: Annotated[Word, Field(max_length=100)] | None = None
    state: Annotated[Literal["active", "paused", "ended"], in_any_case()] | None = None
    last_status: Statuses = Field(default_factory=list)
    pause_note: Word | None = None
    pause_id: Id | None = None


class TriggerRequest(Checked):
    input: Json | None = None
    overlap: Overlap | None = None
    scheduled_at: Time | None = None


class BackfillRequest(Checked):
    from_: Time = Field(alias="from")
    to: Time
    overlap: Overlap = "buffer_all"
    dry_run: bool = False
    force: bool = False
