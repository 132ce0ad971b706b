"""The recent experiments that the digest and the health checks read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from twyman.errors import InputError
from twyman.service.platform import Platform

SPAN = timedelta(days=7)

logger = logging.getLogger(__name__)


def experiments(platform: Platform, environment: str) -> list[str]:
    """Those that have started, unless they ended a while ago."""
    workspace, since = platform.workspace(environment), platform.clock() - SPAN
    return [
        key
        for key, run in workspace.runs.items()
        if ("experiments", key) in workspace.bodies and (run.ended_at is None or run.ended_at > since)
    ]


@contextmanager
def isolated(what: str) -> Iterator[None]:
    """One failure must not stall the rest."""
    try:
        yield
    except InputError as error:
        logger.warning("%s failed: %s", what, error)
    except Exception:
        logger.exception("%s failed.", what)
