"""The designs that are drawn from data, from a table of the engine."""

import json
from datetime import date

import numpy as np
import pyarrow as pa
from typer.testing import CliRunner

from portability.support import on
from twyman.cli import app


@on("analyst", "reader", slowly=["connect"])
def test_a_draw_from_a_table_is_that_from_its_file(place):
    random, cities = np.random.default_rng(1), [f"City {n}" for n in range(24)]
    sales = [{"city": c, "date": date(2026, 1, d), "value": random.gamma(9)} for c in cities for d in range(1, 15)]
    for rows, command in [
        (pa.Table.from_pylist(sales), ["pairs", "--start", "2026-02-02"]),
        (pa.table({"city": cities, "size": random.integers(9, 999, 24)}), ["clusters", "--by", "city"]),
    ]:
        file, there = place.put("cities", rows)
        named = ["--table", there["table"]] if place.server else [there["path"]]
        runs = [
            CliRunner().invoke(app, ["design", *command, "--seed", "1", "--json", *given], catch_exceptions=False)
            for given in ([file["path"]], [*named, "--engine", place.engine])
        ]
        expected, found = (json.loads(each.stdout, parse_float=lambda text: f"{float(text):.6g}") for each in runs)
        assert found == expected
