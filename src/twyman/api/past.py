"""`twyman.history`: past reports or summaries in, what they teach out."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields

from twyman.analysis.history.archive import Archive
from twyman.analysis.history.lessons import Lessons
from twyman.analysis.history.reading import Reader
from twyman.analysis.history.review import Review
from twyman.analysis.job import Job, Reporter, silent
from twyman.api.inputs import locate_each
from twyman.api.shown import Shown
from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.scorecard import Goal
from twyman.spec.table import summary_options
from twyman.wording import listed

_SUMMARIES = (
    "Each summary is judged as one look at its last day, against an equal split, and without the guards against "
    "skew. For another plan, write its report with `twyman analyze --summary FILE --json`."
)


@dataclass(frozen=True, repr=False)
class History(Shown, Review):
    """Prints as the command does."""

    def to_text(self) -> str:
        from twyman.render.history import to_text

        return to_text(self)


def history(
    *sources: object,
    long_term: str | None = None,
    oec: str | Sequence[str] | None = None,
    control: str | int | None = None,
    goals: str | Mapping[str, Goal] | None = None,
    progress: Reporter | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> History:
    """Review past experiments.

    Each source is a file, glob or folder of JSON reports and summaries, a `Report`, a frame of summaries, or a list
    of these. `long_term` names the metric that the others should agree with. `oec`, `control` and `goals` say how to
    judge summaries, and `encoding`, `sheet`, `decimal` and `dates` how to read ambiguous ones.

    Raises `InputError`, with the place and the cure, for input that cannot be used.
    """
    given = {"oec": oec, "control": control, "goals": goals}
    given |= {"encoding": encoding, "sheet": sheet, "decimal": decimal, "dates": dates}
    options = summary_options({name: value for name, value in given.items() if value is not None})
    items = [item for source in sources for item in (source if isinstance(source, list | tuple) else [source])]
    with closing(open_engine()) as engine:
        reader = Reader(Job(engine, progress or silent), options)
        found = reader.read(locate_each(items, "history", **options.spelling))
    if not found:
        raise InputError("There are no past experiments here. Save each one's report with `twyman analyze --json`.")
    reader.require_options_used()
    notes = [_SUMMARIES] if reader.summaries else []
    if reader.unjudged:
        notes.append(f"Not judged, since every metric has an empty figure on the last day: {listed(reader.unjudged)}.")
    review = Lessons(Archive(found)).review(long_term, notes)
    return History(**{each.name: getattr(review, each.name) for each in fields(review)})
