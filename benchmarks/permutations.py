"""A permutation test of a table, beside SciPy's: `python -m benchmarks.permutations [UNITS]`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import stats

import twyman
from twyman.stats.moments import Array

UNITS, PERMUTATIONS = 100_000, 10_000
SCIPY_SHARE = 0.05  # of the permutations, since its time is in proportion to them
MOST_SECONDS = 60


def _welch(first: Array, second: Array, axis: int) -> Array:
    variance = sum(each.var(axis, ddof=1) / each.shape[axis] for each in (first, second))
    return np.asarray((first.mean(axis) - second.mean(axis)) / np.sqrt(variance))


def main(units: int) -> None:
    rng = np.random.default_rng(0)
    treated = rng.random(units) < 0.5
    revenue = rng.lognormal(0, 1, units) * (1 + 0.01 * treated)
    with TemporaryDirectory() as folder:
        path = Path(folder, "units.parquet")
        pq.write_table(pa.table({"variant": np.where(treated, "treatment", "control"), "revenue": revenue}), path)
        began, used = time.perf_counter(), time.process_time()
        [test] = twyman.analyze(path, oec="revenue", permute="revenue", permutations=PERMUTATIONS).tests
        seconds, cpu = time.perf_counter() - began, time.process_time() - used
    print(f"{PERMUTATIONS:,} permutations of {units:,} units (the target is {MOST_SECONDS} s)")
    print(f"  Twyman, with its whole scorecard: {seconds:.1f} s ({cpu:.1f} of CPU), p = {test.p_value:.3f}")
    few, began = round(PERMUTATIONS * SCIPY_SHARE), time.perf_counter()
    arms = revenue[treated], revenue[~treated]
    theirs = stats.permutation_test(arms, _welch, n_resamples=few, batch=20, vectorized=True, rng=rng)
    seconds = (time.perf_counter() - began) / SCIPY_SHARE
    print(f"  scipy.stats.permutation_test, scaled up from {few:,}: {seconds:.1f} s, p = {theirs.pvalue:.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else UNITS)
