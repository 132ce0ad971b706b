"""A scorecard as rows of a table that dashboards read."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path
from typing import Any

from twyman.api.specs import is_spec, read_spec
from twyman.engines import EMBEDDED, results
from twyman.errors import InputError, suggest
from twyman.render import table
from twyman.scorecard import Scorecard
from twyman.spec.connections import Connection

REVEALED = "Revealed results are not written to a table, where others would take them for sound. Leave --reveal out."


def publish(
    card: Scorecard,
    name: str,
    to: object,
    folder: Path = Path(),
    *,
    environment: str | None = None,
    run: int | None = None,
) -> None:
    _require_database(to)
    if (rows := _rows(card, environment, run)).num_rows:
        results.write(rows, name, to, folder)


def destination(to: object, connections: Mapping[str, Connection], folder: Path) -> tuple[object, Path]:
    """The database, and what its path is relative to. `connections` and `folder` are the spec's."""
    _require_database(to)
    if not (isinstance(to, str) and to.replace("-", "_").isidentifier()):
        return to, Path()
    if to not in connections:
        hint = suggest(to, connections) if connections else "Declare it under `connections` in a spec."
        raise InputError(f"There is no connection '{to}'. {hint} Or give a URL.")
    return connections[to], folder


def require_reachable(name: str, to: object, data: object) -> None:
    """Before `data` is analysed, so that no work is lost to a mistake in where its results go."""
    spec = read_spec(data, {}) if is_spec(data) else None
    known = (spec.project.connections, spec.folder) if spec else ({}, Path())
    results.require_reachable(name, *destination(to, *known))


def _require_database(to: object) -> None:
    if to is None or to == EMBEDDED:
        raise InputError("DuckDB keeps no table after a job. Name the database of the results with --results-to.")


def _rows(card: Scorecard, environment: str | None, run: int | None) -> Any:
    """A treatment without results gets one row that says why, so that no dashboard goes on showing older ones."""
    import pyarrow as pa

    found, shown = table.to_arrow(card), {each.variant for each in card.results}
    withheld = [
        {"experiment": card.experiment, "variant": name, "verdict": each.verdict, "unavailable": _why(card, name)}
        for name, each in card.verdicts.items()
        if name not in shown
    ]
    rows = pa.concat_tables([found, pa.Table.from_pylist(withheld, found.schema)])
    cutoff = card.period.cutoff.astimezone(UTC) if card.period else None
    identity = json.dumps([environment, card.experiment, run, cutoff and cutoff.isoformat()])
    for column, value, kind in [
        ("environment", environment, pa.string()),
        ("run", run, pa.int64()),
        ("cutoff", cutoff, pa.timestamp("us", "UTC")),
        (results.KEY, "r" + hashlib.sha256(identity.encode()).hexdigest()[:23], pa.string()),
    ]:
        rows = rows.append_column(column, pa.array([value] * rows.num_rows, kind))
    return rows.combine_chunks()


def _why(card: Scorecard, variant: str) -> str:
    if card.blocked:
        return "A trust check withholds the results."
    return "Blind until it has a verdict." if variant in card.blinded else "There is no result yet."
