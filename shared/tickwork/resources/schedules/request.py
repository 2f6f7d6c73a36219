"""The filters of the list of schedules, and the bodies of triggers, backfills and webhooks."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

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


def _issued_secret(value: Any) -> str:
    """Comes before pydantic's own checks, whose findings quote the value."""
    if not isinstance(value, str):
        raise ValueError("expected text; put it in quotes")
    secret = value.removeprefix("\ufeff").strip()
    if not 16 <= len(secret.removeprefix("whsec_")) <= 256:
        raise ValueError('expected 16 to 256 characters, not counting "whsec_"; to have one made, leave it out')
    if not secret.isascii() or not secret.isprintable() or "\\" in secret:
        raise ValueError("expected one line of printable ASCII, with no backslash")
    return secret


class HookRequest(Checked):
    secret: Annotated[str, BeforeValidator(_issued_secret)] | None = Field(
        None, repr=False, description="One that the sender issued. By default Tickwork makes one."
    )
    overlap: Overlap | None = Field(None, description="buffer_all for a new webhook. A rotation keeps the old one.")
    in_url: bool | None = None
    rotate: bool = False
