"""Servers on the loopback interface that keep what they are sent."""

import json
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler


@contextmanager
def _serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1], server.received
        finally:
            server.shutdown()


class _Web(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.headers["Authorization"], body))
        self.send_response(int(self.path.split("/")[1]))
        self.send_header("Location", "/200")
        self.end_headers()

    def log_message(self, *arguments):
        pass


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.received.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def web_server(monkeypatch):
    """It answers with the status that the path starts with."""
    monkeypatch.setenv("no_proxy", "*")
    with _serving(_Web) as (port, received):
        yield f"http://127.0.0.1:{port}", received


def mail_server():
    return _serving(_Mail)
