"""The target of every contender. It notes when each POST /<name> comes, and costs as little CPU as it can."""

import asyncio
import json
import re
import sys
import time

import uvloop

arrivals: list[tuple[str, float]] = []
_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self._transport, self._buffer = transport, b""

    def data_received(self, data):
        self._buffer += data
        head, ended, body = self._buffer.partition(b"\r\n\r\n")
        if not ended or len(body) < int((_LENGTH.search(head) or (0, 0))[1]):
            return
        self._buffer = b""
        if head.startswith(b"POST /job"):
            self.job(body)
        elif head.startswith(b"GET /count"):
            self.reply(str(len(arrivals)).encode())
        elif head.startswith(b"GET /take"):
            self.reply(json.dumps(arrivals).encode())
            arrivals.clear()
        else:
            self.reply()

    def job(self, body):
        arrivals.append((body.decode(), time.time()))
        self.reply()

    def reply(self, body=b"{}", status=200):
        self._transport.write(b"HTTP/1.1 %d OK\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


async def main(connection=Connection):
    server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", 0, backlog=4096)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # Until the benchmark ends.


if __name__ == "__main__":
    uvloop.run(main())
