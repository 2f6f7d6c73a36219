"""Each entry of a crontab as a job, and how that job differs."""

import re
import time
from collections.abc import Iterable
from itertools import groupby

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.crontab.credentials import Secrets, ends_with_credential, without_credentials
from tickwork.cli.importing.crontab.environment import Environment, defaults_of_cron, environment_of, unset_variables
from tickwork.cli.importing.crontab.lines import Entry, Variable, entries_of
from tickwork.cli.importing.crontab.script import add_script, command_and_input
from tickwork.cli.importing.crontab.shell import outside_quotes
from tickwork.cli.importing.crontab.times import timing_of
from tickwork.cli.importing.crontab.titles import qualifier_of, title_of
from tickwork.cli.importing.crontab.users import has_user_column, user_and_command
from tickwork.cli.importing.entries import leaving_out
from tickwork.cli.importing.result import Found, Job, LeftOut, Options
from tickwork.model import limits
from tickwork.timing import SECOND, TimingError
from tickwork.timing.zones import find_zone

LONGEST_COMMAND = 4000  # Vixie cron itself stops at 1,000.
# Cronie and the BSDs: "-n" mails only failures, "-q" does not log, and "-s" keeps to one run at a time.
_FLAGS = re.compile(r"(?:-[nqs]+\s+)*")
_SIXTH_FIELD = re.compile(r"(?i)(?:[0-9*?][0-9*,/-]*|(?:(?:sun|mon|tue|wed|thu|fri|sat)[,-]?)+)\s")
_NEEDS_BASH = re.compile(r"(?:^|[;&|({])\s*(?:source|\[\[)\s|&>")


def read_crontab(text: str, options: Options) -> Found:
    found, secrets = Found(), Secrets()
    entries = entries_of(text, found)
    if not options.timezone and not all(_value(entry, "CRON_TZ") for entry in entries):
        raise UserError(_ask_for_the_zone())
    user_column = has_user_column(text, entries, options.file) if options.user_column is None else options.user_column
    # The server's zone may not be the machine's, and the command may ask for the date.
    zone = {"TZ": Variable(find_zone(options.timezone).name, "")} if options.timezone else {}
    settings: dict[tuple[str, Variable], None] = {}
    for _, [*group] in groupby(entries, lambda entry: id(entry.variables)):
        settings |= dict.fromkeys(group[0].variables.items())
        environment = environment_of(zone | group[0].variables, secrets)
        for entry in group:
            with leaving_out(found, entry.place):
                found.jobs.append(_job(entry, user_column, environment, options, secrets))
    found.notes.sort(key=lambda note: int(note.place.split()[1]))
    if found.jobs:
        _note_variables(settings, found)
        found.change("", f"each run is stopped after {limits.STEP_TIMEOUT}, where cron has no limit")
        found.note("", "the commands run on Tickwork's machine, as its account, and need TICKWORK_ALLOW_SCRIPTS=true")
    return found


def _ask_for_the_zone() -> str:
    from tzlocal import get_localzone_name

    question = "a crontab does not say which time zone its machine uses"
    try:
        return f"{question}; if it is this machine's, add --timezone {find_zone(get_localzone_name() or '').name}"
    except (TimingError, LookupError, ValueError):
        return f"{question}; add --timezone with its name, such as Europe/Berlin or UTC"


def _job(entry: Entry, user_column: bool | None, environment: Environment, options: Options, secrets: Secrets) -> Job:
    changes: list[str] = []
    zone = find_zone(_value(entry, "CRON_TZ") or options.timezone or "")
    if _SIXTH_FIELD.match(entry.rest):
        raise LeftOut("it has more than five time fields; remove the seconds or the year")
    schedule = timing_of(entry.when, zone, int(time.time()) * SECOND, changes)
    if len(entry.rest) > LONGEST_COMMAND or "\0" in entry.rest:
        raise LeftOut(f"expected a command of up to {LONGEST_COMMAND:,} characters, with no NUL; move it to a file")
    user, rest = user_and_command(entry.rest, user_column)
    flags = _FLAGS.match(rest)
    assert flags
    command, typed = command_and_input(rest[flags.end() :])
    if typed and ends_with_credential(command):
        raise LeftOut(
            'cron ends the command at a "%" in what looks like a credential; write "\\%", or a space before it'
        )
    if user:
        changes.append(f"it runs as the account that runs Tickwork, not as {user}")
    shell = "/bin/sh"
    if "SHELL" not in entry.variables and _NEEDS_BASH.search(outside_quotes(command)):
        shell = "/bin/bash"
        changes.append("it uses bash's syntax, so bash runs it; under cron it worked only if /bin/sh was bash")
    changes += _command_changes(command, typed, _value(entry, "SHELL") or shell)
    changes += [
        f"it uses ${name}, which the crontab does not set, so it is empty; set it there and import again"
        for name in unset_variables(command, environment)
    ]
    schedule |= {"timezone": zone.name, "overlap": "skip" if "s" in flags[0] else "allow"}
    if re.fullmatch(r"[1-9][0-9]{0,2}", delay := _value(entry, "RANDOM_DELAY")):
        schedule["jitter"] = f"{delay}m"
        changes.append("RANDOM_DELAY became jitter, which differs from run to run")
    plain = without_credentials(command)
    title = title_of(plain) or options.file_stem
    qualifier = qualifier_of(without_credentials(command.partition(">")[0]), title)
    job = Job(entry.place, title, {}, [schedule], changes, qualifier=qualifier, detail=plain)
    add_script(job, command, typed, defaults_of_cron(command, user, environment, shell), environment, secrets)
    job.workflow |= {"timeout": limits.STEP_TIMEOUT, "retry": {"attempts": 1}}
    return job


def _value(entry: Entry, name: str) -> str:
    return entry.variables[name].value if name in entry.variables else ""


def _command_changes(command: str, typed: str, shell: str) -> list[str]:
    changes = []
    operators = outside_quotes(command)
    if re.search(r"(?<![&<>|])&(?![&>])", operators):
        changes.append('what it starts with "&" is killed when the command ends; remove the "&", or add "wait"')
    if "&>" in operators and not shell.endswith(("bash", "zsh")):
        changes.append('in some shells "&>" starts it in the background, where it is killed; write ">FILE 2>&1"')
    if "\\\\" in command:
        changes.append('"\\\\" reaches the shell as written, as in cronie; Debian\'s cron makes it "\\"')
    if "\N{NO-BREAK SPACE}" in command:
        changes.append("it has a no-break space, which the shell takes for a letter; type a plain one if it was pasted")
    if typed:
        changes.append('as in cron, the command ends at "%" and the rest is its input; for a percent sign write "\\%"')
    return changes


def _note_variables(settings: Iterable[tuple[str, Variable]], found: Found) -> None:
    for name, (value, place) in settings:
        if name == "MAILTO" and value:
            found.change(place, 'MAILTO sends no mail; output is kept with each run, and "notify" tells of failures')
        elif name == "CRON_TZ" and value:
            found.note(place, "CRON_TZ sets the zone of the times below, as in cronie; Debian's cron ignores it")
        elif name == "TZ":
            found.note(place, "as in cron, TZ reaches the commands and does not move their times")
        elif name in ("PATH", "HOME") and re.search(r"[$~]", value):
            found.note(place, f'as in cron, "$" and "~" in {name} are not expanded')
