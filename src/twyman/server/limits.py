"""Reads a request's body within limits of size, decompressed size, nesting and time."""

import asyncio
import zlib

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

MOST_DEPTH = 64
MOST_SECONDS = 60

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


async def read_body(request: Request, most_bytes: int) -> bytes:
    """The body, decompressed. Raises HTTPException with 400, 408, 413 or 415."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip"):
        raise HTTPException(415, "The body's Content-Encoding is not known. Send it plain, or with gzip.")
    body = await _received(request, most_bytes)
    if encoding == "gzip":
        body = _gunzipped(body, most_bytes)
    if _depth(body) > MOST_DEPTH:
        raise HTTPException(400, f"The body is nested more than {MOST_DEPTH} levels deep. Flatten it.")
    return body


async def _received(request: Request, most_bytes: int) -> bytes:
    chunks, size = [], 0
    try:
        async with asyncio.timeout(MOST_SECONDS):
            async for chunk in request.stream():
                if (size := size + len(chunk)) > most_bytes:
                    raise _too_large(most_bytes)
                chunks.append(chunk)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {MOST_SECONDS} seconds. Send it again.") from None
    return b"".join(chunks)


def _gunzipped(body: bytes, most_bytes: int) -> bytes:
    stream = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    damaged = HTTPException(400, "The body is not one whole gzip stream, though its Content-Encoding says so.")
    try:
        plain = stream.decompress(body, most_bytes + 1)
    except zlib.error:
        raise damaged from None
    if len(plain) > most_bytes:
        raise _too_large(most_bytes)
    if not stream.eof or stream.unused_data:
        raise damaged
    return plain


def _too_large(most_bytes: int) -> HTTPException:
    return HTTPException(413, f"The body is over {most_bytes:,} bytes, counted after decompression. Send less at once.")


def _depth(body: bytes) -> int:
    """Of JSON's brackets outside strings, found without parsing."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(None, _NO_STRUCTURE).replace(b'""', b"")
    steps = b"".join(marks.split(b'"')[::2]).translate(_STEPS)
    return int(np.frombuffer(steps, np.int8).cumsum(dtype=np.int32).max(initial=0))
