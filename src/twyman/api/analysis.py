"""`twyman.analyze`: a table, a summary or a spec in, a report out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from twyman.analysis import log_study, summary_file, summary_study
from twyman.analysis.assemble import assemble
from twyman.analysis.history.archive import Archive
from twyman.analysis.history.past import Past
from twyman.analysis.history.priors import with_priors
from twyman.analysis.history.reading import Reader
from twyman.analysis.history.replication import beside
from twyman.analysis.job import Job, Reporter, silent
from twyman.analysis.logs import Logs
from twyman.analysis.pooling import Wanted
from twyman.analysis.study import Study
from twyman.analysis.table import Table
from twyman.api import sharing
from twyman.api.inputs import locate, locate_each
from twyman.api.report import Origin, Report
from twyman.engines import engine_for, open_engine
from twyman.engines.limits import limited
from twyman.errors import InputError, suggest
from twyman.scorecard import Correction, Goal, Scorecard
from twyman.spec.connections import Connection
from twyman.spec.load import Spec, from_mapping, load
from twyman.spec.location import DateOrder, DecimalMark, Location
from twyman.spec.population import Exclusion
from twyman.spec.table import SummaryOptions, summary_options, table_options
from twyman.spec.values import parse_moment

SPEC_NAME = "twyman.yaml"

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
    run = _Run(engine, progress or silent, locate_each(history, "history"), reveal, sql, randomised)
    origin = Origin(engine, is_revealed=reveal)
    with limited(memory_limit, spill_folder):
        if spec_path or isinstance(data, Mapping | Spec):
            if summary:
                raise InputError("--summary takes a file or a frame of summary statistics, and this is a spec.")
            spec = read_spec(data, given)
            origin = replace(origin, connections=spec.project.connections, folder=spec.folder)
            card = run.logs(spec, experiment, parse_as_of(as_of), frames or {})
        elif summary:
            if as_of or frames:
                raise InputError(
                    "--as-of and frames go with a spec. A summary is read to its last day: leave them out."
                )
            card = run.summary(data, experiment, given)
        elif experiment or as_of or frames:
            raise InputError(
                "--experiment, --as-of and frames go with a spec. A table is analysed whole: leave them out."
            )
        else:
            card = run.table(data, given)
    files = frozenset({*run.files, *([spec_path.absolute()] if spec_path else [])})
    return Report.of(card, sql=tuple(run.statements), read_files=files, origin=origin)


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
    return {name: value for name, value in options.items() if value is not None and (value or name not in _SWITCHES)}


def find_spec(data: object) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data)
    if os.path.isfile(path / SPEC_NAME):  # noqa: PTH113, which raises on a name that is too long
        return path / SPEC_NAME
    return path if path.suffix.lower() in (".yaml", ".yml") else None


def read_spec(data: object, given: Mapping[str, object]) -> Spec:
    """`given` holds the options for a table, which a spec has no use for."""
    if isinstance(data, Spec):
        return data
    spec = from_mapping(data) if isinstance(data, Mapping) else load(find_spec(data) or Path(SPEC_NAME))
    for name in given:
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} is for a table. Here the plan is in {spec.label}: make the change there.")
    return spec


def parse_as_of(as_of: str | date | None) -> datetime | None:
    try:
        return None if as_of is None else parse_moment(as_of)
    except ValueError as error:
        raise InputError(f"--as-of: {error}.") from None


@dataclass
class _Run:
    """One call, which may take several jobs: the history, the experiment, and the one that it replicates."""

    engine: object
    progress: Reporter
    history: Sequence[Location]
    reveal: bool
    keeps_sql: bool
    randomised: bool
    files: set[Path] = field(default_factory=set)
    statements: list[str] = field(default_factory=list)
    shared: sharing.Shared | None = None

    def table(self, data: object, given: Mapping[str, object]) -> Scorecard:
        options = table_options(given)
        archive = self._archive(self.history, options.control)
        location = locate(data, "table", **options.spelling)
        with self._job() as job:
            if options.factors:
                from twyman.analysis.designs.factor_table import scorecard

                return scorecard(job, location, options, lambda study: self._judge(study, archive))
            return self._judge(Table(job, location, options).study(), archive)

    def summary(self, data: object, key: str | None, given: Mapping[str, object]) -> Scorecard:
        options = summary_options(given)
        location = locate(data, "summary", **options.spelling)
        with self._job() as job:
            chosen = summary_study.choose(summary_file.read(job.engine, location), key, location.label)
        study = summary_study.Summarised(chosen, options).study()
        return self._judge(study, self._archive(self.history, options.control))

    def logs(self, spec: Spec, key: str | None, as_of: datetime | None, frames: Mapping[str, object]) -> Scorecard:
        key, plan = spec.experiment(key)
        wanted = Wanted(spec, key, as_of, frames)
        with ExitStack() as stack:
            shared = sharing.current()
            if shared is None and (wanted.scans > 1 or plan.replicates or plan.exclude):
                shared = stack.enter_context(sharing.sharing([wanted], self.engine, self.progress))
            if shared:
                # Alone it may succeed, and otherwise its error is the one that names the place.
                with suppress(InputError):
                    return replace(self, shared=shared)._logs(spec, key, as_of, frames)
        return self._logs(spec, key, as_of, frames)

    def _logs(self, spec: Spec, key: str, as_of: datetime | None, frames: Mapping[str, object]) -> Scorecard:
        plan = spec.project.experiments[key]
        archive = self._archive(self.history, plan.control) if self.history else self._spec_archive(spec, plan.control)
        original = None
        if plan.replicates in spec.project.experiments:
            with self._job() as job:
                study = log_study.study(Logs(job, spec, plan.replicates, frames), as_of)
                original = Past.model_validate(assemble(study, reveal=False, report=self.progress))
        elif plan.replicates:
            original = _reported(spec, key, plan.replicates, archive)
        with self._job() as job:
            study = log_study.study(Logs(job, spec, key, frames), as_of)
            # A range that ends at the start, such as a warm-up, takes only history.
            kept = tuple(each for each in plan.exclude if each.end and each.end == plan.start)
            if kept != plan.exclude:
                whole = _with_exclusions(spec, key, kept)
                study = replace(study, unexcluded=lambda: self._logs(whole, key, as_of, frames).verdicts)
            card = self._judge(study, archive)
        return beside(card, original) if original else card

    def _judge(self, study: Study, archive: Archive | None) -> Scorecard:
        study = replace(study, is_randomised=self.randomised)
        return assemble(with_priors(study, archive) if archive else study, reveal=self.reveal, report=self.progress)

    def _spec_archive(self, spec: Spec, control: str) -> Archive | None:
        if (path := spec.project.history) is None:
            return None
        try:
            return self._archive([replace(locate(path, "history"), folder=spec.folder)], control)
        except InputError as error:
            raise spec.error(("history",), str(error)) from None

    def _archive(self, locations: Sequence[Location], control: str | None) -> Archive | None:
        if not locations:
            return None
        with self._job() as job:
            reader = Reader(job, SummaryOptions.model_validate({"control": control}))
            found = reader.read(locations)
        self.files |= reader.files
        return Archive(found)

    @contextmanager
    def _job(self) -> Iterator[Job]:
        with ExitStack() as stack:
            if self.shared:
                job = stack.enter_context(self.shared.job(self.progress))
            else:
                job = Job(stack.enter_context(closing(open_engine(self.engine))), self.progress)
            yield job
            self.files |= job.engine.files
            if self.keeps_sql:  # laying the queries out takes longer than running a small job
                self.statements += self.shared.new_statements() if self.shared else job.engine.statements


def _with_exclusions(spec: Spec, key: str, exclusions: tuple[Exclusion, ...]) -> Spec:
    plans = spec.project.experiments | {key: spec.project.experiments[key].model_copy(update={"exclude": exclusions})}
    return replace(spec, project=spec.project.model_copy(update={"experiments": plans}))


def _reported(spec: Spec, key: str, original: str, archive: Archive | None) -> Past:
    reports = archive.by_name if archive else {}
    if original in reports:
        return reports[original]
    others = [name for name in (*spec.project.experiments, *reports) if name != key]
    where = "here or in the history" if archive else "here, and no `history` of reports to look in"
    message = f"there is no experiment '{original}' {where}. {suggest(original, others)}"
    raise spec.error(("experiments", key, "replicates"), message)
