"""A real mail server and a real HTTP server on loopback, which keep what they are sent."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self, port):
        self.url = f"mailto://example.org:{port}?smtp=127.0.0.1&from=twyman@example.org"
        self.received = []  # each with its envelope's recipients

    async def handle_DATA(self, server, session, envelope):
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@contextmanager
def mail_server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    controller = Controller(box := Mailbox(port), hostname="127.0.0.1", port=port, ready_timeout=60)
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.answer(body)
        if status == 200:
            self.server.received.append(body)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def web_server():
    """`answer` gives the status for a body, and may take its time."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.received, server.answer = [], lambda body: 200
        server.place = f"127.0.0.1:{server.server_port}"
        server.url = f"json://{server.place}/hook/s3cret?rto=120"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
