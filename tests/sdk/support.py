"""Configurations made from specs, and a stand-in for the server."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.served import Served
from twyman.spec.load import from_mapping
from twyman_sdk.events import exposure

AB = {"variants": {"a": 50, "b": 50}, "control": "a"}
RUNNING = Served("running")
KEY = "secret-key"


def configured(served=RUNNING, /, **keys):
    """One experiment, `exp`."""
    return config_of({"experiments": {"exp": AB | keys}}, {"exp": served})


def config_of(spec, served=None, public=False):
    project = from_mapping(spec).project
    served = dict.fromkeys(project.experiments, RUNNING) if served is None else served
    return json.loads(json.dumps(configuration(project, served, public=public, environment="test")))


def with_exposures(rules, key, unit, attributes=None, sticky=None):
    events = []

    def expose(assignment, randomised, given, segments):
        events.append(exposure(assignment, randomised, segments.of(given), "id", 0))

    return rules.evaluate(key, unit, attributes, sticky, expose), events


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Collector(ThreadingHTTPServer):
    """`script` holds the next replies to uploads, as (status, headers); `poll_reply` replaces the configuration."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config, self.poll_reply, self.script = configured(), None, []
        self.polls, self.uploads, self.stored = [], [], {}
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def events(self, kind):
        return [event for event in list(self.stored.values()) if event["type"] == kind]

    def stop(self):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.answering.wait()
        body = json.dumps(self.server.config).encode()
        etag = f'"{hash(body)}"'
        if self.headers["Authorization"] != f"Bearer {KEY}":
            reply = (401, {})
        else:
            reply = (304, {}) if self.headers["If-None-Match"] == etag else (200, {"ETag": etag}, body)
        reply = self.server.poll_reply or reply
        self.server.polls.append(reply[0])
        self._reply(*reply)

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            text = gzip.decompress(text)
        self.server.answering.wait()
        body = json.loads(text)
        self.server.uploads.append(body)
        status, headers = self.server.script.pop(0) if self.server.script else (200, {})
        if len(text) > 2**20 or len(body["events"]) > 2500:
            status = 413
        if status == 200:
            self.server.stored.update({event["id"]: event for event in body["events"]})
        self._reply(status, headers, b"{}")

    def _reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
