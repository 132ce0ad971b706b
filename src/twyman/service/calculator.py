"""Duration and power for a draft, from the team's own traffic. `measure` is slow and cached; `calculate` is instant."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import msgspec

from twyman.analysis.planning import traffic
from twyman.analysis.planning.traffic import Baseline, Sizing
from twyman.service import documents, frozen, past
from twyman.service.documents import FILE, Document
from twyman.service.installation import Installation
from twyman.service.platform import Platform
from twyman.service.workers import Progress
from twyman.spec import filling
from twyman.spec.project import Project
from twyman.spec.values import parse_duration
from twyman.store import memos

FRESH_FOR = timedelta(hours=6)

_KEY, _TOPIC = "draft", "baseline"


@dataclass(frozen=True)
class _Kept:
    measured_at: datetime
    baseline: Baseline


@dataclass(frozen=True)
class _Draft:
    document: Document
    project: Project

    @property
    def identities(self) -> dict[str, str]:
        """For each decision metric, a digest of all that its baseline depends on."""
        plan, written = self.project.experiments[_KEY], self.document
        audience = [plan.unit, plan.targeting, bool(plan.trigger), str(plan.pre_period), written.get("sources")]
        parts = {name: documents.with_parts(self.project, [name]) for name in (*plan.oec, *plan.guardrails)}
        return {
            name: hashlib.sha256(
                json.dumps([audience, [written["metrics"][each] for each in own]]).encode()
            ).hexdigest()
            for name, own in parts.items()
        }


def calculate(platform: Platform, environment: str, body: Mapping[str, Any]) -> Sizing | None:
    """`body` is an experiment as a spec writes it. None until `measure` has run for its metrics and its audience."""
    draft = _draft(platform, environment, body)
    known = _known(platform, environment, draft)
    return _sized(draft, known) if len(known) == len(draft.identities) else None


def measure(
    installation: Installation, environment: str, body: Mapping[str, Any], progress: Progress | None = None
) -> Sizing:
    """Replays past weeks in a worker, for the metrics that are not known yet."""
    platform = installation.platform
    draft, now = _draft(platform, environment, body), platform.clock()
    known = _known(platform, environment, draft)
    if lacking := {name: identity for name, identity in draft.identities.items() if name not in known}:
        plan = documents.without(draft.document["experiments"][_KEY], "guardrails", "rollout") | {"oec": list(lacking)}
        document, work = draft.document | {"experiments": {_KEY: plan}}, partial(past.baselines, _KEY, now)
        known |= installation.reports.with_logs(environment, document, _KEY, work, progress)
        with platform.database.writing() as connection:
            for name, identity in lacking.items():
                memos.put(connection, environment, _TOPIC, identity, msgspec.to_builtins(_Kept(now, known[name])))
    return _sized(draft, known)


def _draft(platform: Platform, environment: str, body: Mapping[str, Any]) -> _Draft:
    bodies = platform.workspace(environment).bodies
    templates = documents.templates_in(bodies)
    shared = documents.put_together({item: each for item, each in bodies.items() if item[0] in ("metrics", "sources")})
    written = documents.without(body, FILE, "holdout")
    documents.validated(shared | {"templates": templates, "experiments": {_KEY: written}}, "The draft")
    own = documents.bringing(written | {FILE: {}}, filling.settings(templates, written.get("template")))
    document = past.document_of({**bodies, ("experiments", _KEY): own}, _KEY, platform.clock())
    return _Draft(document, documents.validated(document).project)


def _known(platform: Platform, environment: str, draft: _Draft) -> dict[str, Baseline]:
    with platform.database.reading() as connection:
        found = {name: memos.get(connection, environment, _TOPIC, each) for name, each in draft.identities.items()}
    kept = {name: msgspec.convert(each, _Kept) for name, each in found.items() if each}
    return {name: each.baseline for name, each in kept.items() if platform.clock() - each.measured_at < FRESH_FOR}


def _sized(draft: _Draft, baselines: Mapping[str, Baseline]) -> Sizing:
    return traffic.size(baselines, draft.project.experiments[_KEY], parse_duration(frozen.DEFAULT_PLAN))
