"""What the commands that talk to a server share."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

import typer

from twyman.cli.options import Text, option
from twyman.errors import InputError

DEFAULT_URL = "http://127.0.0.1:8080"
_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 120

Url = Annotated[str, typer.Option("--url", envvar="TWYMAN_URL", metavar="URL", help="The server.")]
Secret = Annotated[Text, typer.Option("--key", envvar="TWYMAN_KEY", metavar="KEY", help="An admin key.")]
Reason = Annotated[str, option("TEXT", "Why, for the audit log.")]
Revision = Annotated[int | None, option("N", "Refuse if it has changed since this revision.")]
Json = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]
Experiment = Annotated[str, typer.Argument(metavar="EXPERIMENT", help="The experiment's key.")]


@dataclass(frozen=True)
class Remote:
    url: str
    key: str | None

    def get(self, *path: str, **query: object) -> Any:
        return self._parsed(self.request("GET", path, params=_given(query)))

    def post(self, *path: str, **body: object) -> Any:
        return self._parsed(self.request("POST", path, content=json.dumps(_given(body))))

    def download(self, *path: str, **query: object) -> bytes:
        """It waits for as long as the server works."""
        return self.request("GET", path, params=_given(query), patience=None)

    def request(
        self, method: str, path: tuple[str, ...], patience: float | None = _ANSWER_SECONDS, **parts: Any
    ) -> bytes:
        import httpx

        if not self.key:
            raise InputError(
                "This needs an admin key: set TWYMAN_KEY, or give --key. "
                "`twyman keys create --dir DIR --scope admin` makes one."
            )
        if not re.fullmatch(r"[!-~]+", self.key.strip()):
            raise InputError("The key holds a space or an unusual character. Copy it again, by itself.")
        address = "/".join([self.url.rstrip("/"), "v1", *(quote(part, safe="", errors="replace") for part in path)])
        headers = {"Authorization": f"Bearer {self.key.strip()}"}
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS)
        # A server on this machine may have been started a moment ago, so it gets a few seconds.
        local = {f"all://{host}": httpx.HTTPTransport(retries=4) for host in ("127.0.0.1", "localhost")}
        try:
            with httpx.Client(mounts=local, timeout=timeout) as client:
                response = client.request(method, address, headers=headers, **parts)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, UnicodeError):
            raise InputError(f"'{self._place}' is not a server's address. Write it like {DEFAULT_URL}.") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise InputError(
                f"No server answers at {self._place} ({error}). Start one with `twyman serve`, or give --url."
            ) from None
        except httpx.HTTPError as error:
            raise InputError(
                f"The server at {self._place} gave no answer ({error}). Check with `twyman audit` whether it acted."
            ) from None
        if response.is_success:
            return response.content
        try:
            detail = str(response.json()["detail"])
        except (ValueError, TypeError, KeyError):
            detail = (
                f"{self._place} answered {response.status_code} {response.reason_phrase}. Check --url, and its log."
            )
        raise InputError(detail)

    @property
    def _place(self) -> str:
        return re.sub(r"[^/]*@", "", self.url)  # without a password

    def _parsed(self, body: bytes) -> Any:
        try:
            return json.loads(body)
        except ValueError:
            raise InputError(f"What answers at {self._place} is not Twyman. Check TWYMAN_URL or --url.") from None


def _given(values: dict[str, object]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
