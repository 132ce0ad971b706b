"""Entries for the lists in `__init__`."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes.lab import Lab

PROBES: dict[type, Callable[[Lab, Any], Any]] = {}
PREPARATIONS: tuple[Callable[[Logs], None], ...] = ()
