"""`tickwork workflow`."""

from typing import Annotated, Any

import typer

from tickwork import wire
from tickwork.cli.common.options import Json, Yes, connect
from tickwork.cli.common.output import confirm, details, report, report_list

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="The workflow.")]


@app.command("list")
def list_workflows(as_json: Json = False) -> None:
    """List workflows, by name."""
    report_list("workflows", connect().list_workflows(), as_json, ("NAME", "STEPS", "DESCRIPTION"), _row)


def _row(view: wire.Workflow) -> tuple[Any, ...]:
    return view["name"], len(view["steps"]), view.get("error") or view["description"]


@app.command()
def get(name: Name, as_json: Json = False) -> None:
    """Show a workflow and its steps."""
    workflow = connect().get_workflow(name)
    lines = details({field: value for field, value in workflow.items() if field != "steps"})
    for place, step in enumerate(workflow["steps"], 1):
        lines += ["", f"Step {place}", *(f"  {line}" for line in details(step))]
    report(workflow, as_json, *lines)


@app.command()
def delete(
    name: Name,
    keep_memory: Annotated[
        bool, typer.Option("--keep-memory", help="Leave its memory for the next workflow of this name.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a workflow that no schedule or workflow names, with its Cursor and handled items."""
    client = connect()
    if not yes:
        memory = "" if keep_memory else " and its memory"
        confirm(f"Delete the workflow {client.get_workflow(name)['name']}{memory}?")
    client.delete_workflow(name, keep_memory=keep_memory)
    report({"name": name, "deleted": True}, as_json, f"Deleted {name}.")
