"""Listening, and stopping gracefully."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from types import FrameType

import uvicorn

from twyman.errors import InputError
from twyman.server.app import create_app
from twyman.server.protocol import Limited
from twyman.service.installation import Installation

GRACE_SECONDS = 10


def bound(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port} ({cause}). Choose another --host or --port.") from None


def run(installation: Installation, listener: socket.socket, ready: Callable[[], object]) -> None:
    """Returns on SIGTERM or Ctrl-C, once the requests in hand are answered."""

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            self.should_exit = True  # and no more: uvicorn would raise the signal again before the log is closed
            installation.workers.close()

    config = uvicorn.Config(
        create_app(installation),
        lifespan="off",
        http=Limited,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than clients and proxies keep a connection idle
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = Server(config)
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, server.handle_exit)
    gc.freeze()  # a collection then skips all that was imported
    gc.collect()  # or the next full one would wait until a quarter as many objects had grown old
    gc.set_threshold(5000)  # a command's is so high that the garbage of pages would pile up for days
    sys.setswitchinterval(0.001)  # a request waits at most this long for a thread that is busy
    installation.scheduler.start()
    ready()
    server.run([listener])
