"""`twyman.analyze`: a table, a summary or a spec in, a report out."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Literal, TypedDict, Unpack

from twyman.analysis.job import Reporter, silent
from twyman.api.inputs import locate_each
from twyman.api.report import Origin, Report
from twyman.api.run import Run
from twyman.api.specs import find_spec, is_spec, parse_as_of, read_spec
from twyman.engines import engine_for
from twyman.engines.limits import limited
from twyman.errors import InputError, suggest
from twyman.scorecard import Correction, Goal
from twyman.spec.connections import Connection
from twyman.spec.location import DateOrder, DecimalMark, Location

Names = str | Sequence[str]
Share = str | float

_SWITCHES = ("open_ended", "blind", "segment_pairs", "surface", "omnibus")


class TableArguments(TypedDict, total=False):
    """Each is the option of the same name in `twyman analyze`."""

    variant: str | None
    control: str | int | None
    unit: str | None
    cluster: str | None
    factors: Names | None
    surface: bool | None
    blocks: str | None
    trials: str | None
    permute: Names | None
    permutations: int | None
    omnibus: bool | None
    oec: Names | None
    guardrails: Names | Mapping[str, Share | None] | None
    metrics: Names | None
    quality: Names | None
    latency: Names | None
    segments: Names | None
    segment_pairs: bool | None
    covariates: Names | None
    weights: str | Mapping[str, float] | None
    goals: str | Mapping[str, Goal] | None
    mde: Share | None
    plausible: Share | None
    alpha: Share | None
    sides: Literal[1, 2] | None
    correction: Correction | None
    ship_p: Share | None
    duration: str | timedelta | None
    open_ended: bool | None
    min_units: int | None
    blind: bool | None
    empty: Literal["zero", "skip"] | None
    encoding: str | None
    sheet: str | None
    decimal: DecimalMark | None
    dates: DateOrder | None


def analyze(
    data: object = None,
    *,
    table: str | None = None,
    connection: str | None = None,
    summary: bool = False,
    experiment: str | None = None,
    as_of: str | date | None = None,
    frames: Mapping[str, object] | None = None,
    history: object = None,
    reveal: bool = False,
    randomised: bool = False,
    engine: object = "duckdb",
    memory_limit: str | int | None = None,
    spill_folder: str | os.PathLike[str] | None = None,
    sql: bool = False,
    progress: Reporter | None = None,
    **options: Unpack[TableArguments],
) -> Report:
    """Analyse an experiment.

    `data` is a table (a file, glob or folder; a pandas, Polars or Arrow frame), a spec (the path of a YAML
    file, or a dict of the same shape) or, with `summary=True`, a table of summary statistics. `options` describe a
    table or a summary. `experiment`, `as_of` and `frames` go with a spec: `frames` maps `exposures` or a source's
    name to a frame that stands in for its path. `history` is what `twyman.history` reads, or a list of such, and
    shapes the expected lifts. `reveal` keeps the results when a trust check blocks them. `randomised` says that the
    assignment is known to be random, so the report need not say that it assumes so. `sql` keeps the queries in
    `Report.sql`. `engine` is a URL or a SparkSession. `table`, in place of `data`, names a table of that engine, or of
    the database whose URL is `connection`. Past `memory_limit`, such as "2GB", DuckDB spills to `spill_folder`.

    Raises `InputError`, with the place and the cure, for input that cannot be used.
    """
    given = given_options("analyze", options)
    data = _or_table(data, table, connection)
    spec_path = find_spec(data)
    engine = engine_for(engine, [data, *(frames or {}).values()])
    settings = engine, progress or silent, locate_each(history, "history"), reveal, sql, randomised
    origin = Origin(engine, is_revealed=reveal)
    run: Run
    with limited(memory_limit, spill_folder):
        if is_spec(data):
            from twyman.api.log_run import LogRun

            if summary:
                raise InputError("--summary takes a file or a frame of summary statistics, and this is a spec.")
            spec = read_spec(data, given)
            origin = replace(origin, connections=spec.project.connections, folder=spec.folder)
            run = LogRun(*settings)
            card = run.logs(spec, experiment, parse_as_of(as_of), frames or {})
        else:
            _refuse_spec_options(summary, experiment, bool(as_of or frames))
            run = Run(*settings)
            card = run.summary(data, experiment, given) if summary else run.table(data, given)
    files = frozenset({*run.files, *([spec_path.absolute()] if spec_path else [])})
    return Report.of(card, sql=tuple(run.statements), read_files=files, origin=origin)


def _refuse_spec_options(summary: bool, experiment: str | None, has_others: bool) -> None:
    if summary and has_others:
        raise InputError("--as-of and frames go with a spec. A summary is read to its last day: leave them out.")
    if not summary and (experiment or has_others):
        raise InputError("--experiment, --as-of and frames go with a spec. A table is analysed whole: leave them out.")


def _or_table(data: object, table: str | None, connection: str | None) -> object:
    if (data is None) == (table is None):
        raise InputError("Name one input: a file, a frame or a spec, or else a database's table with --table.")
    if connection and not table:
        raise InputError("--connection goes with --table. A spec names its own under `connections`.")
    if table is None:
        return data
    return Location(table, table=table, connection=Connection(url=connection) if connection else None)


def given_options(function: str, options: Mapping[str, object]) -> dict[str, object]:
    for name in options.keys() - TableArguments.__optional_keys__:
        raise TypeError(f"{function}() has no option '{name}'. {suggest(name, TableArguments.__optional_keys__)}")
    # A notebook passes NumPy's numbers and slices of `frame.columns`.
    plain = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in options.items()}
    return {name: value for name, value in plain.items() if value is not None and (value or name not in _SWITCHES)}
