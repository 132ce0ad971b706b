"""Whether a metric moves with a long-term one, beyond what the noise that they share can explain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from twyman.analysis.history.past import Effect

FEWEST_PAIRS = 10
LARGEST_Z = 5  # so that one huge experiment does not decide

Reading = Literal["agrees", "opposes", "unclear", "too few"]


@dataclass(frozen=True)
class Agreement:
    experiments: int  # that measured both
    same: int  # treatments that moved both, for better or for worse together
    opposite: int
    reading: Reading


def agreement(own: Mapping[str, Sequence[Effect]], long_term: Mapping[str, Sequence[Effect]]) -> Agreement:
    """Both arguments are by experiment."""
    pairs = [
        [(one, other) for one in effects for other in long_term.get(name, ()) if one.variant == other.variant]
        for name, effects in own.items()
    ]
    pairs = [each for each in pairs if each]
    alike = [one.gain * other.gain > 0 for each in pairs for one, other in each if one.moved and other.moved]
    # An experiment's treatments share a control, so together they are one piece of evidence.
    products = [float(np.mean([_z(one) * _z(other) for one, other in each])) for each in pairs]
    return Agreement(len(pairs), sum(alike), len(alike) - sum(alike), _reading(products))


def _z(effect: Effect) -> float:
    return max(-LARGEST_Z, min(effect.gain / effect.se, LARGEST_Z))


def _reading(products: Sequence[float]) -> Reading:
    """Shared noise adds its correlation to the mean product of two z-scores. That is unknown, but at most 1."""
    count = len(products)
    if count < FEWEST_PAIRS:
        return "too few"
    mean, margin = np.mean(products), stdtrit(count - 1, 0.975) * np.std(products, ddof=1) / np.sqrt(count)
    return "agrees" if mean - margin > 1 else "opposes" if mean + margin < -1 else "unclear"
