"""Whether any of several arms differ: Welch's F for any metric, and chi-square for rates."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from twyman.stats.contrast import Contrast
from twyman.stats.moments import Array, divide

FEWEST_EXPECTED = 5

Found = tuple[float, tuple[float, ...], float]  # the statistic, its degrees of freedom, and the p-value


def welch_f(means: Contrast, units: tuple[Array, Array], weights: Array, controls: Array) -> Found | None:
    """From each treatment's contrast with the control (Welch 1951). None where an arm has no spread.

    `weights` runs over [phase, treatment], and `controls` holds each phase's number of control units.
    """
    arms = len(means.se) + 1
    variances = np.append(means.control_variance.mean(), means.treatment_variance)
    if not ((means.se > 0).all() and (arms == 2 or (variances > 0).all())):
        return None
    # The contrasts share the control's error, as far as they rest on the same phases.
    overlap = weights.T @ divide(weights, controls[:, None])
    loading = np.sqrt(divide(means.control_variance, np.diag(overlap)))
    covariance = overlap * np.outer(loading, loading)
    np.fill_diagonal(covariance, means.se**2)
    f = float(means.difference @ np.linalg.solve(covariance, means.difference)) / (arms - 1)
    freedom = float(means.freedom[0])
    if arms > 2:
        shares, counts = 1 / variances / (1 / variances).sum(), np.append(units[0].mean(), units[1])
        unsteadiness = float(((1 - shares) ** 2 / (counts - 1)).sum()) / (arms**2 - 1)
        f, freedom = f / (1 + 2 * (arms - 2) * unsteadiness), 1 / (3 * unsteadiness)
    return f, (arms - 1, freedom), float(fdtrc(arms - 1, freedom, f))


def chi_square(hits: Array, units: Array) -> Found | None:
    """Pearson's test over [phase, arm], with each phase held to its own rate. None where too few are expected."""
    in_phase = units.sum(1, keepdims=True)
    rate, shares = divide(hits.sum(1, keepdims=True), in_phase), divide(units, in_phase)
    compared = ((shares > 0) & (shares < 1)).any(0)
    expected = units * rate
    if compared.sum() < 2 or np.minimum(expected.sum(0), (units - expected).sum(0))[compared].min() < FEWEST_EXPECTED:
        return None
    spread = expected * (1 - rate)
    covariance = np.diag(spread.sum(0)) - spread.T @ shares
    excess, freedom = (hits - expected).sum(0), int(compared.sum()) - 1
    statistic = float(excess @ np.linalg.pinv(covariance, 1e-10, hermitian=True) @ excess)
    return statistic, (freedom,), float(chdtrc(freedom, statistic))
