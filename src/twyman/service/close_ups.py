"""What a metric opens to, beyond its scorecard. A worker computes it when someone asks."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from twyman.errors import InputError
from twyman.scorecard import Chart, Scorecard
from twyman.service import briefing, venue
from twyman.service.documents import Document
from twyman.service.installation import Installation
from twyman.service.workers import Progress


@dataclass(frozen=True)
class Drawn:
    variant: str
    path: Chart
    distribution: Chart


@dataclass(frozen=True)
class CloseUps:
    treatments: list[Drawn]
    sql: tuple[str, ...]  # empty while any treatment is blind, since queries hold figures of every arm


def compute(here: Installation, environment: str, run: int, card: Scorecard, name: str, progress: Progress) -> CloseUps:
    """To the scorecard's cut-off, and only for the treatments whose results it shows."""
    shown = dict.fromkeys(each.variant for each in card.results if each.metric == name)
    if not shown or card.period is None:
        raise InputError(f"The scorecard shows no result for '{name}'.")
    key, cutoff = card.experiment, card.period.cutoff
    brief = briefing.prepare(here.platform, environment, key, version=run or None, as_of=cutoff)
    aborts = {each.variant: each.time for each in brief.task.aborts}
    ends = {variant: aborts.get(variant, cutoff) for variant in shown}
    work = partial(_drawn, key, name, ends, not card.blinded)
    return here.reports.with_logs(environment, brief.wiring.document, key, work, progress)


def _drawn(
    key: str,
    name: str,
    ends: Mapping[str, datetime],
    shows_sql: bool,
    document: Document,
    frames: Mapping[str, object],
    progress: Progress,
) -> CloseUps:
    """An aborted treatment ends at its abort, as in the scorecard."""
    from twyman.analysis.close_up import CloseUp, narrowed
    from twyman.analysis.job import Job
    from twyman.analysis.logs import Logs
    from twyman.analysis.timeline import instant
    from twyman.spec.load import from_mapping

    spec = narrowed(from_mapping(document), key, name)
    drawn: dict[str, Drawn] = {}
    for end in sorted(set(ends.values())):
        with venue.engine() as engine:
            logs = Logs(Job(engine, progress), spec, key, frames)
            found = CloseUp(logs, name, instant(end, spec.project.timezone))
            paths, spread = found.paths(), found.distribution()
        drawn |= {arm: Drawn(arm, paths[arm], spread.chart(arm)) for arm in ends if ends[arm] == end}
    return CloseUps([drawn[arm] for arm in ends], found.sql if shows_sql else ())
