"""What a worker does to compute one report."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from twyman.engines.base import EngineError
from twyman.errors import InputError
from twyman.lifecycle.course import Incident
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.looks import Ledger, Look, revised
from twyman.scorecard import Decision, Verdict
from twyman.service import aborted, venue
from twyman.service.documents import Document, copied
from twyman.service.operator import Analysis
from twyman.service.outside import AllowedFolders
from twyman.service.packing import pack
from twyman.service.workers import Progress

if TYPE_CHECKING:
    from twyman.api.report import Report

Format = Literal["json", "html", "text", "msgpack"]
Result = TypeVar("Result")
Work = Callable[[Document, Mapping[str, object], Progress], Result]

SHOWN_REVISIONS = 3


@dataclass(frozen=True)
class Inputs:
    document: Document = field(repr=False)  # with the paths of the collector's logs, and the operator's connections
    frames: dict[str, object]
    notes: tuple[str, ...]
    logs: dict[str, str]  # the folder behind each of the collector's paths
    outside: dict[str, str]  # the other paths, by their keys in the spec
    allowed: AllowedFolders
    original: Document | None = field(default=None, repr=False)  # likewise, of the run that this one replicates
    settings: Analysis = field(default_factory=Analysis)


@dataclass(frozen=True)
class Original:
    version: int
    aborts: tuple[Incident, ...]


@dataclass(frozen=True)
class Task:
    key: str
    now: datetime
    as_of: datetime
    format: Format | None = None  # None when it is only stored
    reveal: bool = False
    version: int | None = None  # of the run
    needs_exposures: bool = False  # of the collector's
    of_warm_up: bool = False
    aborts: tuple[Incident, ...] = ()
    notes: tuple[str, ...] = ()
    original: Original | None = None
    plausible: Mapping[str, float] = field(default_factory=dict)  # by decision metric
    ledger: Ledger = field(default_factory=Ledger)
    cause: str | None = None  # what a change in a stored look would follow. None when this is not to be stored
    if_unexposed: str = ""


@dataclass(frozen=True)
class Computed:
    rendered: bytes
    packed: bytes  # compressed
    headline: Headline
    looks: list[Look]
    verdicts: dict[str, str]  # of the treatments whose looks can be seen


def over_logs(inputs: Inputs, work: Work[Result], progress: Progress) -> Result:
    with _opened(inputs):
        return work(inputs.document, inputs.frames, progress)


def compute(inputs: Inputs, task: Task, progress: Progress) -> Computed | None:
    """None when there is no exposure, unless somebody asked for a run's report. That one is empty, and not stored."""
    with _opened(inputs):
        return _computed(inputs, task, progress)


def compute_each(work: Sequence[tuple[Inputs, Task]], progress: Progress) -> Iterator[Computed | InputError | None]:
    """`compute` for runs over one snapshot of the logs, which are read once."""
    from twyman.analysis.pooling import Wanted
    from twyman.api.sharing import sharing
    from twyman.spec.load import from_mapping

    with _opened(*(inputs for inputs, _ in work)):
        wanted = []
        for inputs, task in work:
            with suppress(InputError):  # its own analysis will say what is wrong
                wanted.append(Wanted(from_mapping(inputs.document), task.key, task.as_of, inputs.frames))
        with sharing(wanted, venue.url(), progress):
            for inputs, task in work:
                try:
                    yield _computed(inputs, task, progress)
                except InputError as error:
                    yield InputError(str(error))


def _computed(inputs: Inputs, task: Task, progress: Progress) -> Computed | None:
    from twyman.service import headlines

    if not task.needs_exposures or _has_exposures(inputs, task):
        card = _with_own_ends(_analysed(inputs, inputs.document, task, progress), inputs, task, progress)
    elif task.aborts:
        card = _empty(inputs.document, task.key)
    elif task.format and task.version:
        card, task = _unexposed(inputs.document, task), replace(task, cause=None)
    else:
        return None
    card = aborted.with_aborts(card, task.aborts, reveal=task.reveal)
    if task.original:
        card = _beside(card, task.original, inputs, task, progress)
    looks, ledger = headlines.official_looks(card, task.now), task.ledger
    verdicts: dict[str, str] = {name: each.verdict for name, each in card.verdicts.items() if name not in card.blinded}
    verdicts = {} if card.blocked else verdicts
    if task.cause:
        ledger = revised(ledger, looks, verdicts, task.cause, task.now)
    revisions = [] if card.blocked or card.blinded else ledger.revisions[-SHOWN_REVISIONS:]
    card = replace(card, notes=(*task.notes, *map(str, reversed(revisions)), *inputs.notes, *card.notes))
    packed, headline = pack(card), headlines.headline(card, task.now, task.plausible, is_warm_up=task.of_warm_up)
    rendered = _rendered(card, task.format, packed)
    return Computed(rendered, zlib.compress(packed) if task.cause else b"", headline, looks, verdicts)


