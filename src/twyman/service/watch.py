"""Cheap guardrails, within seconds of their events."""

from collections.abc import Callable, Mapping
from pathlib import Path

from twyman.lifecycle.vitals import Vitals
from twyman.service.platform import Platform
from twyman.store.events import EventLog


class Watch:
    def __init__(self, platform: Platform, log: EventLog, scratch: Path) -> None:
        self.listeners: list[Callable[[], None]] = []  # told, on the watch's thread, when there is a new alarm

    def start(self) -> None:
        """Keeps the vitals up to date in the background."""

    def catch_up(self) -> None:
        """Returns once the vitals cover every event so far. A simulated clock calls this in place of `start`."""

    def vitals(self, environment: str) -> Mapping[str, Vitals]:
        """By running experiment. It never waits."""
        return {}

    def close(self) -> None:
        pass
