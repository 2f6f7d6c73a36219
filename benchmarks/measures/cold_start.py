"""From starting a function's process to its first answer."""

import os
import socket
import sys
import time
from http.client import HTTPConnection
from subprocess import DEVNULL, Popen

from benchmarks.burst import ROOT

FUNCTIONS = ROOT / "functions" / "main.py"
EMPTY = ROOT / "benchmarks" / "sources" / "empty_function.py"


def cold_start(source, store):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "functions_framework", "--source", source, "--target", "tick"]
    settings = {"TICKWORK_STORE": store, "TICKWORK_AUTH": "none"}
    began = time.monotonic()
    with Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)], env=os.environ | settings, stdout=DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                connection = HTTPConnection("127.0.0.1", port, timeout=30)
                try:
                    connection.request("POST", "/")
                    assert connection.getresponse().status == 200
                    return time.monotonic() - began
                except ConnectionError:
                    time.sleep(0.005)
                finally:
                    connection.close()
            raise RuntimeError(f"{source} did not start")
        finally:
            process.terminate()
