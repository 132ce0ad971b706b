"""`twyman.analyze`: a table or a spec in, a report out."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from twyman.analysis.assemble import Study, assemble
from twyman.analysis.job import Job, Reporter
from twyman.analysis.logs import Logs
from twyman.analysis.table import Table
from twyman.api.report import Report
from twyman.engines import open_engine
from twyman.errors import InputError, suggest
from twyman.scorecard import Correction, Goal
from twyman.spec.load import Spec, from_mapping, load
from twyman.spec.location import DateOrder, DecimalMark, Location
from twyman.spec.table import table_options
from twyman.spec.values import parse_moment

SPEC_NAME = "twyman.yaml"

Names = str | Sequence[str]
Share = str | float


class TableArguments(TypedDict, total=False):
    """Each is the option of the same name in `twyman analyze`."""

    variant: str | None
    control: str | int | None
    unit: str | None
    cluster: str | None
    oec: Names | None
    guardrails: Names | Mapping[str, Share | None] | None
    metrics: Names | None
    segments: Names | None
    covariates: Names | None
    weights: str | Mapping[str, float] | None
    goals: str | Mapping[str, Goal] | None
    mde: Share | None
    alpha: Share | None
    sides: Literal[1, 2] | None
    correction: Correction | None
    ship_p: Share | None
    empty: Literal["zero", "skip"] | None
    encoding: str | None
    sheet: str | None
    decimal: DecimalMark | None
    dates: DateOrder | None


def analyze(
    data: object,
    *,
    experiment: str | None = None,
    as_of: str | date | None = None,
    frames: Mapping[str, object] | None = None,
    reveal: bool = False,
    engine: str = "duckdb",
    sql: bool = False,
    progress: Reporter | None = None,
    **options: Unpack[TableArguments],
) -> Report:
    """Analyse an experiment.

    `data` is a table (a file, glob or folder; a pandas, Polars or Arrow frame) or a spec (the path of a YAML
    file, or a dict of the same shape). `options` describe a table. `experiment`, `as_of` and `frames` go with a
    spec: `frames` maps `exposures` or a source's name to a frame that stands in for its path. `reveal` keeps the
    results when a trust check blocks them, and `sql` keeps the queries in `Report.sql`.

    Raises `InputError`, with the place and the cure, for input that cannot be used.
    """
    for name in options.keys() - TableArguments.__optional_keys__:
        raise TypeError(f"analyze() has no option '{name}'. {suggest(name, TableArguments.__optional_keys__)}")
    given = {name: value for name, value in options.items() if value is not None}
    spec_path = _spec_path(data)
    spec = load(spec_path) if spec_path else from_mapping(data) if isinstance(data, Mapping) else None
    if spec is None and (experiment or as_of or frames):
        raise InputError("--experiment, --as-of and frames go with a spec. A table is analysed whole: leave them out.")
    if spec is not None and given:
        flag = next(iter(given)).replace("_", "-")
        raise InputError(f"--{flag} is for a table. Here the plan is in {spec.label}: make the change there.")

    with closing(open_engine(engine)) as connection:
        job = Job(connection, progress or (lambda _: None))
        study = _table(job, data, given) if spec is None else _logs(job, spec, experiment, as_of, frames or {})
        card = assemble(study, reveal=reveal)
        files = frozenset({*connection.files, *([spec_path.absolute()] if spec_path else [])})
        return Report.of(card, sql=tuple(connection.statements) if sql else (), read_files=files)


def _spec_path(data: object) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data)
    if os.path.isfile(path / SPEC_NAME):  # noqa: PTH113, which raises on a name that is too long
        return path / SPEC_NAME
    return path if path.suffix.lower() in (".yaml", ".yml") else None


def _table(job: Job, data: object, given: Mapping[str, object]) -> Study:
    options = table_options(given)
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    location = Location(path or "table", path, frame=None if path else data, **options.spelling)
    return Table(job, location, options).study()


def _logs(job: Job, spec: Spec, key: str | None, as_of: str | date | None, frames: Mapping[str, object]) -> Study:
    try:
        moment: datetime | None = None if as_of is None else parse_moment(as_of)
    except ValueError as error:
        raise InputError(f"--as-of: {error}.") from None
    return Logs(job, spec, key, frames).study(moment)
