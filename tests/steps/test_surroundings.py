"""What the variables of a real process change about its calls."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.processes import Processes, eventually, settings
from tests.support.proxy import self_signed


class Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def private_target(tmp_path):
    """An HTTPS address, and the file of the certificate that nobody trusts unless told to."""
    context, certificate = self_signed(tmp_path)
    (tmp_path / "ca.pem").write_text(certificate)
    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/", str(tmp_path / "ca.pem")
        server.shutdown()


@pytest.mark.parametrize("trusted", [True, False])
def test_a_call_trusts_ssl_cert_file_and_goes_round_a_proxy(tmp_path, private_target, trusted):
    url, certificate = private_target
    with Processes(tmp_path) as processes:
        dead_proxy = f"http://127.0.0.1:{processes.reserve_port()}"
        env = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "HTTP_PROXY"), dead_proxy)
        env |= {"SSL_CERT_FILE": certificate} if trusted else {}
        server = processes.serve(settings(f"sqlite:{tmp_path}/db") | env).wait_until_up()
        server.call("PUT", "/v1/workflows/job", {"url": url, "method": "GET", "retry": {"attempts": 1}})
        server.call("POST", "/v1/executions", {"workflow": "job"})
        [ending] = eventually(lambda: server.logs("ending"), "the run to end")
    assert ending["status"] == "COMPLETED" if trusted else "TLS certificate refused" in ending["error"]
