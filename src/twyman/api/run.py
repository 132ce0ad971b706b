"""One call of `twyman.analyze`. What only some inputs need is imported where it is used."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

# First, because at the end of a long chain of imports it makes CPython map and unmap stack memory thousands of times.
import scipy.special  # noqa: F401

from twyman.analysis.assemble import assemble
from twyman.analysis.job import Job, Reporter
from twyman.analysis.study import Study
from twyman.analysis.table import Table
from twyman.api.inputs import locate
from twyman.engines import open_engine
from twyman.scorecard import Scorecard
from twyman.spec.location import Location
from twyman.spec.table import SummaryOptions, summary_options, table_options

if TYPE_CHECKING:
    from twyman.analysis.history.archive import Archive


@dataclass
class Run:
    """One call, which may take several jobs: the history, the experiment, and the one that it replicates."""

    engine: object
    progress: Reporter
    history: Sequence[Location]
    reveal: bool
    keeps_sql: bool
    randomised: bool
    files: set[Path] = field(default_factory=set)
    statements: list[str] = field(default_factory=list)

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
        from twyman.analysis import summary_file, summary_study

        options = summary_options(given)
        location = locate(data, "summary", **options.spelling)
        with self._job() as job:
            chosen = summary_study.choose(summary_file.read(job.engine, location), key, location.label)
        study = summary_study.Summarised(chosen, options).study()
        return self._judge(study, self._archive(self.history, options.control))

    def _judge(self, study: Study, archive: "Archive | None") -> Scorecard:
        study = replace(study, is_randomised=self.randomised)
        if archive:
            from twyman.analysis.history.priors import with_priors

            study = with_priors(study, archive)
        return assemble(study, reveal=self.reveal, report=self.progress)

    def _archive(self, locations: Sequence[Location], control: str | None) -> "Archive | None":
        if not locations:
            return None
        from twyman.analysis.history.archive import Archive
        from twyman.analysis.history.reading import Reader

        with self._job() as job:
            reader = Reader(job, SummaryOptions.model_validate({"control": control}))
            found = reader.read(locations)
        self.files |= reader.files
        return Archive(found)

    def _job(self) -> AbstractContextManager[Job]:
        return self._own_job()

    @contextmanager
    def _own_job(self) -> Iterator[Job]:
        with closing(open_engine(self.engine)) as engine:
            yield Job(engine, self.progress)
            self.files |= engine.files
            if self.keeps_sql:  # laying the queries out takes longer than running a small job
                self.statements += engine.statements
