"""How a command changes many things: it counts, asks, acts, and says what it left."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import typer

from tickwork import wire
from tickwork.cli.common.errors import Exit, UserError, code_of, message_of
from tickwork.cli.common.output import confirm, fail, note, progress, progress_bars, report, shell_word
from tickwork.client import TickworkError

Call = Callable[..., wire.Bulk]
"""A bulk method of the client, with its filters and options given."""


class Action(NamedTuple):
    verb: str
    doing: str
    did: str
    thing: str

    def counted(self, number: int) -> str:
        return f"{number} {self.thing}{'' if number == 1 else 's'}"


RETRY = Action("retry", "Retrying", "Retried", "run")
CANCEL = Action("cancel", "Cancelling", "Cancelled", "run")
DISMISS = Action("dismiss", "Dismissing", "Dismissed", "run")
PAUSE = Action("pause", "Pausing", "Paused", "schedule")
RESUME = Action("resume", "Resuming", "Resumed", "schedule")


def carry_out(action: Action, call: Call, again: str, *, dry_run: bool, ask: bool, as_json: bool) -> None:
    """`again` is the command that continues after an interruption."""
    if ask and not dry_run and not (sys.stdin and sys.stdin.isatty()):
        raise UserError(f"There is no terminal to ask on. Give --yes to {action.verb} them, or --dry-run to see them.")
    total = None
    if dry_run or ask or sys.stderr.isatty():
        with progress(f"Counting {action.thing}s"):
            plan = call(dry_run=True)
        if dry_run or (ask and not plan["done"]):
            conclude(action, plan, dry_run=dry_run, as_json=as_json)
            return
        if ask:
            leaving = f", and leave {len(plan['left'])}" if plan["left"] else ""
            confirm(f"{action.verb.capitalize()} {action.counted(len(plan['done']))}{leaving}?", "Nothing was changed.")
        total = len(plan["done"]) + len(plan["left"])
    conclude(action, _act(action, call, again, total), dry_run=False, as_json=as_json)


def _act(action: Action, call: Call, again: str, total: int | None) -> wire.Bulk:
    done: list[str] = []
    try:
        with progress_bars() as add_bar:
            advance = add_bar(action.doing, total)

            def on_page(page: wire.Bulk) -> None:
                done.extend(page["done"])
                advance(len(page["done"]) + len(page["left"]))

            return call(on_page=on_page)
    except KeyboardInterrupt:
        code, cause = Exit.INTERRUPTED, "Interrupted."
    except TickworkError as error:
        code, cause = code_of(error), message_of(error)
        if code == Exit.REFUSED and not done:
            raise
    # "At least", because the interrupted request may have been applied, or may still be running.
    note(cause, f"{action.did} at least {action.counted(len(done))}. To carry on:", f"  {again} --yes")
    raise typer.Exit(int(code))


def how_to_resume(pause_id: str) -> str:
    return f"To resume: tickwork schedule resume --pause-id {shell_word(pause_id)}"


def conclude(action: Action, answer: wire.Bulk, *, dry_run: bool, as_json: bool) -> None:
    done, left = answer["done"], answer["left"]
    summary = f"{f'Would {action.verb}' if dry_run else action.did} {action.counted(len(done))}"
    summary += f", and {'leave' if dry_run else 'left'} {len(left)}." if left else "."
    lines = [*(done if dry_run else ()), *(f"Left {each['id']}: {each['reason']}" for each in left), summary]
    shown: dict[str, object] = {"done": done, "left": left}
    if "pause_id" in answer and not dry_run:
        shown["pause_id"] = answer["pause_id"]
        lines += [how_to_resume(answer["pause_id"])] if done else []
    report(shown, as_json, *lines)
    if not done and not left:
        note(f"No {action.thing} to {action.verb} matches.")
    if undone := [each for each in left if not each.get("already")]:
        fail(Exit.UNSUCCESSFUL, f"Could not {action.verb} {action.counted(len(undone))}.")
