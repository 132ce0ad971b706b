"""Each metric's z-scores over the splits, with the facts that can explain a failure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis.cluster_summaries import ClusterSummary
from twyman.analysis.summaries import Summary
from twyman.stats import clusters, inference
from twyman.stats.inference import Comparison, welch_p
from twyman.stats.moments import Array
from twyman.stats.resplit import Splits, dominance
from twyman.stats.trees import map_arrays


@dataclass(frozen=True)
class Trial:
    """One metric. Arrays run over the splits."""

    name: str
    z: Array
    obstacle: Array
    raw_p: Array
    skewness: float  # of the difference, in a typical split
    active: float  # the non-zero units that the smaller arm expects
    dominance: float  # the share of the variance that comes from one bucket
    is_tied: bool = False
    is_coarse: bool = False  # the splits of a few clusters take their shape from those clusters, and not a uniform one


def trials(names: Sequence[str], comparison: Comparison, dominant: Array) -> Iterator[Trial]:
    by_split = comparison.z, comparison.obstacle(), welch_p(comparison.raw)
    typical = [np.median(np.abs(np.nan_to_num(each)), (1, 2)) for each in (comparison.skewness, comparison.active)]
    for place, name in enumerate(names):
        z, obstacle, raw_p = (each[place, 0] for each in by_split)
        skewness, active, share = (float(each[place]) for each in (*typical, dominant))
        yield Trial(name, z, obstacle, raw_p, skewness, active, share)


def of_means(summary: Summary, splits: Splits) -> Iterator[Trial]:
    """The summary's slices are the total and then the buckets."""
    raw, capped, nonzero = map_arrays(lambda each: each[:, :, :, 1:], (summary.raw, summary.capped, summary.nonzero))
    compare = (clusters if isinstance(summary, ClusterSummary) else inference).compare
    comparison = compare(splits.moments(raw), splits.moments(capped), *splits.totals(nonzero))
    return trials(summary.names, comparison, dominance(capped))
