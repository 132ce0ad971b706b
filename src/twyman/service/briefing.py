"""All that one analysis of a run needs, read at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from twyman.lifecycle.run import Run
from twyman.service import documents
from twyman.service.analyst import Original, Task
from twyman.service.collected import Wiring
from twyman.service.documents import Document, Item, without
from twyman.service.keeping import Attempt
from twyman.service.platform import Platform
from twyman.service.refusals import NotFoundError
from twyman.service.run_spec import HEAD_START, run_spec
from twyman.service.scorecards import place_of
from twyman.service.workspace import Workspace
from twyman.spec.values import in_zone
from twyman.store import runs
from twyman.store import scorecards as store
from twyman.store.scorecards import Standing
from twyman.wording import listed

NEEDS_A_STORE = (
    "Its weights can change, so only an SDK with a sticky store enrols units. Any other caller, OFREP too, gets the "
    "control with the reason `no_sticky_store`."
)


@dataclass(frozen=True)
class Briefing:
    wiring: Wiring
    task: Task
    attempt: Attempt
    if_unexposed: str
    original: Wiring | None = None  # of the run that it replicates


def prepare(
    platform: Platform,
    environment: str,
    key: str,
    *,
    version: int | None = None,
    as_of: datetime | None = None,
    reveal: bool = False,
    is_full: bool = True,
    of_warm_up: bool = False,
) -> Briefing:
    """`of_warm_up` analyses the warm-up of a run that is in one. Only a plain analysis is marked to be stored."""
    now = platform.clock()
    with platform.database.reading() as connection:
        workspace = Workspace.load(connection, environment)
        workspace.require("experiments", key)
        every_run = runs.of(connection, environment, key)
        run = _chosen(key, every_run, version)
        place = place_of(environment, key, run)
        standing, ledger = store.standing(connection, place), store.ledger(connection, place)
    of_warm_up = of_warm_up and run is not None and run.is_warming_up
    wiring = _wired(run_spec(workspace, key, run, of_warm_up=of_warm_up), key)
    reads, plan = tuple(_reads(wiring)), wiring.project.experiments[key]
    if not is_full:
        wiring = _decisive(wiring)
    first = every_run[run.course.replicates - 1] if run and run.course.replicates else None

    cutoff = as_of or now + HEAD_START
    paused_since = run.course.paused_since if run and run.is_running else None
    is_cut_short = paused_since is not None and _is_after(cutoff, paused_since, wiring)
    cause = _cause(workspace, standing)
    task = Task(
        key,
        now,
        paused_since if paused_since and is_cut_short else cutoff,
        reveal=reveal,
        version=run.served.version if run else None,
        needs_exposures=wiring.reads_exposures,
        of_warm_up=of_warm_up,
        aborts=tuple(each for each in run.course.aborts if _is_after(cutoff, each.time, wiring)) if run else (),
        notes=(
            *["It is paused, and everyone gets the control. These figures end where the pause began."] * is_cut_short,
            *(_stored_verdicts(standing) if as_of or reveal else ()),
        ),
        original=Original(first.served.version, first.course.aborts) if first else None,
        plausible={
            name: bound
            for name in (*plan.oec, *plan.guardrails)
            if (bound := wiring.project.metrics[name].plausible or plan.plausible)
        },
        ledger=ledger,
        cause=None if as_of or reveal else cause,
    )
    attempt = Attempt(place, now, workspace.revision, reads, cause, is_full)
    original = _decisive(_wired(run_spec(workspace, key, first), key)) if first and is_full else None
    return Briefing(wiring, task, attempt, _unexposed(key, run, plan.sticky), original)


def edited(workspace: Workspace, standing: Standing) -> list[str]:
    """The definitions that have changed since a scorecard read them."""
    found = [each for item in standing.reads if (each := workspace.definitions.get(item))]
    return [f"{each.section}.{each.name}" for each in found if each.revision > standing.basis]


def _wired(document: Document, key: str) -> Wiring:
    return Wiring(document, documents.validated(document).project, key)


def _decisive(wiring: Wiring) -> Wiring:
    """Without what only explains."""
    document, key, plan = documents.copied(wiring.document), wiring.key, wiring.project.experiments[wiring.key]
    extras = ("segments", "segment_pairs", *(["diagnostics"] if plan.oec or plan.guardrails else []))
    document["experiments"][key] = without(document["experiments"][key], *extras)
    return _wired(document, key)


def _is_after(cutoff: datetime, moment: datetime, wiring: Wiring) -> bool:
    return in_zone(cutoff, wiring.project.timezone) > moment


def _chosen(key: str, found: list[Run], version: int | None) -> Run | None:
    if version is not None and not 1 <= version <= len(found):
        raise NotFoundError(f"{key} has no run {version}. `twyman status {key}` lists its runs.")
    return found[(version or 0) - 1] if found else None


def _reads(wiring: Wiring) -> Iterator[Item]:
    project = wiring.project
    metrics = documents.with_parts(project, project.experiments[wiring.key].roles or project.metrics)
    yield "experiments", wiring.key
    yield from (("metrics", name) for name in metrics)
    sources = {source for name in metrics if (source := getattr(project.metrics[name], "source", None))}
    yield from (("sources", name) for name in sorted(sources))


def _cause(workspace: Workspace, standing: Standing) -> str:
    names = edited(workspace, standing)
    return f"a change to {listed(names)}" if names else "data that arrived late or were removed"


def _stored_verdicts(standing: Standing) -> Iterator[str]:
    if (headline := standing.headline) and headline.verdicts:
        verdicts = listed(f"{verdict} for {name}" for name, verdict in headline.decisions.items())
        when = f"{headline.computed_at:%Y-%m-%d %H:%M} UTC"
        yield f"This report is not stored. The official verdict, of {when}, is {verdicts}."


def _unexposed(key: str, run: Run | None, is_sticky: bool) -> str:
    if run is None:
        return f"{key} has not started, so there is nothing to report. `twyman start {key}` starts it."
    if run.is_warming_up:
        return (
            f"{key} is warming up, and those exposures are not analysed. `twyman share {key} SHARE` ends the warm-up."
        )
    return (
        f"Run {run.served.version} of {key} has no exposure{' yet' if run.is_running else ''}. One is logged when the "
        "application assigns an enrolled unit with a key of this environment; `twyman explain UNIT` says who is. "
        "Those dated before its start do not count."
    ) + f" {NEEDS_A_STORE}" * is_sticky
