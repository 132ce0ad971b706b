"""An effect on the units that triggered, spread over everyone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from twyman.checks.effects import UnitMoments
from twyman.checks.evidence import Evidence
from twyman.checks.roster import members
from twyman.scorecard import Diluted
from twyman.stats import anytime
from twyman.stats.moments import Moments, divide

_PHASE_AND_ARM = 1, 2


def diluted(evidence: Evidence) -> Iterator[Diluted]:
    """For totals and ratios of totals. A mean over some of the units has no such simple share."""
    effects, triggering = evidence.effects, evidence.triggering
    if effects is None or triggering is None:
        return
    alpha = 1 - evidence.questions.method.confidence
    maturity, units = evidence.maturity, evidence.census.counts.sum()
    reach = -ndtri(alpha / 2) if maturity is None else anytime.running_critical(maturity, units, alpha)
    for name, everyone in triggering.moments.items():
        own = effects.moments[name]
        share = float(divide(own.raw.count[..., 0].sum(), everyone.raw.count[..., 0].sum()))
        if not (share and name in triggering.additive):
            continue
        reached = members(evidence.census).sum()
        triggered = float(reached / (reached + evidence.census.removals[-1].units.sum())) if own.clustered else share
        comparison = _spread(own, everyone, share).compared()
        # The share that triggers is itself an estimate.
        widening = np.sqrt(1 + divide(comparison.adjusted.z**2 * (1 - share), np.add(*comparison.units)))
        critical = comparison.critical(reach) * widening
        interval, lift = np.stack(comparison.interval(critical), -1), np.stack(comparison.lift(critical), -1)
        for column, variant in enumerate(effects.treatments):
            at = 0, column, 0
            if not comparison.obstacle()[at]:
                (low, high), (middle, *ends) = interval[at].tolist(), lift[at].tolist()
                relative = (middle, (ends[0], ends[1])) if np.isfinite(middle) else (None, None)
                yield Diluted(
                    name, variant, triggered, float(comparison.adjusted.difference[at]), (low, high), *relative
                )


def _spread(own: UnitMoments, everyone: UnitMoments, share: float) -> UnitMoments:
    """Each outcome times the share, plus what the rest of the activity adds, which is the same in every arm."""

    def mixed(part: Moments, whole: Moments) -> Moments:
        m = part.outcomes
        part, whole = part.take([0], 3), whole.take([0], 3)
        scale = np.where(np.arange(part.mean.shape[-1]) < m, share, 1)
        mean = part.mean * scale
        mean[..., :m] += (
            whole.overall_mean(*_PHASE_AND_ARM)[..., :m] - share * part.overall_mean(*_PHASE_AND_ARM)[..., :m]
        )
        return Moments(part.count, mean, part.second * np.outer(scale, scale), part.third * share**3)

    raw, capped = mixed(own.raw, everyone.raw), mixed(own.capped, everyone.capped)
    return replace(own, raw=raw, capped=capped, nonzero=own.nonzero[..., :1], touched=own.touched[..., :1])
