"""Sends numbered batches until each is acknowledged, and prints its number then: `python sender.py URL [PAUSE]`."""

import itertools
import sys
import threading
import time

import httpx

SIZE = 100


def batch(number):
    common = {"type": "track", "event": "e", "properties": {f"p{number // 50 % 8}": number}}
    return [common | {"id": f"{number}-{n}", "unit": f"u{n}", "value": number * SIZE + n} for n in range(SIZE)]


def send(url, numbers, pause):
    client = httpx.Client(trust_env=False)
    for number in numbers:
        while True:
            try:
                client.post(f"{url}/v1/events", json={"key": "secret", "events": batch(number)}).raise_for_status()
                break
            except httpx.HTTPError:
                time.sleep(0.05)
        sys.stdout.write(f"{number}\n")
        sys.stdout.flush()
        time.sleep(pause)


if __name__ == "__main__":
    numbers, pause = itertools.count(), float(sys.argv[2]) if sys.argv[2:] else 0
    for _ in range(4):
        threading.Thread(target=send, args=[sys.argv[1], numbers, pause]).start()
