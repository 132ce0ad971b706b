"""The app's cookies. No script reads one, and no other site's form sends one."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

YEAR = timedelta(days=365)


class Cookies:
    def __init__(self, request: Request, public_url: str | None) -> None:
        # A proxy's word is taken, since it can only make the cookies stricter.
        signs = (request.scope["scheme"], request.headers.get("x-forwarded-proto", ""), public_url or "")
        self.is_secure = any(each.startswith("https") for each in signs)
        self._prefix = "__Host-twyman_" if self.is_secure else "twyman_"  # no neighbouring host can set the first
        self._received = request.cookies
        self._changed: dict[str, tuple[str, int]] = {}

    def __getitem__(self, name: str) -> str:
        return self._received.get(self._prefix + name, "")

    def set(self, name: str, value: str, lifetime: timedelta) -> None:
        self._changed[name] = value, int(lifetime.total_seconds())

    def clear(self, name: str) -> None:
        self._changed[name] = "", 0

    def write(self, response: Response) -> None:
        for name, (value, age) in self._changed.items():
            response.set_cookie(self._prefix + name, value, age, secure=self.is_secure, httponly=True, samesite="lax")
