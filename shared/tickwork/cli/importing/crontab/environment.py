"""The variables that cron gives a command, as a script step's fields."""

import re
from shlex import quote
from typing import NamedTuple

from tickwork.cli.importing.crontab.credentials import Secrets, variable_holds_credential
from tickwork.cli.importing.crontab.lines import Variable
from tickwork.cli.importing.crontab.shell import EXPANSION, characters

_MOST_IN_ENV = 100
# Exported by the script: Tickwork sets the first eight itself, and the rest would act on the bash around the command.
_NOT_FOR_ENV = re.compile(
    r"PATH|HOME|EXECUTION_ID|SCHEDULED_AT|SINCE|LAST_RUN|INPUTS|IDEMPOTENCY_KEY|BASH_ENV|SHELL|POSIXLY_CORRECT"
)
_ALWAYS_SET = {"HOME", "PATH", "SHELL", "USER", "LOGNAME", "PWD", "PPID", "IFS", "RANDOM", "HOSTNAME", "UID", "SECONDS"}


class Environment(NamedTuple):
    """What the variables above an entry become. Entries with no setting between them share one."""

    names: frozenset[str]
    env: dict[str, str]
    exports: list[str]
    secrets: dict[str, str]


def environment_of(variables: dict[str, Variable], secrets: Secrets) -> Environment:
    made = Environment(frozenset(variables), {}, [], {})
    for name, (value, place) in variables.items():
        if variable_holds_credential(name, value):
            secret = secrets.name(f"CRON_{name}" if _NOT_FOR_ENV.fullmatch(name) else name, value)
            made.secrets[secret] = f"the value of {name} on {place}"
            if secret != name:
                made.exports.append(f'export {name}="${secret}"')
        elif name == "LOGNAME":
            continue  # Cron does not let a crontab change it.
        elif _NOT_FOR_ENV.fullmatch(name) or len(variables) > _MOST_IN_ENV:
            made.exports.append(f"export {name}={quote(value)}")
        else:
            made.env[name] = value
    return made


def defaults_of_cron(command: str, user: str | None, environment: Environment, shell: str) -> list[str]:
    """Lines that set what cron sets, unless the crontab does."""
    # Another account's home may be closed to Tickwork's, so only a command that asks for it goes there.
    home = f"~{user}" if user and re.search(r"\$\{?HOME\b|(?<![\w/])~(?!\w)", command) else "~"
    lines = {
        "HOME": f"unset HOME; export HOME={home}",  # Without HOME, bash looks the account up.
        "PATH": 'export PATH="/usr/bin:/bin:$PATH"',
        "USER": 'export USER="$LOGNAME"',
        "SHELL": f"export SHELL={shell}",
    }
    logname = f"export LOGNAME={user}" if user else 'export LOGNAME="$(id -un 2>/dev/null)"'
    return [logname, *(line for name, line in lines.items() if name not in environment.names)]


def unset_variables(command: str, environment: Environment) -> list[str]:
    """The variables that the command reads and nothing visibly sets. A sourced file may set any of them."""
    if "$" not in command or re.search(r"(?:^|[\s;&|({])(?:\.|source|eval)\s", command):
        return []
    reads = (
        re.match(r"\$\{?([A-Za-z_]\w*)\b(?!:?[-=+?])", command[each.start :])
        for each in characters(command)
        if each.value == EXPANSION
    )
    names = dict.fromkeys(read[1] for read in reads if read)
    assigned = set(re.findall(r"(?<![\w${])\w+", command))  # As in `for NAME`, `read NAME` and `NAME=`.
    return [name for name in names if name not in environment.names and name not in _ALWAYS_SET | assigned]
