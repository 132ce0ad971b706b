"""A graph of ties between units, and its partition into clusters that cut few of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from twyman.stats.moments import Array, divide

_USUAL_SIZE = 100
_FEWEST, _MOST = 8, 1000  # clusters, when the user does not say


def cluster_names(count: int) -> list[str]:
    """With a letter, so that no export takes them for numbers."""
    return [f"c{number + 1}" for number in range(count)]


@dataclass(frozen=True)
class Graph:
    ids: pa.Array  # text, in sorted order
    ties: sparse.csr_array  # symmetric, with no loops and no repeats

    @classmethod
    def of(cls, first: pa.Array, second: pa.Array) -> "Graph":
        """From the two ends of each edge. Their order and direction do not matter."""
        coded = pa.concat_arrays([first, second]).dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        ends = np.argsort(order)[coded.indices.to_numpy()].reshape(2, -1)
        ends = ends[:, ends[0] != ends[1]]
        both = np.hstack([ends, ends[::-1]])
        ties = sparse.csr_array((np.ones(both.shape[1], bool), tuple(both)), shape=(len(order), len(order)))
        return cls(coded.dictionary.take(order), ties)

    @property
    def edges(self) -> int:
        return int(self.ties.nnz) // 2

    @property
    def degrees(self) -> Array:
        return np.asarray(np.diff(self.ties.indptr))

    @property
    def usual_parts(self) -> int:
        return min(max(len(self.ids) // _USUAL_SIZE, _FEWEST), _MOST)

    def partition(self, parts: int, seed: int) -> Array:
        """Each unit's cluster, numbered without gaps. The clusters are of about one size."""
        import pymetis  # here, so that only a partition pays for importing it

        adjacency = pymetis.CSRAdjacency(self.ties.indptr.astype(np.int64), self.ties.indices.astype(np.int64))
        found = pymetis.part_graph(parts, adjacency, options=pymetis.Options(seed=seed % 2**31))
        return np.unique(np.asarray(found.vertex_part), return_inverse=True)[1]

    def cut_by_unit(self, cluster: Array) -> Array:
        """How many of each unit's ties lead to another cluster."""
        units = np.repeat(np.arange(len(self.ids)), self.degrees)
        return np.bincount(units, cluster[units] != cluster[self.ties.indices], len(self.ids))

    def share_cut(self, cluster: Array) -> float:
        return float(divide(self.cut_by_unit(cluster).sum(), np.array(2 * self.edges)))

    def traits(self, cluster: Array) -> Array:
        """By cluster: its units' mean number of ties, and the share of those that leave it."""
        ties = np.bincount(cluster, self.degrees)
        leaving = divide(np.bincount(cluster, self.cut_by_unit(cluster)), ties)
        return np.column_stack([ties / np.bincount(cluster), leaving])

    def neighbours_mean(self, values: Array) -> Array:
        """Zero for a unit with no ties."""
        return divide(self.ties @ values.astype(float), self.degrees)
