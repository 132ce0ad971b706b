"""What randomising clusters costs a plan."""

import math
from dataclasses import dataclass

from twyman.analysis.planning.answer import Clustered
from twyman.analysis.planning.options import Options, figure, parsed
from twyman.errors import InputError
from twyman.spec.values import parse_share
from twyman.stats.clusters import design_effect


@dataclass(frozen=True)
class Grouping:
    """With a `size`, more units bring more clusters. With a `count`, they make the same clusters larger."""

    icc: float
    size_variation: float = 0.0
    size: float | None = None
    count: int | None = None

    def size_at(self, units: float) -> float:
        return self.size or max(units / (self.count or 1), 1)

    def worth(self, units: float) -> float:
        """The size of the cluster that the average unit is in. Unequal clusters count as fewer, of this size."""
        return self.size_at(units) * (1 + self.size_variation**2)

    def design_effect(self, units: float) -> float:
        return design_effect(self.size_at(units), self.icc, self.size_variation)

    def at(self, units: int) -> Clustered:
        size, effect = self.size_at(units), self.design_effect(units)
        return Clustered(math.ceil(round(units / size, 9)), size, self.size_variation, self.icc, effect, units / effect)


def given(options: Options) -> Grouping | None:
    """What the options say of clusters."""
    if options.icc is None or options.cluster_size is None:
        options.refuse(["icc", "size_variation"], "needs --cluster-size and --icc together. Give both.")
        options.refuse(["cluster_size"], "needs --icc, the correlation within a cluster. A past report gives it.")
        return None
    icc, size = parsed("--icc", parse_share, options.icc), figure("--cluster-size", options.cluster_size)
    variation = 0.0 if options.size_variation is None else figure("--size-variation", options.size_variation)
    if not 1 <= size <= 1e12:
        raise InputError(f"--cluster-size: '{options.cluster_size}' cannot be used. Give the mean units, 1 or more.")
    if not 0 <= variation <= 100:
        raise InputError(
            f"--size-variation: '{options.size_variation}' cannot be used. Give the sizes' standard deviation over "
            "their mean, such as 0.5."
        )
    return Grouping(icc, variation, size)


def notes(found: Clustered | None) -> list[str]:
    if found is None:
        return []
    return [
        f"Randomising clusters multiplies the variance by {found.design_effect:,.2f} (the design effect), and the test "
        "has only the clusters' degrees of freedom. More clusters help more than larger ones."
    ]
