"""`twyman.analyze_all`: a spec's experiments, with one read of the logs for those that ran together."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from twyman.analysis.job import Reporter, silent
from twyman.analysis.pooling import Wanted, concurrent
from twyman.api import outputs
from twyman.api.analysis import analyze
from twyman.api.report import Report
from twyman.api.sharing import sharing
from twyman.api.specs import find_spec, parse_as_of, read_spec
from twyman.engines import engine_for
from twyman.engines.limits import limited
from twyman.errors import InputError
from twyman.render import table
from twyman.spec.values import in_zone

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Reports(Mapping[str, Report]):
    """The reports by experiment. One that could not be analysed is in `errors`, and raises its error if asked for."""

    reports: Mapping[str, Report]
    errors: Mapping[str, str]
    _read_files: frozenset[Path] = frozenset()

    def __getitem__(self, key: str) -> Report:
        if key in self.errors:
            raise InputError(self.errors[key])
        return self.reports[key]

    def __contains__(self, key: object) -> bool:
        return key in self.reports

    def __iter__(self) -> Iterator[str]:
        return iter(self.reports)

    def __len__(self) -> int:
        return len(self.reports)

    def to_dict(self) -> dict[str, Any]:
        return {"reports": {key: each.to_dict() for key, each in self.items()}, "errors": dict(self.errors)}

    def to_arrow(self) -> "pa.Table":
        return table.to_arrow(*self.values())

    def write_results(self, path: str | os.PathLike[str]) -> None:
        """One table with every experiment's rows."""
        table.write_all(list(self.values()), outputs.target(path, self._read_files))

    def write_html(self, folder: str | os.PathLike[str]) -> None:
        """A page for each experiment, named by its key."""
        try:
            Path(folder).mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot be made a folder ({error.strerror}). Choose another place.") from None
        for key, report in self.items():
            outputs.write_text(Path(folder, f"{quote(key, safe='')}.html"), report.to_html(), self._read_files)

    def __repr__(self) -> str:
        """A line for each experiment."""
        lines = {
            key: ", ".join(f"{each.verdict} ({variant})" for variant, each in report.verdicts.items())
            for key, report in self.items()
        } | dict.fromkeys(self.errors, "not analysed")
        width = max(map(len, lines), default=0)
        return "\n".join(f"{key:{width}}  {line}" for key, line in lines.items())


def analyze_all(
    spec: object,
    experiments: Sequence[str] | None = None,
    *,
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
) -> Reports:
    """Analyse a spec's `experiments`, or all of them. Each report is what `analyze` gives with these arguments.

    Raises `InputError` for what no experiment could survive, such as a spec that cannot be read or an engine that
    cannot be reached. An error in one experiment goes to `Reports.errors`.
    """
    if not (find_spec(spec) or isinstance(spec, Mapping)):
        raise InputError("Several experiments are analysed from a spec. Name a twyman.yaml, or write one with `init`.")
    read, frames, tell = read_spec(spec, {}), frames or {}, progress or silent
    named = [experiments] if isinstance(experiments, str) else experiments
    keys = dict.fromkeys(read.experiment(key)[0] for key in (read.project.experiments if named is None else named))
    if not read.project.experiments:
        read.experiment(None)  # which says how to add one
    engine, now, given = engine_for(engine, frames.values()), datetime.now(UTC), parse_as_of(as_of)
    until = now if given is None or in_zone(given, read.project.timezone) > now else given  # one moment for them all
    reports, errors = {}, {}

    def run(key: str) -> Report:
        return analyze(
            read, experiment=key, as_of=until, frames=frames, history=history, reveal=reveal, randomised=randomised,
            engine=engine, sql=sql, progress=lambda step: tell(f"{key}: {step}"),
        )  # fmt: skip

    with limited(memory_limit, spill_folder):
        for group in concurrent([Wanted(read, key, until, frames) for key in keys]):
            with sharing(group, engine, tell):
                for each in group:
                    try:
                        reports[each.key] = run(each.key)
                    except InputError as error:
                        errors[each.key] = str(error)
    files = {file for report in reports.values() for file in report._read_files}
    files |= {path} if (path := find_spec(spec)) else set()
    return Reports({key: reports[key] for key in keys if key in reports}, errors, frozenset(files))
