"""`twyman.aa`: a spec or a table in, each metric's error rates on its own data out."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Unpack

from twyman.analysis.aa.harness import Harness
from twyman.analysis.aa.outcome import Calibration
from twyman.analysis.job import Job, Reporter, silent
from twyman.analysis.table import Table
from twyman.api import outputs
from twyman.api.analysis import TableArguments, given_options
from twyman.api.inputs import locate
from twyman.api.shown import Shown
from twyman.api.specs import find_spec, parse_as_of, read_spec
from twyman.engines import engine_for, open_engine
from twyman.errors import InputError
from twyman.spec.table import table_options

FEWEST_RUNS, MOST_RUNS = 100, 10_000  # past the most, the buckets limit the precision and the runs do not


@dataclass(frozen=True, repr=False)
class AAReport(Shown, outputs.Page, Calibration):
    """Prints as the command does, and renders as a page in a notebook."""

    _read_files: frozenset[Path] = field(default=frozenset(), compare=False)

    def to_text(self) -> str:
        from twyman.render.aa import to_text

        return to_text(self)

    def to_html(self) -> str:
        from twyman.render.aa_page import to_html

        return to_html(self)

    def _repr_html_(self) -> str:
        from twyman.render.aa_page import to_html

        return to_html(self, embedded=True)


def aa(
    data: object,
    *,
    experiment: str | None = None,
    runs: int = 1000,
    seed: int = 0,
    as_of: str | date | None = None,
    frames: Mapping[str, object] | None = None,
    engine: object = "duckdb",
    progress: Reporter | None = None,
    **options: Unpack[TableArguments],
) -> AAReport:
    """Split the units at random `runs` times, at the planned weights, and count each metric's false positives.

    `data` is a spec or a table, and the other arguments are those of `twyman.analyze`. The same data and `seed` give
    the same figures.

    Raises `InputError`, with the place and the cure, for input that cannot be used.
    """
    given, spec_path = given_options("aa", options), find_spec(data)
    if not FEWEST_RUNS <= runs <= MOST_RUNS:
        raise InputError(f"--runs: {runs:,} is out of range. Choose from {FEWEST_RUNS} to {MOST_RUNS:,}.")
    if seed < 0:
        raise InputError(f"--seed: {seed} is negative. Choose 0 or more.")
    with closing(open_engine(engine_for(engine, [data, *(frames or {}).values()]))) as connection:
        harness = Harness(Job(connection, progress or silent), runs, seed)
        if spec_path or isinstance(data, Mapping):
            found = harness.logs(read_spec(data, given), experiment, parse_as_of(as_of), frames or {})
        elif experiment or as_of or frames:
            raise InputError("--experiment, --as-of and frames go with a spec. A table is split whole: leave them out.")
        else:
            chosen = table_options(given)
            found = harness.table(Table(harness.job, locate(data, "table", **chosen.spelling), chosen))
        files = frozenset({*connection.files, *([spec_path.absolute()] if spec_path else [])})
    return AAReport(**vars(found), _read_files=files)
