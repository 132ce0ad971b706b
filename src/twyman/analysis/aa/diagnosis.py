"""Passes or fails one metric, and names the likely cause."""

from dataclasses import replace

import numpy as np

from twyman.analysis.aa.outcome import Cause, MetricCheck
from twyman.analysis.aa.trials import Trial
from twyman.scorecard import MetricInfo
from twyman.stats import calibration
from twyman.stats.inference import FEWEST_ACTIVE_UNITS, Obstacle
from twyman.wording import percent

BINS = 20
FALSE_FAILURES = 0.01  # the chance that any metric of a healthy run fails
MOST_WITHHELD = 0.1

# No approximation is exact, and with enough runs any flaw is significant. These are too small to matter.
_TOLERATED_EXCESS = 1.1
_TOLERATED_DISTANCE = 0.03
_TESTS_A_METRIC = 4
_DOMINANT, _SKEWED, _FEW = 0.25, 0.1, 5 * FEWEST_ACTIVE_UNITS

_REMEDIES: dict[Cause, str] = {
    "dominant_unit": "Cap the metric (`cap: auto`, or a lower number), or leave the unit out if it is a bot.",
    "skew": "Split more evenly, add units, lower the metric's `cap`, or use a conversion in its place.",
    "few_units": "Add units or days, split more evenly, or measure something more common.",
    "ties": "Record finer values, or use a mean or the share of events past a threshold in its place.",
    "constant": "Check the metric's filter and value, and that the ids of the events match those of the units.",
    "unknown": "Run again with another --seed. If it still fails, do not decide on this metric.",
}


def check(trial: Trial, metric: MetricInfo, alpha: float, metrics: int, random: np.random.Generator) -> MetricCheck:
    """`metrics` is how many share the allowance of false failures."""
    z = trial.z[trial.obstacle == Obstacle.NONE] * metric.sign
    p, raw_p = calibration.two_sided_p(z), trial.raw_p[np.isfinite(trial.raw_p)]
    found = MetricCheck(
        kind=metric.kind,
        status="pass",
        tested=len(z),
        withheld=(len(trial.z) - len(z)) / len(trial.z),
        histogram=tuple(np.histogram(p, BINS, (0, 1))[0].tolist()),
        raw_false_positive_rate=float((raw_p <= alpha).mean()) if len(raw_p) else None,
    )
    if len(z):
        wins, losses = int((z[p <= alpha] > 0).sum()), int((z[p <= alpha] < 0).sum())
        distance, uniformity_p = calibration.uniformity(z, random)
        found = replace(
            found,
            false_positive_rate=(wins + losses) / len(z),
            interval=calibration.rate_interval(wins + losses, len(z)),
            false_win_rate=wins / len(z),
            false_loss_rate=losses / len(z),
            uniformity_p=uniformity_p,
        )
        level = FALSE_FAILURES / (_TESTS_A_METRIC * metrics)
        excess = _excess(wins, losses, len(z), alpha, level)
        if excess or (uniformity_p < level and distance > _TOLERATED_DISTANCE and not trial.is_coarse):
            cause = _cause_of_failure(trial, metric, in_tails=bool(excess))
            return _explained(replace(found, status="fail"), excess or "The p-values are not uniform.", cause, trial)
    if found.withheld > MOST_WITHHELD:
        symptom = f"The guards withheld {percent(found.withheld)} of the splits."
        return _explained(replace(found, status="withheld"), symptom, _cause_of_withholding(trial), trial)
    return found


def _excess(wins: int, losses: int, tested: int, alpha: float, level: float) -> str | None:
    for noun, hits, rate in [
        ("wins", wins, alpha / 2),
        ("losses", losses, alpha / 2),
        ("positives", wins + losses, alpha),
    ]:
        if calibration.excess_p(hits, tested, rate * _TOLERATED_EXCESS) < level:
            return f"False {noun} came in {percent(hits / tested)} of the tests, where {percent(rate)} is right."
    return None


def _cause_of_failure(trial: Trial, metric: MetricInfo, *, in_tails: bool) -> Cause:
    is_quantile = metric.kind == "quantile"
    signs: dict[Cause, bool] = {
        "dominant_unit": trial.dominance > _DOMINANT and not metric.is_rate,
        "ties": trial.is_tied or (is_quantile and not in_tails and trial.active >= _FEW),
        "skew": trial.skewness > _SKEWED and not metric.is_rate,
        "few_units": trial.active < _FEW or metric.is_rate or is_quantile,
    }
    return next((cause for cause, seen in signs.items() if seen), "unknown")


def _cause_of_withholding(trial: Trial) -> Cause:
    commonest = np.bincount(trial.obstacle[trial.obstacle != Obstacle.NONE]).argmax()
    if commonest in (Obstacle.NO_ACTIVITY, Obstacle.NO_VARIANCE):
        return "constant"
    if commonest == Obstacle.SKEWED:
        return "dominant_unit" if trial.dominance > _DOMINANT else "skew"
    return "ties" if commonest == Obstacle.NO_INTERVAL and trial.is_tied else "few_units"


def _explained(found: MetricCheck, symptom: str, cause: Cause, trial: Trial) -> MetricCheck:
    reasons: dict[Cause, str] = {
        "dominant_unit": f"One unit holds about {trial.dominance:.0%} of the variance.",
        "skew": f"The metric is skewed and the arms are unequal: the difference has skewness {trial.skewness:.2f}.",
        "few_units": "The smaller arm has too few units with "
        + ("events beyond the quantile." if found.kind == "quantile" else "a value that differs from the rest."),
        "ties": "The events are tied or bunched near the quantile, so it moves in steps.",
        "constant": "The metric is the same for every unit.",
        "unknown": "None of the usual causes is in sight.",
    }
    return replace(found, cause=cause, message=f"{symptom} {reasons[cause]}", remedy=_REMEDIES[cause])
