"""One call of `twyman.analyze` on a spec."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from twyman.analysis import log_study
from twyman.analysis.assemble import assemble
from twyman.analysis.history.archive import Archive
from twyman.analysis.history.past import Past
from twyman.analysis.history.replication import beside
from twyman.analysis.job import Job
from twyman.analysis.logs import Logs
from twyman.analysis.pooling import Wanted
from twyman.api import sharing
from twyman.api.inputs import locate
from twyman.api.run import Run
from twyman.errors import InputError, suggest
from twyman.scorecard import Scorecard
from twyman.spec.load import Spec
from twyman.spec.population import Exclusion


@dataclass
class LogRun(Run):
    shared: sharing.Shared | None = None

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

    def _spec_archive(self, spec: Spec, control: str) -> Archive | None:
        if (path := spec.project.history) is None:
            return None
        try:
            return self._archive([replace(locate(path, "history"), folder=spec.folder)], control)
        except InputError as error:
            raise spec.error(("history",), str(error)) from None

    def _job(self) -> AbstractContextManager[Job]:
        return self._shared_job(self.shared) if self.shared else super()._job()

    @contextmanager
    def _shared_job(self, shared: sharing.Shared) -> Iterator[Job]:
        with shared.job(self.progress) as job:
            yield job
            self.files |= job.engine.files
            if self.keeps_sql:
                self.statements += shared.new_statements()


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
