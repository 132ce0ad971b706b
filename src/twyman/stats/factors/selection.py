"""How much of each term to believe, so that the cell which comes out best is not credited with its luck."""

import numpy as np
from scipy.special import softmax

from twyman.stats.moments import Array

_VARIANCES = np.array([0, 1, 2, 4, 8, 32, 128, 1024]) ** 2.0  # of true effects, in squared errors
_NONE_AT_FIRST = {False: 0.6, True: 0.9}  # the share of main effects, and of interactions, that are nil
_WORTH = 4  # those shares count for this many terms
_ROUNDS = 30


def credence(chi_squares: Array, contrasts: Array, is_interaction: Array) -> Array:
    """The share of each term's estimate to keep: its posterior mean, under a mixture fitted to the terms like it."""
    kept, found = _VARIANCES / (1 + _VARIANCES), np.zeros(len(contrasts))
    evidence = (chi_squares[:, None] * kept - contrasts[:, None] * np.log1p(_VARIANCES)) / 2
    slab = 0.5 ** np.arange(len(kept) - 1)
    for kind, nil in _NONE_AT_FIRST.items():
        own = evidence[is_interaction == kind]
        weights = usual = np.array([nil, *(1 - nil) * slab / slab.sum()])
        for _ in range(_ROUNDS if len(own) else 0):
            memberships = softmax(own + np.log(weights), axis=1)
            weights = (memberships.sum(0) + _WORTH * usual) / (len(own) + _WORTH)
            found[is_interaction == kind] = memberships @ kept
    return found
