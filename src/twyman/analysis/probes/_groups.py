"""Entries for the lists in `__init__`."""

from collections.abc import Callable
from typing import Any

from twyman.analysis.logs import Logs
from twyman.analysis.probes import identities, overlaps, segments
from twyman.analysis.probes.lab import Lab
from twyman.checks.identity import People, SingleIds
from twyman.checks.interaction import Overlaps
from twyman.checks.mixes import Moves
from twyman.checks.pairs import Crossings

PROBES: dict[type, Callable[[Lab, Any], Any]] = {
    Crossings: segments.crossings,
    Moves: segments.moves,
    Overlaps: overlaps.probe,
    People: identities.people,
    SingleIds: identities.single_ids,
}
PREPARATIONS: tuple[Callable[[Logs], None], ...] = (identities.link,)
