"""The perfect matching of least cost, by SciPy's solver of linear and integer programmes.

Given every edge and no more, the solver stalls at 200 nodes, since its relaxation is content with halves around odd
cycles. So it starts from the short edges. Each round adds those that would pay, and Edmonds' constraint for each odd
island of the solution: some pair must leave it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

Costs = NDArray[np.float64]
Pairs = NDArray[np.intp]

_NEAREST = 8
_TINY = 1e-6


def match(costs: Costs) -> Pairs:
    """The pairs whose costs add up to the least, the cheapest first. Of an odd number, one node is in none."""
    count = len(costs)
    pairs = _perfect(np.pad(costs, (0, count % 2)))  # whoever gets the added node is the odd one out
    pairs = pairs[pairs[:, 1] < count]
    return np.asarray(pairs[np.argsort(costs[tuple(pairs.T)], kind="stable")])


def _perfect(costs: Costs) -> Pairs:
    count = len(costs)
    is_near = costs.argsort(1).argsort(1) <= _NEAREST
    is_used = np.triu(is_near | is_near.T | np.eye(count, k=1, dtype=bool), 1)  # the chain holds one whole matching
    sets = np.eye(count, dtype=bool)  # each must be left by a pair. The single nodes come first
    while True:
        edges = np.argwhere(is_used)
        leaving = _leaving(sets, edges)
        found = optimize.linprog(
            costs[is_used], -leaving[count:], -np.ones(len(sets) - count), leaving[:count], np.ones(count)
        )
        weighted = sets.T * np.concatenate([found.eqlin.marginals, -found.ineqlin.marginals])
        reduced = costs - np.add.outer(weighted.sum(1), weighted.sum(1)) + 2 * weighted @ sets
        paying, islands = np.triu(reduced < -_TINY, 1) & ~is_used, _odd_islands(edges[found.x > _TINY], count)
        if not (paying.any() or len(islands)):
            break
        is_used, sets = is_used | paying, np.concatenate([sets, islands])
    # An edge whose reduced cost is above the gap to the relaxation is in no better matching.
    gap = costs[tuple(_whole(costs, edges, sets).T)].sum() - found.fun
    return _whole(costs, np.argwhere(is_used | np.triu(reduced < gap - _TINY, 1)), sets)


def _whole(costs: Costs, edges: Pairs, sets: NDArray[np.bool_]) -> Pairs:
    most = np.where(np.arange(len(sets)) < len(costs), 1, np.inf)
    left = optimize.LinearConstraint(_leaving(sets, edges), 1, most)
    found = optimize.milp(costs[tuple(edges.T)], integrality=1, constraints=left, options={"mip_rel_gap": 0})
    return np.asarray(edges[found.x > 0.5])


def _leaving(sets: NDArray[np.bool_], edges: Pairs) -> Any:
    return sparse.csr_array(sets[:, edges[:, 0]] != sets[:, edges[:, 1]], dtype=float)


def _odd_islands(edges: Pairs, count: int) -> NDArray[np.bool_]:
    graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    island = connected_components(graph, directed=False)[1]
    return np.asarray(np.flatnonzero(np.bincount(island) % 2)[:, None] == island)
