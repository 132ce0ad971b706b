"""How unusual a lift is among the lifts that a metric has had."""

import numpy as np
from scipy.special import ndtr

from twyman.stats.shrinkage import WIDTHS, Prior


def chance_of_larger(lift: float, se: float, prior: Prior) -> float:
    """That an experiment like the past ones, with this error, shows a larger move either way.

    The prior is from `fit_lift_prior`, and so is on the scale of log(1 + lift).
    """
    if lift <= -1:
        return 0.0
    spreads = np.hypot(WIDTHS * prior.scale, se / (1 + lift))
    return float(np.dot(prior.weights, 2 * ndtr(-abs(np.log1p(lift)) / spreads)))
