"""1,000 salts on five metrics, beside what DuckDB takes for those hashes alone: `python -m benchmarks.salt [UNITS]`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twyman.analysis.salt.search import SALTS, candidates
from twyman.api.salt import salt

UNITS = 30_000
METRICS = 5
MOST_RATIO = 1.5

# Summing the buckets is the least that makes the engine compute them.
_HASHES = "SELECT sum(('0x' || substr(sha256(prefix || user_id), 1, 8))::UBIGINT % 10000) FROM units, salts"


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main(units: int) -> None:
    rng = np.random.default_rng(0)
    values = {f"metric{n}": (rng.random(units) < 0.3) * rng.lognormal(0, 1, units) for n in range(METRICS)}
    with TemporaryDirectory() as folder, duckdb.connect() as connection:
        path = Path(folder, "week.parquet")
        pq.write_table(pa.table({"user_id": [f"user-{n}" for n in range(units)], **values}), path)
        connection.execute("SET enable_progress_bar = false")
        connection.execute("CREATE TABLE units AS SELECT user_id FROM read_parquet(?)", [str(path)])
        connection.execute("CREATE TABLE salts AS SELECT unnest(?) || ':' AS prefix", [candidates(SALTS, seed=0)])
        floor = cpu_seconds(lambda: connection.execute(_HASHES).fetchall())
        search = cpu_seconds(lambda: salt(path, seed=0))
    print(f"{SALTS:,} salts, {units:,} units, {METRICS} metrics, in CPU seconds")
    print(f"  the hashes alone  {floor:6.2f}")
    print(f"  twyman salt       {search:6.2f}  ({search / floor:.2f} times; the target is {MOST_RATIO})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else UNITS)
