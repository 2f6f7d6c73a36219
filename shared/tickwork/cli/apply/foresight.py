"""The dry run of a schedule that the server cannot judge yet, since the file also saves something that it needs."""

import time
from collections.abc import Mapping

from tickwork.cli.apply import forms
from tickwork.cli.apply.forms import Form
from tickwork.cli.apply.plan import Difference
from tickwork.client import Client, TickworkError
from tickwork.model.calendar import Calendar
from tickwork.model.requests.schedule import TimingRequest
from tickwork.model.spec import CALENDAR_FIELDS
from tickwork.rules.schedules.editing import created
from tickwork.rules.schedules.monitoring.warnings import save_warnings


def foreseen_warnings(client: Client, change: Difference, calendars: Mapping[str, Calendar]) -> list[str]:
    """`calendars` are as they will be, less those that the key cannot read. Raises Refusal and TickworkError."""
    new, now = change.new or {}, time.time_ns() // 1_000_000
    calendar = calendars.get(new.get("calendar", ""))
    if "calendar" in new and calendar is None:
        _check_calendar_on_server(client, new)
        new = _without_calendar(new)
    before = created(change.name, forms.read_schedule(_without_calendar(change.old)), "", now) if change.old else None
    return save_warnings(before, created(change.name, forms.read_schedule(new), "", now, calendar), now)


def _check_calendar_on_server(client: Client, form: Form) -> None:
    try:
        client.preview(**{field: form[field] for field in TimingRequest.model_fields if field in form})
    except TickworkError as error:
        # Preview also refuses a timing that is over, which a save only warns of.
        if error.code != "INVALID_SCHEDULE" or error.field == "calendar":
            raise


def _without_calendar(form: Form) -> Form:
    return {field: value for field, value in form.items() if field not in CALENDAR_FIELDS}
