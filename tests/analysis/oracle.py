"""The statistics again, the slow and obvious way: on dense arrays of units, sharing no code with the product."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats


@dataclass
class Observed:
    """One metric. Each frame has a row for each unit that has a value; a ratio of sums has two columns."""

    raw: pd.DataFrame
    capped: pd.DataFrame
    covariates: pd.DataFrame

    def among(self, units):
        kept = self.raw.index.intersection(units)
        return Observed(self.raw.loc[kept], self.capped.loc[kept], self.covariates.loc[kept])


@dataclass
class Arm:
    units: int
    mean: float
    variance: float
    freedom: int
    slope: np.ndarray  # of the mean, on the covariates


@dataclass
class Difference:
    """Each phase is (control, treatment, the covariance of the covariates' overall means)."""

    phases: list

    def __post_init__(self):
        precision = np.array([1 / (1 / control.units + 1 / treatment.units) for control, treatment, _ in self.phases])
        self.weights = precision / precision.sum()
        self.control, self.treatment = (self.weights @ [phase[arm].mean for phase in self.phases] for arm in (0, 1))
        self.units = tuple(sum(phase[arm].units for phase in self.phases) for arm in (0, 1))
        self.size, self.se = self.treatment - self.control, self.error(1)
        arms = [(weight, arm) for weight, phase in zip(self.weights, self.phases, strict=True) for arm in phase[:2]]
        shares = np.array([weight**2 * arm.variance for weight, arm in arms])
        self.law = stats.t(shares.sum() ** 2 / (shares**2 / [arm.freedom for _, arm in arms]).sum())

    def error(self, ratio):
        """Of treatment - ratio * control."""
        variances = []
        for control, treatment, overall in self.phases:
            gap = treatment.slope - ratio * control.slope
            variances.append(treatment.variance + ratio**2 * control.variance + gap @ overall @ gap)
        return math.sqrt(self.weights**2 @ variances)

    def lift_where(self, z):
        ratio = optimize.brentq(lambda r: (self.treatment - r * self.control) / self.error(r) - z, -1e4, 1e4)
        return ratio - 1


def cap_of(values, rule="auto"):
    if rule != "auto":
        return math.inf if rule == "none" else rule
    sizes = sorted((abs(value) for value in values.dropna() if value), reverse=True)
    above = max(5, math.ceil(len(sizes) / 100))
    return sizes[above] if len(sizes) > above else math.inf


def clipped(values, rule="auto"):
    cap = cap_of(values, rule)
    return values.clip(-cap, cap)


def shrunk(parts, rules):
    """A ratio's two columns, with each unit scaled down until both are within their caps."""
    excess = parts.abs() / [cap_of(parts[name], rule) for name, rule in zip(parts, rules, strict=True)]
    return parts.div(excess.max(axis=1).clip(lower=1), axis=0)


def regressors(units, names):
    """Numbers with a flag for their gaps, and a flag for each value of a text column."""
    columns = [pd.DataFrame(index=units.index)]
    for values in (units[name] for name in names):
        numeric = pd.api.types.is_numeric_dtype(values)
        columns += [values.fillna(0), values.isna()] if numeric else [pd.get_dummies(values.fillna("?"))]
    return pd.concat(columns, axis=1).astype(float)


def segment_labels(values, rows):
    """Of the units' values, the 30 that are commonest among the input's `rows` keep their names."""
    counts = rows.value_counts()
    common = sorted(counts.index, key=lambda value: (-counts[value], value))[:30]
    return values.where(values.isin(common), "(other)").where(values.notna(), "(missing)")


def _linear(means):
    if len(means) == 1:
        return means[0], np.ones(1)
    return means[0] / means[1], np.array([1 / means[1], -means[0] / means[1] ** 2])


def _fit(y, x, clustered=False):
    """Least squares on covariates that are centred over all arms: the intercept is the adjusted mean."""
    slopes, _, rank, _ = np.linalg.lstsq(x - x.mean(0), y - y.mean(0), rcond=1e-9)
    intercept = y.mean(0) - x.mean(0) @ slopes
    mean, gradient = _linear(intercept)
    residuals, freedom = (y - intercept - x @ slopes) @ gradient, len(y) - rank - 1
    leverage = 1 / len(y) + np.sum((x.mean(0) @ np.linalg.pinv(x - x.mean(0), rcond=1e-9)) ** 2)
    variance = residuals @ residuals / freedom * leverage
    if clustered:
        shares, squares = y[:, 1] / y[:, 1].sum(), (y @ _linear(y.mean(0))[1]) ** 2
        variance *= (1 - 1 / len(y)) / (1 - np.average(shares, weights=squares))
        freedom = 1 / np.sum(shares**2) - rank - 1
    return Arm(len(y), mean, variance, freedom, slopes @ gradient)


def _by_phase(units, treatment):
    """A phase can be compared only if both arms have units in it."""
    return [rows for _, rows in units.groupby("phase") if {"A", treatment} <= set(rows.variant)]


def difference(outcomes, covariates, units, treatment, clustered=False):
    phases = []
    for rows in _by_phase(units, treatment):
        y, x = outcomes.loc[rows.index].to_numpy(float), covariates.loc[rows.index].to_numpy(float)
        # Each covariate is on its own scale, so that the rank does not depend on their units.
        x = (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)
        arms = {arm: (rows.variant == arm).to_numpy() for arm in set(rows.variant)}
        fits = {arm: _fit(y[own], x[own]) for arm, own in arms.items()}
        if any(fit.freedom < fit.units - 1 and fit.units < 10 * (fit.units - fit.freedom) for fit in fits.values()):
            x = x[:, :0]
        compared = (_fit(y[arms[arm]], x[arms[arm]], clustered) for arm in ("A", treatment))
        phases.append((*compared, x.T @ x / (len(x) - 1) / len(x)))
    return Difference(phases)


def skewness(outcomes, units, treatment, weights):
    second = third = 0
    for weight, rows in zip(weights, _by_phase(units, treatment), strict=True):
        y = outcomes.loc[rows.index[rows.variant.isin(["A", treatment])]].to_numpy(float)
        influence = (y - y.mean(0)) @ _linear(y.mean(0))[1]
        control, treated = (rows.variant == "A").sum(), (rows.variant == treatment).sum()
        second += weight**2 * np.mean(influence**2) * (1 / treated + 1 / control)
        third += weight**3 * np.mean(influence**3) * (1 / treated**2 - 1 / control**2)
    return third / second**1.5


def quantile_difference(amounts, level, units, treatment):
    """The difference and its skewness. `amounts` has a value for each event, indexed by its unit."""
    shares = []

    def arm(rows, name):
        own = amounts[amounts.index.isin(rows.index[rows.variant == name])]
        quantile = own.quantile(level)
        counts = (own <= quantile).groupby(level=0).agg(["sum", "size"])
        shares.append(counts)
        k, share = len(counts), counts["sum"].sum() / len(own)
        spread = math.sqrt(k / (k - 1) * ((counts["sum"] - share * counts["size"]) ** 2).sum()) / len(own)
        z = stats.norm.ppf(0.975)
        se = (own.quantile(level + z * spread) - own.quantile(level - z * spread)) / (2 * z)
        return Arm(k, quantile, se**2, k - 1, np.zeros(0))

    found = Difference(
        [(arm(rows, "A"), arm(rows, treatment), np.zeros((0, 0))) for rows in _by_phase(units, treatment)]
    )
    counts = pd.concat(shares)
    return found, -skewness(counts, units[units.index.isin(counts.index)], treatment, found.weights)


def close(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-10)


def check_raw(result, plain):
    raw = result.raw
    assert (result.units.control, result.units.treatment) == plain.units
    assert (raw.control, raw.treatment, raw.difference) == close((plain.control, plain.treatment, plain.size))
    assert (raw.se, raw.p_value) == close((plain.se, 2 * plain.law.sf(abs(plain.size / plain.se))))


def check_estimate(result, adjusted, skew=0.0):
    def straightened(z):
        return z + skew * z**2 / 3 + skew**2 * z**3 / 27 + skew / 6

    critical = adjusted.law.ppf(0.975)
    edges = [optimize.brentq(lambda z, edge=edge: straightened(z) - edge, -50, 50) for edge in (critical, -critical)]
    estimate = result.estimate
    assert estimate, result.unavailable
    assert (estimate.control, estimate.treatment) == close((adjusted.control, adjusted.treatment))
    assert estimate.se == close(adjusted.se)
    assert estimate.p_value == close(2 * adjusted.law.sf(abs(straightened(adjusted.size / adjusted.se))))
    assert estimate.interval == close(tuple(adjusted.size - z * adjusted.se for z in edges))
    if adjusted.control <= 0:
        assert estimate.lift is estimate.lift_interval is None
    else:
        assert estimate.lift == close(adjusted.size / adjusted.control)
        assert estimate.lift_interval == close(tuple(map(adjusted.lift_where, edges)))


def check(result, observed, units, *, raw_only=False, clustered=False):
    """`units` has the variant and the phase of each unit in the result's segment. The control is A."""
    observed = observed.among(units.index)
    units = units.loc[observed.raw.index]
    plain = difference(observed.raw, observed.raw.iloc[:, :0], units, result.variant)
    check_raw(result, plain)
    if not raw_only:
        adjusted = difference(observed.capped, observed.covariates, units, result.variant, clustered)
        check_estimate(result, adjusted, skewness(observed.capped, units, result.variant, plain.weights))
