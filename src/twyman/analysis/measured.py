"""Metrics compared between the arms: what every kind of input comes down to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from twyman.checks.effects import UnitMoments
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays


@dataclass(frozen=True)
class Measured:
    """Counts run over [metric, phase, arm, slice]."""

    names: Sequence[str]
    comparison: Comparison
    pending: Array
    capped: Array
    caps: Sequence[float | None]  # None where there is none, or more than one
    moments: Mapping[str, UnitMoments] = field(default_factory=dict)


def gather(measured: Iterable[Measured], names: Sequence[str], *, totals_only: bool = False) -> Measured:
    """These metrics, in this order."""
    parts = list(measured)
    places = {name: place for place, name in enumerate(name for part in parts for name in part.names)}
    order = [places[name] for name in names]

    def joined(*arrays: Array) -> Array:
        whole: Array = np.concatenate(arrays)[order]
        return whole[..., :1] if totals_only else whole

    arrays = map_arrays(joined, *((part.comparison, part.pending, part.capped) for part in parts))
    caps = [cap for part in parts for cap in part.caps]
    moments = {name: each for part in parts for name, each in part.moments.items()}
    return Measured(names, *arrays, [caps[place] for place in order], moments)
