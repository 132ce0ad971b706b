"""Write the small case: a CSV of 100,000 rows, one a user."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv

ROWS = 100_000


def main(path: str) -> None:
    rng = np.random.default_rng(1)
    bought = rng.random(ROWS) < 0.1
    table = {
        "user_id": np.arange(ROWS),
        "variant": rng.choice(["control", "treatment"], ROWS),
        "bought": bought.astype(int),
        "revenue": (bought * rng.lognormal(3, 1, ROWS)).round(2),
        "visits": 1 + rng.poisson(2, ROWS),
    }
    pyarrow.csv.write_csv(pa.table(table), path)


if __name__ == "__main__":
    main(sys.argv[1])
