"""Runs Twyman and the shop on loopback, sends shoppers, and prints the report. It leaves nothing behind."""

import argparse
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn
from shoppers import go_shopping

HERE = Path(__file__).parent
TWYMAN = [sys.executable, "-m", "twyman"]


def step(*arguments):
    print("\n$ twyman", *arguments, flush=True)
    if code := subprocess.run([*TWYMAN, *arguments], cwd=HERE).returncode:
        sys.exit(code)


@contextmanager
def twyman_server(folder):
    command = [*TWYMAN, "serve", "--dir", folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (address := re.search(r"http://\S+", said)):
                said += server.stderr.readline() or sys.exit(f"Twyman did not start.\n{said}")
            Thread(target=server.stderr.read).start()  # a full pipe would block it
            yield address[0]
        finally:
            server.terminate()
            server.wait()


@contextmanager
def shop_server():
    import shop  # it reads its keys from the environment

    server = uvicorn.Server(uvicorn.Config(shop.app, log_level="warning"))
    with shop.twyman, socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        shop.twyman.wait_until_ready(30)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shoppers", type=int, default=2000, help="how many to simulate (default: 2000)")
    parser.add_argument("--wait", action="store_true", help="keep the shop open until you press Enter")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    for name in [name for name in os.environ if name.startswith("TWYMAN_")]:
        del os.environ[name]  # nothing here may reach a server or a database of yours
    os.environ["no_proxy"] = "127.0.0.1"

    with TemporaryDirectory() as folder, twyman_server(folder) as url:
        os.environ["TWYMAN_URL"] = url
        for scope, name in {"admin": "TWYMAN_KEY", "sdk": "TWYMAN_SDK_KEY", "browser": "TWYMAN_BROWSER_KEY"}.items():
            command = [*TWYMAN, "keys", "create", "--dir", folder, "--scope", scope]
            os.environ[name] = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        step("apply", "twyman.yaml")
        step("start", "free-shipping")
        with shop_server() as shop_url:
            print(f"\nThe shop is open at {shop_url} and {options.shoppers:,} shoppers are on their way.", flush=True)
            go_shopping(shop_url, url, os.environ["TWYMAN_BROWSER_KEY"], options.shoppers)
            if options.wait:
                input("They have gone. Visit the shop yourself, and press Enter for the report.\n")
        step("report", "free-shipping")


if __name__ == "__main__":
    main()
