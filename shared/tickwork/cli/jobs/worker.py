"""The process in which `tickwork dev` serves one version of the user's code.

Its arguments are the module, the variable, the base URL, and two inherited sockets: the listener, and a line to `dev`.
On that line it writes `{"document": ...}` or `{"error": ...}`.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from types import FrameType

import uvicorn

from tickwork.cli.common.errors import UserError
from tickwork.cli.jobs.loading import definitions_of, load_jobs
from tickwork.cli.jobs.reference import Reference
from tickwork.model.text.jsontext import dumps


def main(module: str, variable: str, base_url: str, *descriptors: str) -> None:
    listener, line = (socket.socket(fileno=int(each)) for each in descriptors)
    for each in (listener, line):
        each.set_inheritable(False)
    threading.Thread(target=_end_with_dev, args=[line], daemon=True).start()
    # Cached bytecode is trusted by size and whole seconds, so it could hide a quick second edit.
    sys.dont_write_bytecode = True
    del sys.argv[1:]  # The user's code may parse them.
    reference = Reference(module, variable)
    try:
        jobs = load_jobs(reference)
        line.sendall(dumps({"document": definitions_of(reference, jobs, base_url)}).encode() + b"\n")
    except UserError as error:
        line.sendall(dumps({"error": str(error)}).encode() + b"\n")
        return
    # With keep-alive, the next call could reach this worker after the code has been reloaded.
    headers = [("Connection", "close")]
    config = uvicorn.Config(
        jobs.asgi, interface="asgi3", lifespan="off", log_level="error", access_log=False, headers=headers
    )
    _Server(config).run([listener])


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would listen for a moment longer, and this code would answer 404 to a call to a new job.

        A signal's handler runs even while a job blocks the loop, which then closes the listener as soon as it wakes.
        """
        for server in self.servers if self.started else ():
            server.get_loop().call_soon_threadsafe(server.close)
        super().handle_exit(sig, frame)


def _end_with_dev(line: socket.socket) -> None:
    """The socket closes when `dev` ends, even by SIGKILL. Killing the group also ends what the jobs started."""
    with suppress(OSError):
        line.recv(1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
