"""Combining independent runs of one experiment."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, xlogy

from twyman.stats.moments import Array


def fisher_p(one_sided_ps: Sequence[float] | Array) -> float:
    """One-sided too, so judge it at alpha/2. Every p-value must look in the same direction, fixed beforehand."""
    statistic = xlogy(-2, one_sided_ps).sum()  # unlike log, silent on a p-value that has underflowed to zero
    return float(chdtrc(2 * len(one_sided_ps), statistic))


def pooled(estimates: Sequence[float] | Array, ses: Sequence[float] | Array) -> tuple[float, float]:
    """The inverse-variance mean and its standard error. NaN unless there are runs and every error is positive."""
    errors = np.asarray(ses, dtype=float)
    if not (errors.size and np.all((errors > 0) & np.isfinite(errors))):
        return np.nan, np.nan
    precisions = errors**-2
    return float(np.average(estimates, weights=precisions)), float(precisions.sum() ** -0.5)