def _rendered(report: "Report", format: Format | None, packed: bytes) -> bytes:
    if format in (None, "msgpack"):
        return packed if format else b""
    return {"json": report.to_json, "html": report.to_html, "text": report.to_text}[str(format)]().encode()


@contextmanager
def _opened(inputs: Inputs, *others: Inputs) -> Iterator[None]:
    """The others are over the same logs."""
    for at, pattern in (pair for each in (inputs, *others) for pair in each.outside.items()):
        try:
            inputs.allowed.check_files(pattern)
        except InputError as error:
            raise InputError(f"{at}: {error}") from None
    for name, folder in inputs.logs.items():
        Path(name).symlink_to(folder)
    with venue.entered(inputs.settings, inputs.allowed):
        yield


def _analysed(inputs: Inputs, document: Document, task: Task, progress: Progress) -> "Report":
    import twyman

    return twyman.analyze(
        document,
        experiment=task.key,
        as_of=task.as_of,
        frames=inputs.frames,
        reveal=task.reveal,
        engine=venue.url(),
        progress=progress,
        randomised=task.version is not None,
    )


def _with_own_ends(card: "Report", inputs: Inputs, task: Task, progress: Progress) -> "Report":
    """Each abort that began a phase ends the analysis of its own treatment."""
    phases = inputs.document["experiments"][task.key].get("phases") or ()
    for place, phase in enumerate(phases):
        arms = [str(each.variant) for each in task.aborts if each.time.isoformat() == phase["start"]]
        if not arms:
            continue
        document, own = copied(inputs.document), None
        document["experiments"][task.key] |= {"end": phase["start"], "phases": phases[:place]}
        try:
            own = _analysed(inputs, document, task, progress)
        except InputError as error:  # nothing had been exposed by then, unless a database failed
            if isinstance(error, EngineError):
                raise
        for arm in arms:
            card = aborted.spliced(card, arm, own)
    return card


def _beside(card: "Report", original: Original, inputs: Inputs, task: Task, progress: Progress) -> "Report":
    from twyman.analysis.history.past import Past
    from twyman.analysis.history.replication import beside

    name = f"run {original.version}"
    carried = (
        f"This is a rerun of {name}, on a new split. Some units in each arm had a treatment then, and the history that "
        "is adjusted for holds that run. Both fall on the arms alike, so the test is fair; but an effect that lasts, "
        "or that shows only at first sight, looks smaller here."
    )
    card = replace(card, notes=(carried, *card.notes))
    if inputs.original is None or not card.results:
        return card
    try:
        first = _analysed(inputs, inputs.original, replace(task, reveal=False), progress)
    except InputError as error:
        return replace(card, notes=(*card.notes, f"It is not shown beside {name}, which cannot be analysed: {error}"))
    first = replace(aborted.with_aborts(first, original.aborts, reveal=False), experiment=name)
    both = beside(card, Past.model_validate(first))
    return replace(card, replications=both.replications, notes=both.notes)


def _empty(document: Document, key: str) -> "Report":
    from twyman.api.report import Report

    control = str(document["experiments"][key]["control"])
    note = "No exposure is analysed, so an abort is all there is to report. A warm-up only feeds the alarms."
    return Report(key, control, {control: 0}, {}, (), (), (), notes=(note,))


def _unexposed(document: Document, task: Task) -> "Report":
    from twyman.api.report import Report

    plan = document["experiments"][task.key]
    decision: Decision = "inconclusive" if plan.get("end") else "continue"
    is_judged = plan.get("oec") or plan.get("rollout")
    control, verdict = str(plan["control"]), Verdict(decision if is_judged else "undecided", task.if_unexposed)
    treatments = [name for name in plan["variants"] if name != control]
    return Report(
        task.key, control, dict.fromkeys([control, *treatments], 0), dict.fromkeys(treatments, verdict), (), (), ()
    )


def _has_exposures(inputs: Inputs, task: Task) -> bool:
    import pyarrow.compute as pc
    import pyarrow.dataset as ds

    own = pc.utf8_lower(ds.field("experiment")) == task.key.lower()
    if not task.of_warm_up:
        own &= ~pc.coalesce(ds.field("warm_up"), False)
    if task.version:
        own &= ds.field("version").is_null() | (ds.field("version") == task.version)
        own &= ds.field("timestamp") >= datetime.fromisoformat(inputs.document["experiments"][task.key]["start"])
    return "exposures" in inputs.logs and len(ds.dataset(inputs.logs["exposures"]).head(1, ["version"], own)) > 0
