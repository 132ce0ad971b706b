"""The ids of stored events, as files of sorted 128-bit digests that are searched in place."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

REMEMBERED_DAYS = 30
_MERGED_AT_ONCE = 2**20

Digests = NDArray[np.uint64]  # two columns, in order of the first


def unseen(ids: Iterable[str], runs: Iterable[Path]) -> tuple[NDArray[np.intp], Digests]:
    """The places of the ids that are in no run and not earlier in the list, and their digests."""
    joined = b"".join([blake2b(each.encode(), digest_size=16).digest() for each in ids])
    digests = np.frombuffer(joined, "<u8").reshape(-1, 2)
    order = np.argsort(digests[:, 0], kind="stable")
    digests = digests[order]
    high, low = digests[:, 0].copy(), digests[:, 1].copy()
    new = np.ones(len(order), bool)
    new[1:] = (high[1:] != high[:-1]) | (low[1:] != low[:-1])
    for run in map(_mapped, runs):
        places = np.minimum(np.searchsorted(run[:, 0], high), len(run) - 1)
        alike = np.flatnonzero(run[places, 0] == high)
        new[alike[run[places[alike], 1] == low[alike]]] = False
    return np.sort(order[new]), digests[new]


def merge(paths: Sequence[Path], target: Path) -> None:
    """Digests are uniform, so equal ranges of them make slices of bounded size."""
    runs = [_mapped(path) for path in paths]
    slices = sum(map(len, runs)) // _MERGED_AT_ONCE + 1
    edges = np.array([2**64 * step // slices for step in range(slices)], np.uint64)
    spans = [pairwise([*np.searchsorted(run[:, 0], edges), len(run)]) for run in runs]
    with target.open("wb") as file:
        for pieces in zip(*spans, strict=True):
            digests = np.concatenate([run[start:end] for run, (start, end) in zip(runs, pieces, strict=True)])
            file.write(digests.take(np.argsort(digests[:, 0], kind="stable"), axis=0).tobytes())


def _mapped(path: Path) -> Digests:
    return np.asarray(np.memmap(path, "<u8", "r")).reshape(-1, 2)
