"""Saving, finding and deleting calendars."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.calendar import SWEEP_PREFIX, Calendar, CalendarSweep
from tickwork.model.requests.actions import PreviewRequest
from tickwork.model.requests.checks import is_id, parse, require_id
from tickwork.model.schedule import Schedule
from tickwork.records.changes.history import record, record_save
from tickwork.records.changes.lookups import require_calendar, require_precondition
from tickwork.records.encoding import Unreadable
from tickwork.records.paging import Scan, first, list_page, within_prefixes
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.resources.calendars.request import CalendarRequest
from tickwork.rules.preconditions import UNCONDITIONAL, Precondition
from tickwork.rules.schedules.moved import moved_by
from tickwork.rules.schedules.preview import preview
from tickwork.rules.security.access import check_may_use, in_use
from tickwork.store.queries import CALENDARS, SCHEDULES_BY
from tickwork.timing.calendars.cautions import calendar_warnings

SCHEDULES_COMPARED = 1000
MOVES_LISTED = 100


class SavedCalendar(NamedTuple):
    calendar: Calendar
    created: bool
    warnings: list[str]
    moves: dict[str, Any]
    """The answer's `moved_schedules` and `more_may_move`."""


async def get_calendar(engine: Engine, name: str) -> Calendar:
    return await transact(engine, lambda txn: require_calendar(txn, name))


async def list_calendars(
    engine: Engine, limit: int, token: str | None
) -> tuple[list[Calendar | Unreadable], str | None]:
    return await list_page(engine, within_prefixes(engine, [Scan(CALENDARS)]), limit, token, lambda _, each: each)


async def put_calendar(
    engine: Engine,
    name: str,
    data: Any,
    *,
    dry_run: bool = False,
    precondition: Precondition = UNCONDITIONAL,
    note: str | None = None,
) -> tuple[Calendar, bool]:
    """The calendar, and whether it is new."""
    require_id(name, "INVALID_CALENDAR", "name")
    stored = parse(CalendarRequest, data).stored()

    def change(txn: Txn) -> tuple[Calendar, bool]:
        old = txn.get_unless_damaged(Calendar, name)
        new = Calendar(name, stored, old.created_at if old else txn.now, txn.now)
        marks = _old_defaults_kept(old, new, data.get("old_defaults")) if old else ()
        if old and old.stored == stored:
            return txn.put(replace(old, old_defaults=marks)).value if old.old_defaults != marks else old, False
        require_precondition(txn, precondition, Calendar, name)
        record_save(txn, "calendar", name, old.stored if old else None, stored, note)
        txn.put(CalendarSweep(name, txn.now))
        return txn.put(replace(new, old_defaults=marks)).value, old is None

    return await transact(engine, change, dry_run=dry_run)


def _old_defaults_kept(old: Calendar, new: Calendar, listed: Any) -> tuple[str, ...]:
    """A partial edit sends the view back, with `old_defaults` listing the marked fields that it did not name."""
    unchanged = (field for field in old.old_defaults if getattr(old.spec, field) == getattr(new.spec, field))
    return tuple(field for field in unchanged if isinstance(listed, list) and field in listed)


async def save_calendar(
    engine: Engine,
    name: str,
    data: Any,
    *,
    dry_run: bool = False,
    precondition: Precondition = UNCONDITIONAL,
    note: str | None = None,
) -> SavedCalendar:
    """As `put_calendar`, and finds what to tell the caller."""
    require_id(name, "INVALID_CALENDAR", "name")
    # Read first, since a tick may update them as soon as the calendar is saved.
    schedules, has_more = await _schedules_of(engine, name)
    calendar, created = await put_calendar(engine, name, data, dry_run=dry_run, precondition=precondition, note=note)
    old = schedules[0].calendar if schedules else None
    if old and replace(old.spec, description=None) == replace(calendar.spec, description=None):
        schedules, has_more = [], False

    def findings() -> SavedCalendar:
        moved = list(islice(moved_by(calendar, schedules, now), MOVES_LISTED + 1))
        more = len(moved) > MOVES_LISTED or has_more
        effects = {"moved_schedules": moved[:MOVES_LISTED], "more_may_move": more}
        return SavedCalendar(calendar, created, calendar_warnings(calendar.days, now), effects)

    now = engine.now()
    return await asyncio.to_thread(findings)  # A country can have a hundred subdivisions to look through.


async def _schedules_of(engine: Engine, name: str) -> tuple[list[Schedule], bool]:
    """The first of those that the caller reaches, and whether there may be more."""
    scans = within_prefixes(engine, [Scan(SCHEDULES_BY["calendar"], name)])
    found, token = await list_page(engine, scans, SCHEDULES_COMPARED, None, lambda _, each: each)
    return [each for each in await with_calendars(engine, found) if isinstance(each, Schedule)], token is not None


async def delete_calendar(engine: Engine, name: str, precondition: Precondition = UNCONDITIONAL) -> None:
    # A schedule saved just after this check shows the missing calendar as its `last_error`, and loses no time.
    if is_id(name) and (user := await first(engine, Scan(SCHEDULES_BY["calendar"], name))):
        raise in_use("CONFLICT", engine.caller, ("schedule", user.key.id), f'calendar "{name}"')

    def change(txn: Txn) -> None:
        before = None
        with suppress(Unreadable):
            before = require_calendar(txn, name).stored
        require_precondition(txn, precondition, Calendar, name)
        record(txn, "deleted", "calendar", name, before=before)
        txn.delete(Calendar, name)
        txn.delete(CalendarSweep, SWEEP_PREFIX + name)

    await transact(engine, change)


async def with_calendars(engine: Engine, found: Sequence[Schedule | Unreadable]) -> list[Schedule | Unreadable]:
    """For schedules that came from a query, and so not through `Txn.get`."""

    def read(txn: Txn) -> list[Schedule | Unreadable]:
        txn.load((Calendar, name) for each in found if isinstance(each, Schedule) and (name := each.spec.calendar))
        return [txn.with_calendar(each) if isinstance(each, Schedule) else each for each in found]

    return await transact(engine, read)


async def preview_timing(engine: Engine, request: PreviewRequest) -> wire.Preview:
    calendar = None
    if name := request.calendar:
        check_may_use(engine.caller, f"calendar:{name}", "calendar")
        calendar = await transact(engine, lambda txn: require_calendar(txn, name, "calendar"))
    shown = preview(request, engine.now(), calendar)
    if name and not engine.caller.reaches(name):
        del shown["closed"]  # A grant lets a key use a calendar, not read it.
    return shown
