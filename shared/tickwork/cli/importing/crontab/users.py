"""Detects whether a crontab has a user column. Cron knows from the file's location, which an import lacks."""

import re
from collections.abc import Sequence
from pathlib import Path

from tickwork.cli.importing.crontab.lines import Entry
from tickwork.cli.importing.result import LeftOut

_BUILTINS = (
    r"source|cd|pushd|export|declare|unset|set|shopt|umask|ulimit|trap|exec|eval|command|builtin|time|test|echo|printf"
    r"|read|kill|true|false|if|for|while|until|case"
)
_USER = re.compile(r"([A-Za-z_][\w.-]*)\s+([^\s<>|&;].*)")
_ACCOUNTS = re.compile(r"root|www-data|nobody|apache|daemon|ubuntu|ec2-user")
_PROGRAMS = re.compile(
    rf"{_BUILTINS}|curl|wget|(ba|da|z)?sh|env|flock|nice|ionice|timeout|chronic|nohup|sudo|sleep|run-parts"
    r"|find|rm|cp|mv|cat|touch|mkdir|chmod|chown|tar|gzip|rsync|rclone|ssh|scp|date|logger|logrotate|systemctl"
    r"|(php|python)[\d.]*|perl|ruby|bundle|java|npm|npx|yarn|uv|poetry|make|kubectl|mysqldump|pg_dump|psql"
)
_PROGRAMS_AND_ACCOUNTS = re.compile(r"docker|podman|git|mysql|node|certbot|aws|restic|borg")
_HEADING_WITH_NO_USER = re.compile(
    r"(?im)^[ \t]*#[ \t]*(?:m\s+h\s+dom\s+mon\s+dow|(?:\*[ \t]+){4}\*)[ \t]+(command|cmd)"
)


def has_user_column(text: str, entries: Sequence[Entry], file: Path | None) -> bool | None:
    """None if there is no evidence, or it conflicts."""
    if file and (file == Path("/etc/crontab") or file.parent.name == "cron.d"):
        return True
    signs = {_has_user(entry.rest) for entry in entries} - {None}
    # Ignore a heading that names a user: people paste it from /etc/crontab into their own crontabs.
    if not signs and _HEADING_WITH_NO_USER.search(text):
        return False
    return signs.pop() if len(signs) == 1 else None


def user_and_command(rest: str, user_column: bool | None) -> tuple[str | None, str]:
    if user_column is None and _has_user(rest) is not False:
        raise LeftOut("the word after the time may be a user or the command; say --user-column or --no-user-column")
    if not user_column:
        return None, rest
    if match := _USER.fullmatch(rest):
        return match[1], match[2]
    raise LeftOut("expected a user and a command after the time")


def _has_user(rest: str) -> bool | None:
    if (match := _USER.fullmatch(rest)) is None:
        return False
    first, second = match[1], match[2].split()[0]
    if _ACCOUNTS.fullmatch(first):
        return True
    if _PROGRAMS.fullmatch(first) or second.startswith("-"):
        return False
    may_start_a_command = re.search(r"[/=$\[({]", second) or second in (first, ".") or _PROGRAMS.fullmatch(second)
    return False if _PROGRAMS_AND_ACCOUNTS.fullmatch(first) and not may_start_a_command else None
