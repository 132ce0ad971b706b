"""What a server adds to an experiment's definition in order to serve it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Ranges = tuple[tuple[int, int], ...]  # of buckets: the first, and the first past the end


@dataclass(frozen=True)
class Served:
    state: Literal["draft", "running", "stopped", "shipped"]
    version: int = 1  # of the run: a restart counts it up and draws a new salt
    salt: str = ""  # of the variant. The salt of enrolment is derived from it
    share: float = 1.0  # of the definition's `traffic` that is enrolled
    weights: Mapping[str, float] | None = None  # where they are not the definition's
    layer_ranges: Ranges = ()  # what it holds of its layer, if it has one
    requests: float = 1.0  # of an enrolled unit's requests that get its variant
    audience: Mapping[str, object] = field(default_factory=dict)  # more rules, written as `targeting` is
    aborted: tuple[str, ...] = ()  # treatments whose units get the control and are not enrolled
    winner: str | None = None  # once shipped
    paused: bool = False  # it is served as if stopped, and keeps its salt and its room
