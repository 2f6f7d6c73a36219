"""Ends a script at the first failed command that it does not handle.

`bash -e` cannot do this: it misses failures inside `$(...)`, does not name the line, and has no exception for a command
that discards its errors with `2>/dev/null`. An `ERR` trap runs in the same cases, and can do all three.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

# Bash prints a command in one form, with its own redirections last. A `2>/dev/null` inside an argument does not match.
# `$_` is empty after an assignment, whose `$(...)` the trap has already judged in its subshell.
_TRAPS = r"""
tickwork_failed() {
  local -; set +eux
  local IFS=' ' code=$1 line=$2 codes=("${@:3:$#-3}") last_word=${!#} command=$BASH_COMMAND place frame is_failure=
  local discards=' 2>>? /dev/null( [0-9]*[<>]+[&|]? ?[^ )]+)*( \))?$'
  [[ /dev/fd/2 -ef /dev/null && ! /dev/fd/1 -ef /dev/null ]] && return 0
  [[ -z $last_word && $command =~ ^[A-Za-z0-9_]+\+?=.*2\>\ ?/dev/null ]] && return 0
  [[ ${command%%$'\n'*} == *'<<'* ]] && command=${command%%$'\n'*}
  [[ " ${codes[*]} " == *" $code "* ]] || codes=("$code")
  for place in "${!codes[@]}"; do
    ((codes[place] == 0 || codes[place] == 141)) && continue  # SIGPIPE: a reader such as `head` had read enough.
    ((place == ${#codes[@]} - 1)) && [[ $command =~ $discards ]] && continue
    ((${#codes[@]} > 1)) && [[ $tickwork_quiet == *" $line:$place:"[0$((BASH_SUBSHELL > 0))]" "* ]] && continue
    is_failure=yes
  done
  [[ $is_failure ]] || return 0
  for ((frame = 1; frame < ${#BASH_SOURCE[@]}; frame++)); do  # In a sourced file, name the line that led there.
    [[ ${BASH_SOURCE[frame]} == "${BASH_SOURCE[0]}" ]] && break
    line=${BASH_LINENO[frame]}
  done
  printf '%s %s\n' "$code" "$line" >>"$tickwork_report"
  ((BASH_SUBSHELL == 0)) || kill -USR2 $$  # The main shell may never look at a subshell's exit code.
  exit "$code"
}
set -o errtrace
trap 'tickwork_failed "$?" "$LINENO" "${PIPESTATUS[@]}" "$_"' ERR
trap 'IFS=" " read -r tickwork_code _ <"$tickwork_report"; exit "$tickwork_code"' USR2
unset TICKWORK_STRICT
"""
# Comments, escapes and quoted text come first, so that a `|` inside them is passed over.
_TOKEN = re.compile(
    r"""(?<!\S)\#.*|\\[\s\S]|'[^']*'|"(?:[^"\\$]|\\.|\$(?!\())*"|(?P<open>\()|(?P<close>\))|(?P<end>&&|\|\||[;\n])"""
    r"|(?P<quiet>2>\s?/dev/null(?:\s|\\\n)*)?(?P<pipe>\|(?!\|)\s*)"
)


class FailedCommand(NamedTuple):
    code: int
    line: int


def with_traps(script: str, report: Path) -> tuple[str, dict[str, str]]:
    """The text to run, whose lines keep their numbers, and the variable that it needs."""
    quiet = "".join(f" {line}:{place}:{nested:d} " for line, place, nested in _quiet_pipe_members(script))
    traps = f"tickwork_report={shlex.quote(str(report))} tickwork_quiet='{quiet}'{_TRAPS}"
    return f'eval "$TICKWORK_STRICT"; {script}', {"TICKWORK_STRICT": traps}


def failed_command(report: Path) -> FailedCommand | None:
    """The first that the trap reported. Those around it fail in turn, and report too."""
    found = re.match(rb"(\d+) (\d+)\n", report.read_bytes()) if report.exists() else None
    return FailedCommand(int(found[1]), int(found[2])) if found else None


def _quiet_pipe_members(script: str) -> set[tuple[int, int, bool]]:
    """For each `command 2>/dev/null |`: its line, its place in the pipeline, and whether it is in a subshell.

    The trap sees the text of only a pipeline's last command.
    """
    members: set[tuple[int, int, bool]] = set()
    pipelines: list[list[bool]] = [[]]  # The one being read, and those around it.
    line, read = 1, 0
    for token in _TOKEN.finditer(f"{script}\n"):
        line, read = line + script.count("\n", read, token.start()), token.start()
        if token["pipe"]:
            pipelines[-1].append(bool(token["quiet"]))
        elif token["open"]:
            pipelines.append([])
        elif token["close"] or token["end"]:
            ended, is_nested = pipelines.pop(), bool(pipelines)
            # Bash reports a pipeline at its last line.
            members |= {(line, place, is_nested) for place, is_quiet in enumerate(ended) if is_quiet}
            if token["end"] or not pipelines:
                pipelines.append([])
    return members
