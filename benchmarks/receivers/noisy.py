"""The targets of the noisy-neighbour loads, on four ports that count as four hosts. It notes when each call comes."""

import asyncio
import contextlib
import gzip
import json
import sys
import time

import uvloop

HOSTS = 4
ROWS = json.dumps([{"id": n, "price": n + 0.25, "tags": ["a", "b"]} for n in range(35_000)])
BODIES = {
    "json": f'{{"keep": 1, "rows": {ROWS}}}'.encode(),
    "large": bytes(3_000_000),
    "bomb": gzip.compress(bytes(50_000_000)),
}
arrivals = []
one_large_write = asyncio.Lock()


async def serve(reader, writer):
    with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
        while True:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            name, headers = first.split()[1].split("/")[1], dict(line.lower().split(": ", 1) for line in lines)
            await reader.readexactly(int(headers.get("content-length", 0)))
            if name != "arrivals":
                arrivals.append((name, headers["idempotency-key"], headers.get("tickwork-scheduled-at"), time.time()))
            if name == "hang":
                await reader.read()
                return
            body = json.dumps(arrivals).encode() if name == "arrivals" else BODIES.get(name, b"{}")
            encoding = b"Content-Encoding: gzip\r\n" if name == "bomb" else b""
            if name in BODIES:
                async with one_large_write:  # Hundreds in a row would make this process late in noting a call.
                    await asyncio.sleep(0)
            writer.writelines([b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n" % (encoding, len(body)), body])
            await writer.drain()


async def main():
    servers = [await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4096) for _ in range(HOSTS)]
    print(*(f"http://127.0.0.1:{each.sockets[0].getsockname()[1]}" for each in servers), flush=True)
    await asyncio.to_thread(sys.stdin.read)  # Until the benchmark ends.


if __name__ == "__main__":
    uvloop.run(main())
