"""The perfect matching of least cost."""

import numpy as np
import rustworkx
from numpy.typing import NDArray

Costs = NDArray[np.float64]
Pairs = NDArray[np.intp]

_STEPS = 2**50  # the solver takes whole weights


def match(costs: Costs) -> Pairs:
    """The pairs whose costs add up to the least, the cheapest first. Of an odd number, one node is in none."""
    weights = 1 + _STEPS * (1 - costs / (costs.max() or 1))
    np.fill_diagonal(weights, 0)
    graph = rustworkx.PyGraph.from_adjacency_matrix(weights)
    found = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=int)
    pairs = np.array(sorted(map(sorted, found)))
    return np.asarray(pairs[np.argsort(costs[tuple(pairs.T)], kind="stable")])
