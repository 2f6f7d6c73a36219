"""`tickwork calendar`."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from functools import partial
from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common.errors import UserError
from tickwork.cli.common.field_flags import Unset, create_or_change, read_flags, with_flags
from tickwork.cli.common.filters import server_now, several
from tickwork.cli.common.options import Json, Yes, connect
from tickwork.cli.common.output import confirm, details, report, report_list, warn
from tickwork.model.requests.described import fields_of
from tickwork.model.text.jsontext import shown
from tickwork.resources.calendars.request import CalendarRequest
from tickwork.timing.calendars.days import WEEKEND
from tickwork.timing.instants import date_of

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="The calendar.")]

FIELDS = fields_of(CalendarRequest)
_YEAR = timedelta(days=365)


@app.command()
@with_flags(FIELDS)
def put(
    name: Name,
    unset: Unset = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Save nothing, and show whose next time moves.")] = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Create a calendar, or change the settings that you name. The others stay."""
    from tickwork.rules.schedules.preview import moves_in_words

    changes = read_flags(FIELDS, flags, several(unset))
    if [day.lower() for day in changes.get("weekend") or ()] == ["none"]:
        changes["weekend"] = []
    client = connect()
    old, saved = create_or_change(client.get_calendar, partial(client.put_calendar, dry_run=dry_run), name, changes)
    done = f"Would save {name}." if dry_run else f"Saved {name}."
    report(saved, as_json, done, *(_removals(old, saved) if old else ()), *moves_in_words(saved))
    warn(saved.get("warnings", ()))


def _removals(old: Mapping[str, Any], saved: Mapping[str, Any]) -> Iterator[str]:
    for field in ("holidays", "closed", "open"):
        if removed := sorted({*old[field]} - {*saved[field]}):
            yield f"Removed from {field}: {', '.join(removed)}"


@app.command("list")
def list_calendars(as_json: Json = False) -> None:
    """List calendars, by name."""
    report_list("calendars", connect().list_calendars(), as_json, ("NAME", "WEEKEND", "HOLIDAYS", "DESCRIPTION"), _row)


def _row(view: wire.Calendar) -> tuple[Any, ...]:
    weekend, holidays = ",".join(view["weekend_in_use"]), ",".join(view["holidays"])
    return view["name"], weekend or None, holidays or None, view.get("error") or view["description"]


@app.command()
def get(name: Name, as_json: Json = False) -> None:
    """Show a calendar's settings."""
    view = connect().get_calendar(name)
    report(view, as_json, *details(view))


@app.command()
def days(
    name: Name,
    from_: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Today in UTC by default.")] = None,
    to: Annotated[str | None, typer.Option(metavar="DATE", help="Included. A year on by default.")] = None,
    weekends: Annotated[bool, typer.Option(help="Also list days that are closed only as a weekend.")] = True,
    as_json: Json = False,
) -> None:
    """List the closed days, each with its reason."""
    client = connect()
    first = date_of(server_now(client)) if from_ is None else _date("--from", from_)
    last = min(first, date.max - _YEAR) + _YEAR if to is None else _date("--to", to)
    closed = [day for day in client.closed_days(name, first, last) if weekends or day["reason"] != WEEKEND]
    report_list("closed days", closed, as_json, ("DATE", "DAY", "REASON"), _day_row)


def _date(flag: str, text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise UserError(f'{flag}: got {shown(text)}; expected a date such as "2027-12-25"') from None


def _day_row(day: wire.ClosedDay) -> tuple[str, ...]:
    return day["date"], f"{date.fromisoformat(day['date']):%a}", day["reason"]


@app.command()
def delete(name: Name, yes: Yes = False, as_json: Json = False) -> None:
    """Delete a calendar that no schedule names."""
    client = connect()
    if not yes:
        confirm(f"Delete the calendar {client.get_calendar(name)['name']}?")
    client.delete_calendar(name)
    report({"name": name, "deleted": True}, as_json, f"Deleted {name}.")
