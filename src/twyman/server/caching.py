"""Answers that a client may hold already, or may take compressed."""

from collections.abc import Mapping

from starlette.requests import Request
from starlette.responses import Response

from twyman.server.access import Headers


def is_held(headers: Headers, etag: str) -> bool:
    """A proxy may have marked the tag as weak, or added to it."""
    return etag.strip('"').encode() in headers.get(b"if-none-match", b"")


def answer(
    request: Request, body: bytes, gzipped: bytes, etag: str, *, headers: Mapping[str, str], media_type: str
) -> Response:
    tagged = {**headers, "ETag": etag}
    if is_held(dict(request.scope["headers"]), etag):
        return Response(status_code=304, headers=tagged)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(gzipped, 200, tagged | {"Content-Encoding": "gzip"}, media_type)
    return Response(body, 200, tagged, media_type)
