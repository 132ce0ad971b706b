"""Past experiments from files: JSON reports as they are, and summaries as one look at their last day."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from twyman.analysis import summary_file
from twyman.analysis.assemble import assemble
from twyman.analysis.history.past import Past
from twyman.analysis.job import Job
from twyman.analysis.summary_file import Summary
from twyman.analysis.summary_study import Summarised
from twyman.engines.inputs.files import File, Format, find_files
from twyman.engines.inputs.parts import naming
from twyman.errors import InputError, suggest
from twyman.query.relation import plain_name
from twyman.scorecard import Scorecard
from twyman.spec.location import Location
from twyman.spec.problem import dotted
from twyman.spec.table import SummaryOptions
from twyman.spec.values import fold

SCHEMA = 1
MOST_REPORT_BYTES = 256 * 2**20
_CURE = "Write it again with `twyman analyze --json`, or move it out of the history."


class Reader:
    """`options` say how to judge summaries. A report has been judged already."""

    def __init__(self, job: Job, options: SummaryOptions) -> None:
        self._job = job
        self._options = options
        self.files: set[Path] = set()
        self.summaries: list[Summary] = []
        self.unjudged: list[str] = []

    def read(self, locations: Iterable[Location]) -> list[Past]:
        return [past for location in locations for past in self._read(location)]

    def require_options_used(self) -> None:
        """A name that fits no summary is a slip, which would otherwise pass in silence."""
        options = self._options
        metrics = {plain_name(name): name for summary in self.summaries for name in summary.metrics}
        variants = {fold(name): name for summary in self.summaries for name in summary.variants}
        for flag, names, known, same in [
            ("--oec", options.oec, metrics, plain_name),
            ("--goals", options.goals, metrics, plain_name),
            ("--control", [options.control] if options.control else [], variants, fold),
        ]:
            for name in names:
                if not self.summaries:
                    raise InputError(f"{flag} is for summaries, and a report keeps its own plan. Leave it out.")
                if same(name) not in known:
                    raise InputError(f"{flag}: no summary has '{name}'. {suggest(name, known.values())}")

    def _read(self, location: Location) -> Iterator[Past]:
        if isinstance(location.frame, Scorecard):
            yield Past.model_validate(location.frame)
            return
        if location.path is None:
            yield from self._summaries(location)
            return
        with naming(location.label):
            files = _files(location)
        for file in files:
            self._job.progress(f"Reading {file.label}")
            self.files.add(file.path.absolute())
            if (report := _report(file)) is not None:
                yield report
            else:
                yield from self._summaries(replace(location, label=file.label, path=str(file.path), folder=Path()))

    def _summaries(self, location: Location) -> Iterator[Past]:
        for summary in summary_file.read(self._job.engine, location):
            self.summaries.append(summary)
            if summary.usable[-1].all(1).any():
                study = Summarised(summary, self._options_for(summary)).study()
                yield Past.model_validate(assemble(study, reveal=False))
            else:  # no metric has a variance: this experiment goes unjudged, and the others still count
                self.unjudged.append(summary.name)
                verdicts = {variant: {"verdict": "undecided"} for variant in summary.variants[1:]}
                blank = {"experiment": summary.name, "verdicts": verdicts, "units": {}, "metrics": (), "results": ()}
                yield Past.model_validate(blank)

    def _options_for(self, summary: Summary) -> SummaryOptions:
        """Experiments differ in their metrics and variants, so each takes the options that fit it."""
        options = self._options
        usable = zip(summary.metrics, summary.usable[-1].all(1), strict=True)
        metrics = {plain_name(name): name for name, is_usable in usable if is_usable}
        oec = options.oec or (summary.metrics if len(summary.metrics) == 1 else ())
        has_control = options.control and fold(options.control) in map(fold, summary.variants)
        fitted = {
            "oec": tuple(metrics[plain_name(name)] for name in oec if plain_name(name) in metrics),
            "diagnostics": tuple(metrics.values()),
            "goals": {name: goal for name, goal in options.goals.items() if plain_name(name) in metrics},
            "control": options.control if has_control else None,
        }
        return options.model_copy(update=fitted)


def _files(location: Location) -> Sequence[File]:
    folder = location.folder / (location.path or "")
    # A team's first experiment has an empty folder for a history.
    is_new = folder.is_dir() and all(each.name.startswith(".") for each in folder.iterdir())
    return [] if is_new else find_files(location)


def _report(file: File) -> Past | None:
    """None for a file that does not claim to be a report."""
    if file.format is not Format.JSON:
        return None
    try:
        with naming(file.label), gzip.open(file.path) if file.gzipped else file.path.open("rb") as stream:
            content = stream.read(MOST_REPORT_BYTES + 1)
    except (EOFError, zlib.error):
        raise InputError(f"{file.label} is a damaged or incomplete gzip file. {_CURE}") from None
    if b'"schema"' not in content.replace(b"\0", b""):  # some shells save their output as UTF-16
        return None
    if len(content) > MOST_REPORT_BYTES:
        raise InputError(
            f"{file.label} holds over {MOST_REPORT_BYTES // 2**20} MiB, the most that is read of a report. "
            "Write it again with fewer segments, or move it out of the history."
        )
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        place = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{file.label}{place}: this report is damaged or incomplete. {_CURE}") from None
    if not isinstance(document, dict) or document.get("schema") != SCHEMA:
        raise InputError(f'{file.label} is not a report with "schema": {SCHEMA}, which this version reads. {_CURE}')
    try:
        return Past.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "this is missing" if first["type"] == "missing" else "this is not what a report holds here"
        raise InputError(f"{file.label}, {dotted(first['loc'])}: {cause}. {_CURE}") from None
