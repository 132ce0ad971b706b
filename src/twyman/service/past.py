"""What the gates, the salt and the calculator ask of past events. The functions that take `frames` run in a worker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from twyman.analysis.job import Job
from twyman.analysis.planning import traffic
from twyman.analysis.planning.audience import Audience
from twyman.analysis.planning.traffic import Baseline
from twyman.analysis.salt import week
from twyman.analysis.salt.balance import Balance
from twyman.analysis.timeline import instant
from twyman.lifecycle import gates
from twyman.lifecycle.gates import NO_HISTORY, ON_HISTORY, Gate, Presence
from twyman.query.salts import Split
from twyman.service import documents, frozen, venue
from twyman.service.documents import Document, Item, without
from twyman.service.workers import Progress
from twyman.spec.load import from_mapping
from twyman.spec.values import parse_duration

READ_BACK = timedelta(weeks=traffic.MOST_WEEKS)
MOST_HASHES = 400_000_000  # a minute or two of one core

Frames = Mapping[str, object]


def document_of(bodies: Mapping[Item, Any], key: str, now: datetime) -> Document:
    """A spec of this experiment alone. Its `start` bounds the events that are read."""
    own = {
        item: body for item, body in bodies.items() if item[0] in ("metrics", "sources") or item == ("experiments", key)
    }
    document = documents.put_together(own, settings_of=key)
    body = without(document["experiments"][key], *frozen.TIMES, "holdout", "replicates", "exclude")
    document["experiments"][key] = body | {"start": (now - READ_BACK).isoformat()}
    return documents.copied(without(document, "history") | {"exposures": {}})


def judge(key: str, now: datetime, document: Document, frames: Frames, progress: Progress) -> list[Gate]:
    """The gates that need history. A metric that does not compile raises `InputError`."""
    with _logs(key, document, frames, progress) as logs:
        spec, plan = logs.spec, from_mapping(document).project.experiments[key]
        others = plan.model_copy(update={"oec": tuple(plan.roles)})
        whole = spec.project.model_copy(update={"experiments": {key: others}})
        Audience(logs.job, replace(spec, project=whole), key, frames, None)  # which compiles them all
        if (span := logs.span(instant(now, "UTC"))) is None:
            return [Gate(name, "skipped", NO_HISTORY) for name in ON_HISTORY]
        found = week.last_week(logs, span[1])
        presence: dict[str, Presence] = {
            name: "active" if found.has_activity(name) else "zero" if week.may_be_zero(logs, found, name) else "empty"
            for name in (*plan.oec, *plan.guardrails)
        }
        sizing = traffic.size(traffic.measure(logs, span), plan, parse_duration(frozen.DEFAULT_PLAN))
        return [gates.data(presence, spec.project.metrics), gates.power(plan, sizing)]


def balance(
    key: str, now: datetime, split: Split, salts: Sequence[str], document: Document, frames: Frames, progress: Progress
) -> Balance:
    with _logs(key, document, frames, progress) as logs:
        return week.balance(logs, instant(now, "UTC"), split, salts, MOST_HASHES)


def baselines(key: str, now: datetime, document: Document, frames: Frames, progress: Progress) -> dict[str, Baseline]:
    with _logs(key, document, frames, progress) as logs:
        return traffic.measure(logs, logs.span(instant(now, "UTC")))


@contextmanager
def _logs(key: str, document: Document, frames: Frames, progress: Progress) -> Iterator[Audience]:
    with venue.engine() as engine:
        yield Audience(Job(engine, progress), from_mapping(document), key, frames, None)
