"""Runs shell text and leaves no process behind. It blocks, so it belongs on a thread."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tickwork.model.limits import KIB
from tickwork.steps.script.ends import HeadAndTail

# How soon a cancel is seen, or an exit while a background child holds the pipes.
_POLL_SECONDS = 0.05
# The most that a pipe can hold, so one read empties it.
_PIPE_BYTES = 1024 * KIB
# Cleans up if the runner dies, which closes the watchdog's stdin. Otherwise the runner kills the watchdog first. It
# repeats the work of `_end_session` three times, since a process may change group while the list is being read.
_WATCHDOG = """
if read -r leader; then
  read -r
  kill -KILL -- "-$leader"
  for _ in 1 2 3; do
    for file in /proc/[0-9]*/stat; do
      stat=
      read -r -d '' stat <"$file"
      fields=(${stat##*) })  # After the command's name: state, parent, group, session.
      [[ ${fields[3]} == "$leader" ]] && kill -KILL -- "-${fields[2]}"
    done
  done
fi
rm -rf -- "$1"
"""


@dataclass
class Capture:
    """The ends of both streams, and the first `limit` bytes of standard output for a step that yields."""

    limit: int
    """0 for a step that yields nothing."""
    output: bytearray = field(default_factory=bytearray)
    stdout: HeadAndTail = field(default_factory=HeadAndTail)
    stderr: HeadAndTail = field(default_factory=HeadAndTail)

    @property
    def overflowed(self) -> bool:
        return 0 < self.limit <= len(self.output)

    def add_stdout(self, chunk: bytes) -> None:
        self.output += chunk[: self.limit - len(self.output)]
        self.stdout.add(chunk)


@contextmanager
def started(script: str, cwd: Path, env: Mapping[str, str], *, scratch: Path) -> Iterator[subprocess.Popen[bytes]]:
    """If this process is killed meanwhile, a watchdog ends the script's session and removes `scratch`."""
    # Separate sessions isolate both processes from the terminal, and from signals sent to the runner's group.
    with subprocess.Popen(
        ["bash", "-c", _WATCHDOG, "tickwork-watchdog", scratch],
        env={"PATH": env["PATH"]},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    ) as watchdog:
        try:
            with subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", "--", script],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                try:
                    assert watchdog.stdin
                    watchdog.stdin.write(b"%d\n" % process.pid)
                    yield process
                finally:
                    _end_session(process.pid)
        finally:
            watchdog.kill()


def follow(process: subprocess.Popen[bytes], capture: Capture, seconds: float, stop: threading.Event) -> int | None:
    """Capture output until the process exits, and return its exit code. None after a timeout, overflow or `stop`."""
    assert process.stdout and process.stderr
    deadline = time.monotonic() + seconds
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, capture.add_stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, capture.stderr.add)
        while process.poll() is None and not capture.overflowed and not stop.is_set():
            if (timeout := min(deadline - time.monotonic(), _POLL_SECONDS)) <= 0:
                break
            if pipes.get_map():
                _read(pipes, timeout)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(timeout)
        # Do not read to EOF, since a background child may hold the pipes open for ever.
        _read(pipes, 0)
    return process.returncode


def _read(pipes: selectors.BaseSelector, timeout: float) -> None:
    for pipe, _ in pipes.select(timeout):
        if chunk := os.read(pipe.fd, _PIPE_BYTES):
            pipe.data(chunk)
        else:
            pipes.unregister(pipe.fileobj)


def _end_session(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # `timeout` and `set -m` move commands to other groups of the session, which only /proc lists.
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(pid := int(entry.name)) == leader:
                os.killpg(os.getpgid(pid), signal.SIGKILL)
