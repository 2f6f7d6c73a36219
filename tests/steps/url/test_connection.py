import socket
import sys

import pytest

from tests.steps.attempts import wire
from tickwork.steps.url.connection import open_session

CLOUD_RUN_IDLE_SECONDS = 600


@pytest.mark.skipif(sys.platform != "linux", reason="the options have other names elsewhere")
async def test_a_connection_that_waits_is_probed_before_cloud_run_would_drop_it():
    async with (
        wire(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n", stall=True) as server,
        open_session(allow_private=True) as session,
        session.get(server.url) as response,
    ):
        option = response.connection.transport.get_extra_info("socket").getsockopt
        assert option(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert option(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < CLOUD_RUN_IDLE_SECONDS / 2
