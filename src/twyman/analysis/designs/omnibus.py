"""Each metric tested across all the variants at once, on its raw figures."""

from collections.abc import Iterator

import numpy as np

from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.checks.effects import UnitMoments
from twyman.sections.classical import Kind, Test
from twyman.spec.designs.groups import Pairs
from twyman.stats import omnibus
from twyman.stats.clusters import robust_means
from twyman.stats.contrast import Contrast, contrast, counted
from twyman.stats.inference import Comparison
from twyman.stats.moments import Array
from twyman.stats.trees import map_arrays

_NO_SPREAD = "It needs at least two variants with values, and values that vary within each."
_TOO_RARE = f"It needs {omnibus.FEWEST_EXPECTED} units expected with the event, and as many without, in each variant."


def wanted(study: Study) -> list[tuple[str, Kind]]:
    """Chi-square counts units as independent, so clusters get none."""
    both: tuple[Kind, ...] = ("welch_f", "chi_square")
    counted = not study.evidence.is_clustered
    return [(each.name, kind) for each in study.metrics for kind in both[: 1 + (each.is_rate and counted)]]


def tests(study: Study, measured: Measured) -> Iterator[Test]:
    places = {name: place for place, name in enumerate(measured.names)}
    for name, kind in wanted(study):
        if kind == "welch_f":
            found, why = _welch(study, measured, name, places[name]), _NO_SPREAD
        else:
            found, why = omnibus.chi_square(*_counts(measured, name, places[name])), _TOO_RARE
        yield Test(name, kind, None, found[0], found[2], found[1]) if found else Test(name, kind, unavailable=why)


def _welch(study: Study, measured: Measured, name: str, place: int) -> omnibus.Found | None:
    comparison = map_arrays(lambda each: each[place : place + 1, ..., :1], measured.comparison)
    ran = np.flatnonzero(comparison.units[1][0, :, 0])
    if not len(ran):
        return None
    found = comparison.raw, comparison.units
    if study.evidence.is_clustered and not isinstance(getattr(study.questions, "design", None), Pairs):
        found = _of_clusters(comparison, measured.moments.get(name))
    means, units = map_arrays(lambda each: each[0, ran, 0], found)
    return omnibus.welch_f(means, units, comparison.weights[0, :, :, 0][:, ran], study.evidence.census.counts[:, 0])


def _of_clusters(comparison: Comparison, own: UnitMoments | None) -> tuple[Contrast, tuple[Array, Array]]:
    """With the errors that hold for few clusters, of which unequal ones count as fewer."""
    if own is None:  # a quantile, which is neither capped nor adjusted
        return comparison.adjusted, comparison.units
    # Only the capped moments are cubed, and the errors need that.
    means = robust_means(own.capped.outcomes_only().take([0], 3))
    return contrast(means, comparison.weights), counted(comparison.weights, means.freedom + 1)


def _counts(measured: Measured, name: str, place: int) -> tuple[Array, Array]:
    """The units with the event, and all units, over [phase, arm]."""
    if own := measured.moments.get(name):
        count, mean = own.raw.count[0, :, :, 0], own.raw.mean[0, :, :, 0]
        return count * mean[..., 0], count * mean[..., 1] if own.raw.outcomes == 2 else count
    raw, at = measured.comparison.raw, np.s_[place, :, 0]  # a summary file, which has one phase
    pairs = (raw.control, raw.treatment), measured.comparison.units
    rates, units = (np.append(control[at][0], treatments[at])[None] for control, treatments in pairs)
    return np.nan_to_num(rates) * units, units
