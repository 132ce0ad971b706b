"""Asking one of the team's own services whether an experiment may start."""

import asyncio
import hmac
import json
from collections.abc import Mapping
from datetime import datetime

import httpx

from twyman.lifecycle.gates import Gate
from twyman.service import operator
from twyman.wording import duration

MOST_REPLY_BYTES = 64 * 1024
MOST_MESSAGE = 500


def unknown(name: str) -> Gate:
    return Gate(
        name, "failed", "This server has no such webhook. Its operator adds one under `gates` in operator.yaml."
    )


def ask(name: str, hook: operator.Gate, question: Mapping[str, object], now: datetime) -> Gate:
    """Only a clear yes passes. No message holds the URL, which may be a secret."""
    body, stamp = json.dumps({"gate": name, **question}).encode(), f"{now.timestamp():.0f}"
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", "Twyman-Timestamp": stamp}
    if hook.secret:
        signed = hmac.new(hook.secret.encode(), f"{stamp}.".encode() + body, "sha256")
        headers["Twyman-Signature"] = f"sha256={signed.hexdigest()}"
    try:
        # One deadline for the whole exchange, which a reply that trickles in cannot stretch.
        status, reply = asyncio.run(asyncio.wait_for(_post(hook.url, body, headers), hook.timeout.total_seconds()))
    except TimeoutError:
        return Gate(name, "failed", f"The webhook gave no answer within {duration(hook.timeout)}.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return Gate(name, "failed", f"The webhook could not be reached ({type(error).__name__}).")
    if len(reply) > MOST_REPLY_BYTES:
        return Gate(name, "failed", f"The webhook's reply is over {MOST_REPLY_BYTES // 1024} KiB.")
    return _read(name, status, reply)


async def _post(url: str, body: bytes, headers: Mapping[str, str]) -> tuple[int, bytes]:
    reply = b""
    async with (
        httpx.AsyncClient(follow_redirects=False, timeout=None) as client,
        client.stream("POST", url, content=body, headers=headers) as response,
    ):
        async for chunk in response.aiter_raw():
            if len(reply := reply + chunk) > MOST_REPLY_BYTES:
                break
    return response.status_code, reply


def _read(name: str, status: int, reply: bytes) -> Gate:
    try:
        answer = json.loads(reply)
    except (ValueError, RecursionError):
        answer = None
    answer = answer if isinstance(answer, dict) else {}
    said = "".join(filter(str.isprintable, " ".join(str(answer.get("message") or "").split())))[:MOST_MESSAGE]
    if not 200 <= status < 300:
        return Gate(name, "failed", f"The webhook answered with the status {status}. {said}".strip())
    if not isinstance(passed := answer.get("passed"), bool):
        return Gate(name, "failed", 'The webhook must answer {"passed": true} or {"passed": false}, and did not.')
    return Gate(name, "passed" if passed else "failed", said or f"The webhook said {'yes' if passed else 'no'}.")
