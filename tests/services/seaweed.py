"""A private SeaweedFS server, as a real S3-compatible store."""

import itertools
import json
import os
import random
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import s3fs
from botocore.exceptions import BotoCoreError

KEY, SECRET = "twyman-test-key", "s3-secret-0815"


def _free_ports():
    """Below those that the system hands out, one of which any connection could take while the server starts."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 1000):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port


class Seaweed:
    """It listens only on loopback, and reports to nobody."""

    def __init__(self, weed, folder):
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = dict(zip(names, _free_ports(), strict=False))
        user = {"name": "twyman", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        options = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1"}
        options |= {"master.telemetry": "false", "master.volumeSizeLimitMB": 1024, "master.peers": "none"}
        options |= {"volume.max": 200, "volume.minFreeSpace": 0}
        options |= {"s3": "true", "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
        options |= {"filer.localSocket": folder / "filer.sock", "s3.localSocket": folder / "s3.sock"}
        self._command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        self._folder, self._ports, self._numbers = folder, ports, itertools.count()
        # All that a client needs, so that it looks nowhere else.
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        """Its `variables` must be set."""
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)
        self.files = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        deadline = time.monotonic() + 90
        while True:
            try:
                socket.create_connection(("127.0.0.1", self._ports["s3.port"])).close()
                self.files.makedirs("twyman", exist_ok=True)
                for _ in range(2):  # it takes one write at once, and the next only when it has warmed up
                    self.files.pipe_file("twyman/ready", b"yes")
                return
            except (OSError, BotoCoreError):
                assert self.process.poll() is None and time.monotonic() < deadline, (self._folder / "log").read_text()
                time.sleep(0.1)

    def stop(self):
        self.process.kill()
        self.process.wait()
        for port in self._ports.values():  # it makes these whatever it is told
            for path in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                path.unlink()

    def location(self):
        """A new, empty one."""
        return f"s3://twyman/log{next(self._numbers)}"

    @contextmanager
    def named(self):
        """Meanwhile the AWS_* variables of this process, and so of its children, name this server."""
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                patch.delenv(name)
            for name, value in self.variables.items():
                patch.setenv(name, value)
            s3fs.S3FileSystem.clear_instance_cache()  # of clients that know another server
            try:
                yield self
            finally:
                s3fs.S3FileSystem.clear_instance_cache()


@contextmanager
def started():
    """It takes 15 seconds, so tests should share one."""
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS is not installed: there is no weed")
    with TemporaryDirectory(prefix="twyman-s3-") as folder:
        server = Seaweed(weed, Path(folder))
        try:
            with server.named():
                server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def running():
    with started() as server, server.named():
        yield server
