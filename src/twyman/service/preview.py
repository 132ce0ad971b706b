"""What a metric would show on the latest events, had an experiment been running on everyone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from twyman.analysis.job import Job
from twyman.analysis.planning.answer import Point
from twyman.analysis.planning.options import Options
from twyman.analysis.planning.past_logs import PastLogs
from twyman.analysis.planning.replay import replay
from twyman.analysis.planning.sizing import Question
from twyman.analysis.timeline import instant
from twyman.errors import InputError
from twyman.query import pretend
from twyman.query.events import Clock
from twyman.query.formula import MICROSECOND
from twyman.query.units import DAY
from twyman.scorecard import MetricInfo
from twyman.service import documents, editing, past, venue
from twyman.service.catalogue import SECTION
from twyman.service.documents import EVENTS, FILE, Document, without
from twyman.service.installation import Installation
from twyman.service.run_spec import HEAD_START
from twyman.service.workers import Progress
from twyman.service.workspace import Workspace
from twyman.spec.load import from_mapping
from twyman.spec.metrics import EventMetric
from twyman.store.people import Person
from twyman.wording import counted

SPAN = timedelta(weeks=2)

_KEY, _NAME = "preview", "(this metric)"
_RELATIVES = ("parent", "twin", "record")  # they are for the checks of a real experiment
_MOST_POINTS = 7


@dataclass(frozen=True)
class Preview:
    metric: MetricInfo
    path: dict[int, Point]  # by the days since the start
    active: float | None  # about the share of units that are not zero
    power: float
    obstacle: str | None  # why it has no value

    @property
    def days(self) -> int:
        return max(self.path)


def prepare(
    here: Installation, person: Person, workspace: Workspace, body: Mapping[str, Any]
) -> Callable[[Progress], Preview]:
    """The slow part is returned. A mistake in `body` is raised at once, as saving would raise it."""
    environment, now, item = workspace.environment, here.platform.clock(), (SECTION, _NAME)
    editing.save(here.platform, person, environment, item, body, revision=None, dry_run=True)
    bodies = {each: without(own, *_RELATIVES) for each, own in {**workspace.bodies, item: body}.items()}
    if not workspace.project.sources:
        bodies["sources", EVENTS] = {}
    plan = {"variants": dict.fromkeys(pretend.ARMS, 1), "control": pretend.ARMS[0], "oec": [_NAME], FILE: {}}
    document = past.document_of(bodies | {("experiments", _KEY): plan}, _KEY, now)
    project = documents.validated(document).project
    parts = [project.metrics[name] for name in documents.with_parts(project, [_NAME])]
    # Units whose window is still open are left out, so such a metric needs a start that much earlier.
    wait = max(each.delay + (each.window or timedelta(0)) for each in parts if isinstance(each, EventMetric))
    document["experiments"][_KEY]["start"] = (now - SPAN - wait).isoformat()
    work = partial(_replayed, now + HEAD_START, math.ceil((SPAN + wait) / timedelta(days=1)))
    return partial(here.reports.with_logs, environment, document, _KEY, work)


def _replayed(
    now: datetime, most_days: int, document: Document, frames: Mapping[str, object], progress: Progress
) -> Preview:
    with venue.engine() as engine:
        logs = PastLogs(Job(engine, progress), from_mapping(document), _KEY, frames, None)
        end = instant(now, "UTC")
        numbers = engine.fetch(pretend.by_day(logs.visits(logs.enrolling), end))["day_number"].tolist()
        if not (recent := [day for day in numbers if -most_days <= day < 0]):
            raise InputError(f"There is no event from the last {most_days} days to try it on. Track some first.")
        start, days = end + min(recent) * DAY, max(recent) - min(recent) + 1
        earliest = start - logs.plan.pre_period // MICROSECOND
        history = earliest if earliest >= end + min(numbers) * DAY else start
        question, path = Question(Options().rules(logs.plan), "oec", None), {}
        for day in sorted(range(days, 0, -math.ceil(days / _MOST_POINTS))):
            progress(f"Replaying {counted(day, 'day')} of {days}")
            found = replay(logs, Clock(history, start, start + day * DAY))
            outcome = found.noise[_NAME]
            noise = None if isinstance(outcome, str) else outcome
            path[day] = question.point(noise, found.units, None)
        metric = next(each for each in logs.metrics if each.name == _NAME)
    active = noise and (noise.baseline if metric.is_rate else noise.active)
    share = min(active, 1) if active and math.isfinite(active) else None
    return Preview(metric, path, share, question.rules.power, outcome if isinstance(outcome, str) else None)
