"""The JavaScript SDK as one module, so that a page needs no npm, no CDN and no chain of requests."""

import gzip
import re
from functools import cache
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from twyman.server import caching, cors
from twyman.service.live import etag

_HERE = Path(__file__).parent
_IMPORT = re.compile(r'^(import|export) (\{[^}]*\}) from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?!\{)", re.MULTILINE)
_HEADERS = cors.HEADERS | {"Cache-Control": "max-age=600, stale-while-revalidate=86400", "Vary": "Accept-Encoding"}


def route() -> Route:
    async def script(request: Request) -> Response:
        return caching.answer(request, *_prepared(), headers=_HEADERS, media_type="text/javascript")

    return Route("/static/twyman.js", script)


@cache
def _prepared() -> tuple[bytes, bytes, str]:
    # A wheel has the sources beside this file. A checkout has them where npm finds them.
    folder = _HERE / "js" if (_HERE / "js").is_dir() else _HERE.parents[2] / "sdk" / "js" / "src"
    body = _joined(folder / "index.js", set()).encode()
    return body, gzip.compress(body, mtime=0), etag(body)


def _joined(file: Path, seen: set[Path]) -> str:
    """The module, with each of its imports written out in the first place that needs it."""
    if file in seen:
        return ""
    seen.add(file)

    def inlined(match: re.Match[str]) -> str:
        return _joined(file.with_name(match[3]), seen) + (f"export {match[2]};\n" if match[1] == "export" else "")

    return _IMPORT.sub(inlined, _EXPORT.sub("", file.read_text(encoding="utf-8")))
