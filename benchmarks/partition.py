"""Read and partition a graph of a million edges: `python -m benchmarks.partition [EDGES]`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from twyman.api.designs.clusters import clusters
from twyman.simulate.designs.clusters import circles

EDGES = 1_000_000
EDGES_A_UNIT = 4.7  # a little under what `circles` gives
MOST_SECONDS = 60


def main(edges: int) -> None:
    graph = circles(np.random.default_rng(0), round(edges / EDGES_A_UNIT))
    ids = graph.ids.to_pylist()
    with TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        pairs = zip(*sparse.triu(graph.ties).nonzero(), strict=True)
        path.write_text("".join(f"{ids[first]} {ids[second]}\n" for first, second in pairs))
        began, used = time.perf_counter(), time.process_time()
        proposal = clusters(graph=path, seed=0)
        proposal.write(Path(folder, "twyman.yaml"))
        seconds, cpu = time.perf_counter() - began, time.process_time() - used
    found = proposal.figures
    print(f"{found['edges']:,} edges, {found['units']:,} units, {found['clusters']:,} clusters")
    print(f"  {seconds:.1f} s ({cpu:.1f} of CPU; the target is {MOST_SECONDS}), {found['edges_cut']:.1%} of edges cut")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else EDGES)
