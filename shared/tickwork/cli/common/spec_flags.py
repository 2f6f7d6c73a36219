"""A flag for each field of a schedule, shared by `create` and `update`."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tickwork.cli.common.errors import UserError
from tickwork.cli.common.filters import several
from tickwork.cli.common.options import given, read_json, read_label
from tickwork.model.text.jsontext import shown

# The type, the placeholder and the help of each.
FLAGS: dict[str, tuple[Any, str, str]] = {
    "workflow": (str, "NAME", "The workflow to run."),
    "cron": (str, "CRON", 'In quotes, such as "0 9 * * 1-5" or @daily.'),
    "interval": (str, "DURATION", "Instead of --cron, such as 90m."),
    "at": (str, "TIME", "Instead of --cron, to fire once."),
    "rrule": (str, "RULE", 'Instead of --cron, such as "FREQ=WEEKLY;INTERVAL=2;BYDAY=WE". It counts from --start-at.'),
    "timezone": (str, "ZONE", "An IANA name. UTC by default."),
    "start_at": (str, "TIME", "No time before this."),
    "end_at": (str, "TIME", "No time after this."),
    "exclude": (list[str], "DATE[/DATE]", "Local dates to leave out. Repeatable."),
    "calendar": (str, "NAME", "Keep to this calendar's open days."),
    "roll": (str, "WAY", "For a time on a closed day: skip (the default), previous, next or next_in_month."),
    "business_days": (list[str], "N[,N]", "Only these open days of each month: 1 is the first, -1 the last."),
    "jitter": (str, "DURATION", "Delay each time by up to this."),
    "max_runs": (int, "N", "End after this many scheduled starts."),
    "input": (str, "JSON|@FILE", "The input of each run."),
    "description": (str, "TEXT", "What it is for."),
    "labels": (list[str], "KEY=VALUE", "Add a label. Repeatable."),
    "overlap": (str, "POLICY", "skip (the default), allow, cancel_previous, buffer_one or buffer_all."),
    "overlap_scope": (str, "SCOPE", "Whose live runs count: schedule (the default) or workflow."),
    "missed_after": (
        str,
        "DURATION",
        "A later time is missed. By default a tenth of the gap to the next, at least 3m.",
    ),
    "catchup": (str, "POLICY", "skip_missed (the default), run_once or run_all."),
    "catchup_window": (str, "DURATION", "Older missed times are skipped. 7d by default."),
    "memory": (str, "SCOPE", "Whose Cursor and items to use: workflow or schedule."),
    "pause_after_failures": (int, "N", "Pause after this many failures in a row."),
    "expect_success_every": (str, "DURATION", "Longer than this without a success is stale."),
    "notify": (str, "NAME", "The workflow to start for alerts."),
}


def with_spec_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a command's signature, so the flags take the place of its `**flags` there."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name, (kind, metavar, text) in FLAGS.items():
        flag = "--label" if name == "labels" else f"--{name.replace('_', '-')}"
        annotation = Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def spec_fields(flags: dict[str, Any]) -> dict[str, Any]:
    labels = {}
    for text in flags["labels"] or ():
        if (label := read_label(text)) is None:
            raise UserError(f"--label: got {shown(text)}; expected KEY=VALUE")
        labels[label[0]] = label[1]
    flags = flags | {"business_days": several(flags["business_days"])}
    return given(**flags | {"labels": labels or None, "input": read_json(flags["input"], "--input")})
