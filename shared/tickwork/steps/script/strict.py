"""Ends a script at the first failed command that it does not handle.

`bash -e` cannot do this: it misses failures inside `$(...)`, does not name the line, and has no exception for a command
that discards its errors with `2>/dev/null`. An `ERR` trap runs in the same cases, and can do all three.
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tickwork.steps.script.outline import Outline
from tickwork.steps.script.traps import TRAPS

_ERREXIT = re.compile(r"(?:[ \t]+[-+]\w+(?:(?<=o)[ \t]+\w+)?)*?[ \t]+([-+])(?:[a-zA-Z]*e|[a-zA-Z]*o[ \t]+errexit)")


class FailedCommand(NamedTuple):
    code: int
    line: int


def with_traps(script: str, report: Path) -> tuple[str, dict[str, str]]:
    """The script with its traps added, keeping its line numbers, and the environment variable that the traps need."""
    outline = Outline(script)
    words = {command.word for pipeline in outline.pipelines for command in pipeline.commands}
    variables = {
        "report": report,
        "notes": report.with_name("excused"),
        "members": " ".join(_members(outline)),
        "waits": int("wait" in words),
        # The trap leaves this in `$_`, unless the script reads that variable.
        "marker": "" if re.search(r"\$\{?_\b", script) else "tickwork_no_command_since",
    }
    traps = " ".join(f"tickwork_{name}={shlex.quote(str(value))}" for name, value in variables.items()) + TRAPS
    text = _with_additions(script, outline, lists_jobs="wait" in words and "disown" not in words)
    return f'eval "$TICKWORK_STRICT"; {text}', {"TICKWORK_STRICT": traps}


def failed_command(report: Path) -> FailedCommand | None:
    """The first unhandled failure in the report. The enclosing commands then fail too, and are also reported."""
    failures: list[FailedCommand] = []
    for row in report.read_text(errors="replace").splitlines() if report.exists() else ():
        if found := re.fullmatch(r"failed (\d+) (\d+) (\d+)", row):
            failures.append(FailedCommand(int(found[1]), int(found[2])))
            if found[3] == "0":  # The main shell ends here, and what its EXIT trap waits for changes nothing.
                break
        elif found := re.fullmatch(r"waited (\d+)", row):  # The script has the job's code, and may handle it.
            failures = [each for each in failures if each.code != int(found[1])]
    return failures[0] if failures else None


def _members(outline: Outline) -> Iterator[str]:
    """Describes, for the trap, the pipeline members whose failure may be excused, since bash does not show their text.

    For a member that runs in a subshell, the entry includes the lines in which to look for an excused failure.
    """
    functions = outline.functions | {"wait"}
    for pipeline in outline.pipelines:
        count, lines = len(pipeline.commands), f",{pipeline.spans[0][0]},{pipeline.spans[-1][1]}"
        for place, command in enumerate(pipeline.commands):
            is_compound = command.is_block or command.word in functions
            if command.is_quiet and (count > 1 or is_compound):
                inside = ""
            elif command.word == "(" or (count > 1 and is_compound):
                inside = lines
            else:
                continue
            for first, last in pipeline.spans:
                yield f"{first},{last},{place},{count},{pipeline.is_substituted:d}{inside}"


def _with_additions(script: str, outline: Outline, *, lists_jobs: bool) -> str:
    """Make `set +e` and `set -e` switch `errtrace` too, and register each job for `wait`. No trap can see either."""
    additions = {at: f" {found[1]}E" for at in outline.set_commands if (found := _ERREXIT.match(script, at))}
    if lists_jobs:
        additions |= dict.fromkeys(outline.jobs, " tickwork_jobs[$!]=$BASHPID;")
    for at in sorted(additions, reverse=True):
        script = script[:at] + additions[at] + script[at:]
    return script
