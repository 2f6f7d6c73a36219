"""Splits a crontab into entries, each with the variables that were set above it."""

import re
from typing import NamedTuple

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.result import Found, check_count

MOST_VARIABLES = 200
LONGEST_VALUE = 8000
MOST_COPIED = 16 * 1024 * 1024
"""Each job gets a copy of the variables above it, so a small file can make a huge one."""
_SETTING = re.compile(r"""(["']?)([A-Za-z_][^\s="']*)\1\s*=\s*(.*)""")
_NOT_A_COMMENT = re.compile(r"\n[^\S\n]*[^\s#].*")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# In cronie, a leading "-" only keeps the job out of the system's log.
_ENTRY = re.compile(r"-?(@[A-Za-z0-9_]+|[0-9*~][0-9*,/~-]*(?:\s+[A-Za-z0-9*,/~#?-]+){4})\s+(.+)")


class Variable(NamedTuple):
    value: str
    place: str


class Entry(NamedTuple):
    place: str
    when: str
    rest: str
    """The command, after the user if the file has that column."""
    variables: dict[str, Variable]


def entries_of(text: str, found: Found) -> list[Entry]:
    """What cannot be read is noted in `found`, and never quoted, since it may hold a credential."""
    entries: list[Entry] = []
    variables: dict[str, Variable] = {}
    count = size = copied = 0
    number, position = 0, 0
    for match in _NOT_A_COMMENT.finditer(text := f"\n{text}"):
        number, position = number + text.count("\n", position, match.end()), match.end()
        place, line = f"line {number}", _trimmed(match[0])
        check_count(count := count + 1, "entries and settings")
        if setting := _SETTING.fullmatch(line):
            if _NAME.fullmatch(name := setting[2]):
                variables = variables | {name: Variable(_unquoted(setting[3]), place)}
                check_count(len(variables), "variables", MOST_VARIABLES)
                if len(variables[name].value) > LONGEST_VALUE:
                    raise UserError(f"{place}: its value is over the limit of {LONGEST_VALUE:,} characters")
                size = sum(len(f"export {each}=\n") + len(value) for each, (value, _) in variables.items())
            else:
                found.leave_out(place, "a variable's name can have only letters, digits and _")
        elif entry := _ENTRY.fullmatch(line):
            entries.append(Entry(place, " ".join(entry[1].split()), entry[2], variables))
            if (copied := copied + size) > MOST_COPIED:
                raise UserError(
                    f"with a copy of the variables for each job, it is over the limit of {MOST_COPIED // 1024**2} MiB; "
                    "move them to a file that the commands source"
                )
        elif line.startswith("export "):
            found.leave_out(place, 'cron has no "export"; write NAME=value')
        else:
            found.leave_out(place, "expected five time fields and a command, or NAME=value")
    return entries


def _trimmed(line: str) -> str:
    trimmed = line.strip()
    # A command may end with an escaped space.
    return line.lstrip() if trimmed.endswith("\\") else trimmed


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
