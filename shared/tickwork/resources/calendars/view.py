"""Calendars as the API shows them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from msgspec.structs import asdict

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.calendar import Calendar
from tickwork.records.encoding import Unreadable
from tickwork.rules.preconditions import etag_of
from tickwork.timing import TimingError, format_time
from tickwork.timing.instants import date_of


async def calendar_views(engine: Engine, found: Sequence[Calendar | Unreadable]) -> list[wire.Calendar]:
    return [_view(each, engine.now()) if isinstance(each, Calendar) else _damaged(each) for each in found]


def _view(calendar: Calendar, now: int) -> wire.Calendar:
    view: dict[str, Any] = {
        "name": calendar.id,
        **asdict(calendar.spec),
        "weekend_in_use": [],
        "old_defaults": calendar.old_defaults,
        "etag": etag_of(calendar),
        "created_at": format_time(calendar.created_at),
        "updated_at": format_time(calendar.updated_at),
    }
    with suppress(TimingError):  # The holidays package has dropped one of its codes. Saving it again reports that.
        view["weekend_in_use"] = calendar.days.weekend_from(date_of(now))
    return cast(wire.Calendar, view)


def _damaged(unreadable: Unreadable) -> wire.Calendar:
    view: dict[str, Any] = dict.fromkeys(wire.Calendar.__required_keys__)
    view |= {field: [] for field in ("weekend", "weekend_in_use", "holidays", "closed", "open", "old_defaults")}
    return cast(wire.Calendar, view | {"name": unreadable.record.key.id, "error": str(unreadable)})
