"""The SDK raises nothing, so its problems go to the logger `twyman_sdk`."""

import logging
import math
import time

logger = logging.getLogger("twyman_sdk")

_QUIET_SECONDS = 60


class Complaints:
    """Logs each kind of problem at most once a minute, and keeps the latest."""

    def __init__(self) -> None:
        self.latest: str | None = None
        self._logged: dict[str, float] = {}

    def __call__(self, template: str, *particulars: object) -> None:
        try:
            self.latest = template % particulars
        except Exception:  # the application's objects may fail even to print
            self.latest = template
        now = time.monotonic()
        if now - self._logged.get(template, -math.inf) >= _QUIET_SECONDS:
            self._logged[template] = now
            logger.warning("Twyman: %s", self.latest)
