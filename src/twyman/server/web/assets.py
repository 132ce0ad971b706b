"""Style sheets and scripts. An address holds its file's hash, so a browser keeps the file for good."""

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response

from twyman.render.html import asset, styles

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_APP_STYLES = ("shell.css", "components.css")


@dataclass(frozen=True)
class Asset:
    body: bytes
    version: str


@cache
def everything() -> dict[str, Asset]:
    texts = {each.name: each.read_text("utf-8") for each in files("twyman.server.web").joinpath("static").iterdir()}
    texts["app.css"] = _tokens() + "".join(map(texts.pop, _APP_STYLES))
    texts["report.css"] = styles()
    texts["report-aa.css"], texts["report.js"] = asset("aa.css"), asset("scorecard.js")
    return {name: Asset(text.encode(), sha256(text.encode()).hexdigest()[:12]) for name, text in texts.items()}


def url(name: str) -> str:
    return f"/assets/{name}?v={everything()[name].version}"


async def serve(request: Request) -> Response:
    name = request.path_params["name"]
    if not (found := everything().get(name)):
        return Response(status_code=404)
    kept = "public, max-age=31536000, immutable" if request.query_params.get("v") == found.version else "no-cache"
    headers = {"Cache-Control": kept, "X-Content-Type-Options": "nosniff"}
    return Response(found.body, headers=headers, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


def _tokens() -> str:
    """The report's colours, which open its style sheet, for the whole page."""
    sheet = str(asset("scorecard.css"))
    return f":root {sheet[sheet.index('{') : sheet.index('container:')]}}}\n"
