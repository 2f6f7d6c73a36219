"""`tickwork memory`."""

from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common.errors import UserError
from tickwork.cli.common.options import Json, Yes, connect, given, read_json
from tickwork.cli.common.output import confirm, report, report_list, table
from tickwork.model.text.jsontext import dumps

app = typer.Typer()

Schedule = Annotated[str | None, typer.Option(metavar="ID", help="The memory that this schedule uses.")]
Workflow = Annotated[str | None, typer.Option(metavar="NAME", help="The memory of this workflow.")]
Input = Annotated[
    str | None, typer.Option("--input", metavar="JSON|@FILE", help="That of one input, under `memory: input`.")
]


def _whose(schedule: str | None, workflow: str | None, input_text: str | None) -> dict[str, Any]:
    if (schedule is None) == (workflow is None):
        raise UserError("Say whose memory: give either --schedule ID or --workflow NAME.")
    return given(schedule=schedule, workflow=workflow, input=read_json(input_text, "--input"))


def _report(memory: wire.Memory, as_json: bool) -> None:
    cursor = None if memory["cursor"] is None else dumps(memory["cursor"])  # As JSON, so that `set` takes it back.
    report(memory, as_json, *table((memory | {"cursor": cursor}).items()))


@app.command()
def get(schedule: Schedule = None, workflow: Workflow = None, input_text: Input = None, as_json: Json = False) -> None:
    """Show the Cursor, and a schedule's SINCE."""
    with connect() as client:
        _report(client.get_memory(**_whose(schedule, workflow, input_text)), as_json)


@app.command("set")
def set_memory(
    schedule: Schedule = None,
    workflow: Workflow = None,
    input_text: Input = None,
    cursor: Annotated[str | None, typer.Option(metavar="JSON|@FILE", help="What the next run gets.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="For a schedule. With an offset, or Z.")] = None,
    as_json: Json = False,
) -> None:
    """Set the Cursor or SINCE. Runs that are under way do not overwrite them."""
    if not (fields := given(cursor=read_json(cursor, "--cursor"), since=since)):
        raise UserError("Say what to set: give --cursor, --since or both.")
    with connect() as client:
        _report(client.set_memory(**_whose(schedule, workflow, input_text), **fields), as_json)


@app.command()
def clear(
    schedule: Schedule = None,
    workflow: Workflow = None,
    input_text: Input = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Clear the Cursor, and a schedule's SINCE. Handled items stay."""
    whose = _whose(schedule, workflow, input_text)
    if not yes:
        confirm(
            "Have the next run start from the beginning?",
            "Nothing was cleared. Give --yes to clear without being asked.",
        )
    with connect() as client:
        client.clear_memory(**whose)
    report({"cleared": True}, as_json, "Cleared.")


@app.command()
def items(
    schedule: Schedule = None,
    workflow: Workflow = None,
    input_text: Input = None,
    failed: Annotated[bool, typer.Option("--failed", help="Those whose last run did not complete instead.")] = False,
    as_json: Json = False,
) -> None:
    """List the items that are handled, or being handled."""
    with connect() as client:
        found = client.list_items(**_whose(schedule, workflow, input_text), failed=failed)
        report_list("items", found, as_json, ("KEY", "WORKFLOW", "VALUES", "RUN"), _row)


def _row(item: wire.Item) -> tuple[Any, ...]:
    return item["key"], item["workflow"], item["values"], item["execution_id"]


@app.command()
def forget(
    key: Annotated[str, typer.Argument(help="The item's key, which `items` shows.")],
    schedule: Schedule = None,
    workflow: Workflow = None,
    input_text: Input = None,
    as_json: Json = False,
) -> None:
    """Forget an item, so that it runs with new idempotency keys when it is next listed."""
    with connect() as client:
        client.forget_item(key, **_whose(schedule, workflow, input_text))
    report({"key": key, "deleted": True}, as_json, f"Forgot {key}.")
