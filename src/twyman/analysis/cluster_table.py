"""Reads a table with one row a cluster, and what to stratify the clusters by."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from twyman.engines import Engine
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.relation import As, Field, Holds, require
from twyman.spec.location import Location
from twyman.stats.moments import Array

MOST_CLUSTERS = 20_000  # every SDK is sent the lists
_NUMERIC = (Holds.NUMBER, Holds.INTEGER)


def read_clusters(
    engine: Engine, location: Location, by: str, strata: Sequence[str]
) -> tuple[list[str], dict[str, Array]]:
    """The names, in order, and the columns `strata` or else every column of numbers."""
    table = engine.attach(location)
    key = require(table, by, "--by")
    columns = [require(table, name, "--strata") for name in strata]
    columns = columns or [each for each in table.columns if each.holds in _NUMERIC and each != key]
    fields = {"cluster": Field(key.name, As.TEXT)}
    fields |= {f"trait{n}": Field(c.name, As.NUMBER if c.holds in _NUMERIC else As.TEXT) for n, c in enumerate(columns)}
    rows = sql.select(sql.cols(fields), sql.subquery(table.read(fields), "log"))
    found = engine.fetch(rows.order_by(sql.col("cluster"), copy=False).limit(MOST_CLUSTERS + 1))
    names = found["cluster"].tolist()
    if len(names) > MOST_CLUSTERS:
        raise InputError(
            f"{table.label} has over {MOST_CLUSTERS:,} rows. A hash balances so many clusters well: leave it out."
        )
    if not all(names):
        raise InputError(f"{table.label}: a row has no {key.name}. Name that cluster, or remove the row.")
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"{table.label}: '{name}' has several rows. Add them up to one row for each {key.name}.")
    traits = {column.name: found[f"trait{n}"] for n, column in enumerate(columns)}
    for column, values in traits.items():
        gaps = ~np.isfinite(values) if values.dtype.kind == "f" else np.array([each is None for each in values], bool)
        if gaps.any():
            raise InputError(
                f"{table.label}: '{names[int(gaps.argmax())]}' has no {column}. Fill it in, or name other --strata."
            )
    return names, traits
