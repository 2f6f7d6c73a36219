"""The `tickwork` command."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tickwork import __version__
from tickwork.cli import lazy
from tickwork.cli.commands import attention, calendar, health, history, key, memory, queue, run, schedule, why, workflow
from tickwork.cli.common.errors import Exit, UserError, code_of, in_commands, message_of
from tickwork.cli.common.output import fail
from tickwork.client import TickworkError
from tickwork.timing import TimingError


def _name_values(command: Any, ctx: Any) -> None:
    """Typer's help would show Python's types, and its `--json <bool>` reads as if the flag took a value."""
    for param in command.get_params(ctx):
        if param.param_type_name == "argument":
            param.display_type_rich = lambda ctx: None
        elif param.metavar is None:
            param.metavar = "" if param.is_flag else param.opts[0].rpartition("-")[2].upper()
    for inner in getattr(command, "commands", {}).values():
        _name_values(inner, ctx)


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _name_values(self, ctx)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TickworkError as error:
            others = [in_commands(other["message"]) for other in error.body.get("error", {}).get("others", ())]
            hints = (
                ["Set TICKWORK_API_TOKEN to your key, or to the server's token."]
                if error.code == "UNAUTHENTICATED"
                else []
            )
            fail(code_of(error), message_of(error), *others, *hints)
        except (UserError, TimingError) as error:
            fail(Exit.REFUSED, *str(error).split("\n"))


# Typer's own tracebacks can show local variables, which may hold secrets.
app = typer.Typer(cls=Commands, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (lazy.dev, lazy.serve, lazy.apply, lazy.export, lazy.preview, why.why, health.status, health.doctor):
    app.command()(command)
app.command()(attention.attention)
app.command()(history.history)
app.command()(history.rollback)
app.command("import")(lazy.import_jobs)
app.command()(lazy.dump)
app.command()(lazy.restore)
app.command()(lazy.reopen)
app.add_typer(schedule.app, name="schedule")
app.add_typer(workflow.app, name="workflow")
app.add_typer(queue.app, name="queue")
app.add_typer(calendar.app, name="calendar")
app.add_typer(run.app, name="run")
app.add_typer(memory.app, name="memory")
app.add_typer(key.app, name="key")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tickwork {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Cron for serverless, with a memory."""


def main() -> None:
    app(prog_name="tickwork")
