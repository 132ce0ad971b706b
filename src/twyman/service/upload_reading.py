"""What a worker makes of an uploaded file: its scorecard if it can, and in any case what the form needs."""

import gzip
import zipfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from python_calamine import CalamineError, CalamineWorkbook

from twyman.analysis import cohort, guess, summary_file, summary_study
from twyman.analysis.assemble import assemble
from twyman.analysis.columns import Columns
from twyman.analysis.job import Job
from twyman.analysis.study import Study
from twyman.analysis.table import Table
from twyman.engines import open_engine
from twyman.engines.inputs.files import File, Format, find_files
from twyman.errors import InputError
from twyman.query.relation import Relation, lookup
from twyman.scorecard import Scorecard
from twyman.service import upload_words
from twyman.service.upload_words import ROLES
from twyman.service.workers import Progress
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.location import Location
from twyman.spec.logs import Spelling
from twyman.spec.table import summary_options, table_options

MOST_UNPACKED_BYTES = 4 * 2**30
KEYS = ("variant", "unit", "cluster")  # the settings that name a column

_ATTRIBUTES = ("segments", "covariates")


@dataclass(frozen=True)
class Part:
    """What one column, or a ratio of two, is for."""

    name: str
    role: str = ""  # a key of ROLES, or empty for none
    goal: str = ""
    tolerance: str = ""


@dataclass
class Choices:
    """As typed. What is left out is guessed."""

    settings: dict[str, str] = field(default_factory=dict)  # by the name of the option
    parts: dict[str, Part] = field(default_factory=dict)
    weights: dict[str, str] = field(default_factory=dict)

    def options(self) -> dict[str, object]:
        keys = [self.settings.get(key) for key in KEYS]
        used = [each for each in self.parts.values() if each.role in ROLES and each.name not in keys]
        given: dict[str, object] = {role: [each.name for each in used if each.role == role] for role in ROLES}
        given["guardrails"] = {each.name: each.tolerance or None for each in used if each.role == "guardrails"}
        given["goals"] = {each.name: each.goal for each in used if each.goal and each.role not in _ATTRIBUTES}
        if any(self.weights.values()):
            given["weights"] = {name: weight or None for name, weight in self.weights.items()}
        # A metric of speed needs a place on the scorecard too.
        given["metrics"] = [each.name for each in used if each.role in ("metrics", "latency")]
        return {name: value for name, value in (given | self.settings).items() if value and name != "experiment"}


@dataclass
class Reading:
    choices: Choices  # with the guesses filled in
    is_summary: bool = False
    is_text: bool = False
    sheets: list[str] = field(default_factory=list)
    experiments: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # of a summary, its metrics
    variants: list[str] = field(default_factory=list)
    card: Scorecard | None = None
    mistakes: dict[str, str] = field(default_factory=dict)

    @property
    def likely_oec(self) -> str | None:
        """Only ever suggested: a verdict rests on a metric that a person chose."""
        parts = self.choices.parts.values()
        if any(each.role == "oec" for each in parts):
            return None
        names = [each.name for each in parts if each.role == "metrics"]
        likely = [name for name in names if guess.is_outcome(name)]
        likely += [name for name in names if guess.is_money(name) or len(names) == 1]
        return next(iter(likely), None)


def read(location: Location, choices: Choices, progress: Progress) -> Reading:
    reading = Reading(choices)
    try:
        spelling = {key: value for key, value in choices.settings.items() if key in Spelling.model_fields}
        progress(f"Opening {location.label}")
        for file in find_files(location):
            _survey(file, reading)
        location = replace(location, **table_options(spelling).spelling)
        with closing(open_engine()) as engine:
            job, relation = Job(engine, progress), engine.attach(location)
            reading.is_summary = all(lookup(relation, name) for name in summary_file.COLUMNS)
            study = _summary(job, location, reading) if reading.is_summary else _table(job, location, relation, reading)
            _settle(assemble(study, reveal=False, report=progress), reading)
    except InputError as error:
        reading.mistakes = upload_words.by_field(str(error))
    return reading


def _survey(file: File, reading: Reading) -> None:
    reading.is_text = file.format in (Format.DELIMITED, Format.JSON)
    if _unpacked_size(file) > MOST_UNPACKED_BYTES:
        raise InputError(f"{file.label} unpacks to over {MOST_UNPACKED_BYTES // 2**30} GiB. Save it as Parquet.")
    if file.format is Format.WORKBOOK:
        with suppress(CalamineError), file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            reading.sheets = book.sheet_names


def _unpacked_size(file: File) -> int:
    with suppress(EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):  # the reader explains a damaged file
        if file.gzipped:
            with gzip.open(file.path) as stream:
                return stream.seek(MOST_UNPACKED_BYTES + 1)
        if file.format is Format.WORKBOOK:
            with zipfile.ZipFile(file.path) as archive:
                return sum(each.file_size for each in archive.infolist())
    return 0


def _table(job: Job, location: Location, relation: Relation, reading: Reading) -> Study:
    choices, given = reading.choices, reading.choices.options()
    reading.columns = [column.name for column in relation.columns]
    _suppose([column.name for column in relation.columns if guess.is_measurement(column)], reading)
    options = table_options(given)
    columns = Columns(relation, options)
    choices.settings |= {"variant": columns.variant.name} | ({"unit": columns.unit.name} if columns.unit else {})
    table = Table(job, location, options)
    found = cohort.dimension(job.engine, "variant", "variant", MAX_VARIANTS)
    reading.variants = [] if found.has_other else sorted(found.values)
    return table.study()


def _summary(job: Job, location: Location, reading: Reading) -> Study:
    given, summaries = reading.choices.options(), summary_file.read(job.engine, location)
    reading.experiments = [each.name for each in summaries] if summaries[1:] else []
    chosen = summary_study.choose(summaries, reading.choices.settings.get("experiment"), location.label)
    reading.columns, reading.variants = list(chosen.metrics), sorted(chosen.variants)
    _suppose(reading.columns, reading)
    return summary_study.Summarised(chosen, summary_options(given)).study()


def _suppose(metrics: list[str], reading: Reading) -> None:
    """What the form shows at first, should the analysis not get as far as its own guesses."""
    if not reading.choices.parts:
        reading.choices.parts = {name: Part(name, "metrics", guess.goal(name)) for name in metrics}
        reading.choices.parts |= {
            name: Part(name, "", guess.goal(name)) for name in reading.columns if name not in metrics
        }


def _settle(card: Scorecard, reading: Reading) -> None:
    """The form says what the scorecard did."""
    reading.card, parts = upload_words.reworded(card), reading.choices.parts
    reading.choices.settings["control"] = card.control
    goals = {each.name: each.goal for each in card.metrics}
    for name, part in parts.items():
        if name in goals:
            parts[name] = replace(part, role=part.role or "metrics", goal=goals[name])
        elif part.role == "metrics":
            parts[name] = replace(part, role="")
