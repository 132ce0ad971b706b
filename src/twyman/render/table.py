"""The results as one flat table. Arrow is imported on use, so that checking a file name costs nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from twyman.errors import InputError
from twyman.render.document import plain
from twyman.scorecard import Scorecard

if TYPE_CHECKING:
    import pyarrow as pa

RESULT_SUFFIXES = (".parquet", ".csv", ".arrow", ".feather")

# Column -> its Arrow type, then the way to it through a result of the JSON report.
_COLUMNS: dict[str, tuple[str, *tuple[str | int, ...]]] = {
    "experiment": ("string", "experiment"),
    "metric": ("string", "metric"),
    "role": ("string", "role"),
    "variant": ("string", "variant"),
    "verdict": ("string", "verdict"),
    "segment_name": ("string", "segment", "name"),
    "segment_value": ("string", "segment", "value"),
    "units_control": ("int64", "units", "control"),
    "units_treatment": ("int64", "units", "treatment"),
    "units_pending": ("int64", "units", "pending"),
    "control": ("double", "estimate", "control"),
    "treatment": ("double", "estimate", "treatment"),
    "difference": ("double", "estimate", "difference"),
    "se": ("double", "estimate", "se"),
    "interval_low": ("double", "estimate", "interval", 0),
    "interval_high": ("double", "estimate", "interval", 1),
    "lift": ("double", "estimate", "lift"),
    "lift_low": ("double", "estimate", "lift_interval", 0),
    "lift_high": ("double", "estimate", "lift_interval", 1),
    "p_value": ("double", "estimate", "p_value"),
    "adjusted_p_value": ("double", "estimate", "adjusted_p_value"),
    "significant": ("bool", "estimate", "significant"),
    "cap": ("double", "estimate", "cap"),
    "capped_control": ("int64", "estimate", "capped", "control"),
    "capped_treatment": ("int64", "estimate", "capped", "treatment"),
    "variance_reduction": ("double", "estimate", "variance_reduction"),
    "units_saved": ("int64", "estimate", "units_saved"),
    "lift_se": ("double", "estimate", "lift_se"),
    "expected_lift": ("double", "estimate", "expected_lift"),
    "expected_low": ("double", "estimate", "outlook", "interval", 0),
    "expected_high": ("double", "estimate", "outlook", "interval", 1),
    "chance_to_beat_control": ("double", "estimate", "outlook", "chance_to_beat_control"),
    "expected_loss": ("double", "estimate", "outlook", "expected_loss"),
    "chance_win_is_false": ("double", "estimate", "outlook", "chance_win_is_false"),
    "past_experiments": ("int64", "estimate", "outlook", "past_experiments"),
    "basis": ("string", "estimate", "basis"),
    "day": ("double", "estimate", "day"),
    "raw_control": ("double", "raw", "control"),
    "raw_treatment": ("double", "raw", "treatment"),
    "raw_difference": ("double", "raw", "difference"),
    "raw_se": ("double", "raw", "se"),
    "raw_p_value": ("double", "raw", "p_value"),
    "unavailable": ("string", "unavailable"),
    "spoiled_by": ("string", "spoiled_by"),
    "triggered_share": ("double", "diluted", "triggered_share"),
    "diluted_difference": ("double", "diluted", "difference"),
    "diluted_interval_low": ("double", "diluted", "interval", 0),
    "diluted_interval_high": ("double", "diluted", "interval", 1),
    "diluted_lift": ("double", "diluted", "lift"),
    "diluted_lift_low": ("double", "diluted", "lift_interval", 0),
    "diluted_lift_high": ("double", "diluted", "lift_interval", 1),
}

# What a spreadsheet would run. A plain negative number is safe as it is.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)([\t\r]|\s*[=+\-@＝＋－＠])")


def to_arrow(*cards: Scorecard) -> pa.Table:
    """One row a result. The schema is the same whatever the scorecard holds."""
    return _table(_columns(cards))


def check_results_path(path: str | PathLike[str]) -> None:
    """Refuse a name that `write_results` would refuse, before any work is done."""
    if Path(path).suffix.lower() not in RESULT_SUFFIXES:
        raise InputError(f"{path}: cannot tell the format. End the name with one of {', '.join(RESULT_SUFFIXES)}.")


def write_results(card: Scorecard, path: str | PathLike[str]) -> None:
    write_all([card], path)


def write_all(cards: Sequence[Scorecard], path: str | PathLike[str]) -> None:
    check_results_path(path)
    suffix = Path(path).suffix.lower()
    columns = _columns(cards)
    if suffix == ".csv":
        columns = {name: [defused(value) for value in values] for name, values in columns.items()}
    table = _table(columns)
    try:
        # Opened here because Arrow reads some names as addresses of remote stores.
        with Path(path).open("wb") as file:
            _write(table, file, suffix)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}). Choose another place.") from error


def _columns(cards: Sequence[Scorecard]) -> dict[str, list[Any]]:
    rows = [row for card in cards for row in _rows(card)]
    return {name: _follow(rows, steps) for name, (_, *steps) in _COLUMNS.items()}


def _rows(card: Scorecard) -> list[Any]:
    # Each row carries its verdict, so that revealed results stay marked `invalid` wherever they travel.
    verdicts = {variant: verdict.verdict for variant, verdict in card.verdicts.items()}
    diluted = {(each.metric, each.variant): plain(each) for each in card.diluted}
    return [
        plain(result)
        | {"experiment": card.experiment, "verdict": verdicts.get(result.variant)}
        | {"spoiled_by": ",".join(result.spoiled_by) or None}
        | {"diluted": None if result.segment else diluted.get((result.metric, result.variant))}
        for result in card.results
    ]


def _follow(values: list[Any], steps: list[str | int]) -> list[Any]:
    for step in steps:
        values = [None if value is None else value[step] for value in values]
    return values


def _table(columns: dict[str, list[Any]]) -> pa.Table:
    import pyarrow as pa

    return pa.table(columns, schema=pa.schema({name: pa.type_for_alias(kind) for name, (kind, *_) in _COLUMNS.items()}))


def defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _write(table: pa.Table, file: BinaryIO, suffix: str) -> None:
    from pyarrow import csv, ipc, parquet

    if suffix == ".csv":
        csv.write_csv(table, file)
    elif suffix == ".parquet":
        parquet.write_table(table, file)
    else:
        with ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
