"""How many experiments with no effect ever get a line in the digest."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from calibration.tables import Row, Table, Target, mean
from twyman.lifecycle.surprises import BUDGET, Memory, surprises
from twyman.scorecard import Basis, Estimate, MetricInfo, Raw, Result, Scorecard, Segment, Units
from twyman.stats.anytime import running_p

UNITS_A_DAY = 1000  # in each segment


def result(metric: str, segment: Segment | None, z: float, p: float, units: int, basis: Basis) -> Result:
    se = 2 / units**0.5
    lift, span = z * se, (-1.0, 1.0)
    estimate = Estimate(1, 1 + lift, lift, se, span, lift, span, p, p, False, None, None, 0, lift_se=se, basis=basis)
    sizes, raw = Units(units // 2, units // 2, 0), Raw(1, 1 + lift, lift, se, None)
    return Result(metric, "diagnostic", "treatment", segment, sizes, raw, estimate, None)


def ever_told(metrics: int, segments: int, days: int, random: np.random.Generator, *, growing: bool = False) -> bool:
    """One life, read daily. Each metric has its total and its segments; if `growing`, those join one a day."""
    infos = tuple(MetricInfo(f"m{each}", "count", "diagnostic", "increase") for each in range(metrics))
    slices = [None, *(Segment("browser", str(each)) for each in range(segments))]
    sums = random.standard_normal((days, metrics, max(segments, 1))).cumsum(0)
    total = sums.sum(2, keepdims=True) / sums.shape[2] ** 0.5
    day = np.arange(1, days + 1)[:, None, None]
    z = np.concatenate([total, sums[..., :segments]], 2) / day**0.5
    p = np.where(day < days, running_p(z, day / (days / 2), day * UNITS_A_DAY), 2 * ndtr(-np.abs(z)))
    memory = Memory()
    for look, (scores, p_values) in enumerate(zip(z.tolist(), p.tolist(), strict=True), 1):
        units = look * UNITS_A_DAY
        rows = tuple(
            result(info.name, each, scores[m][s], p_values[m][s], units, "sequence" if look < days else "fixed")
            for m, info in enumerate(infos)
            for s, each in enumerate(slices[:look] if growing else slices)
        )
        news, memory = surprises(Scorecard("test", "control", {}, {}, (), infos, rows), memory)
        if news:
            return True
    return False


def run(random: np.random.Generator, runs: int) -> Iterator[Table]:
    rows = []
    for metrics, segments, growing, fewer in [(1, 0, False, 1), (2, 27, True, 5), (50, 19, False, 25)]:
        told = [ever_told(metrics, segments, 28, random, growing=growing) for _ in range(max(runs // fewer, 2))]
        shape = f"{metrics * (segments + 1):,}{', joining day by day' * growing}"
        rows.append(Row(shape, mean(told), Target(f"under {BUDGET:.0%}", most=BUDGET), [f"{len(told):,}"]))
    yield Table("The digest, over 28 days with no effect", ["Results", "Ever told of a move", "Experiments"], rows)
