"""A script step that runs a command as cron does: its shell, variables, folder and standard input."""

import re

from tickwork.cli.importing.crontab.credentials import Secrets, with_references
from tickwork.cli.importing.crontab.environment import Environment
from tickwork.cli.importing.result import Job

_COMMAND = re.compile(r"((?:\\.?|[^\\%])*)%?(.*)")


def command_and_input(text: str) -> tuple[str, str]:
    """The first "%" that is not escaped starts standard input, and each later one is a new line."""
    match = _COMMAND.fullmatch(text)
    assert match
    typed = re.sub(r"\\?%", lambda each: "\n" if each[0] == "%" else "%", match[2])
    return match[1].replace("\\%", "%"), typed


def add_script(
    job: Job, command: str, typed: str, defaults: list[str], environment: Environment, secrets: Secrets
) -> None:
    job.secrets |= environment.secrets

    def hidden(text: str) -> str:
        text, used = with_references(text, job.title, secrets)
        job.secrets |= {name: f'the "{word}" on {job.place}, without quotes or escapes' for name, word in used.items()}
        return text

    run = f'exec "$SHELL" -c {_quoted(hidden(command))}'
    if typed:
        # Like cron, "<<<" ends the input with a new line.
        run += " <<<" + "$'\\n'".join(hidden(_quoted(line)) for line in typed.removesuffix("\n").split("\n"))
    job.workflow["script"] = "\n".join([*defaults, *environment.exports, 'cd "$HOME" || exit', run, ""])
    job.workflow["strict"] = False
    job.workflow |= {key: value for key, value in (("env", environment.env), ("secrets", list(job.secrets))) if value}


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
