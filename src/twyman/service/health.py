"""Platform health: kept up to date in the background, and told once when it turns unhealthy."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from twyman.lifecycle import aa_record
from twyman.lifecycle import health as questions
from twyman.lifecycle.aa_record import AaTest, MetricHealth, Rate, Status
from twyman.lifecycle.health import Answer, Review
from twyman.service import aa_tests, alerts, apply, documents, environments, recent, scorecards
from twyman.service.alerts import Alert
from twyman.service.platform import Platform
from twyman.service.refusals import BusyError, ConflictError
from twyman.service.workspace import Workspace
from twyman.store import alerts as outbox
from twyman.store import memos

if TYPE_CHECKING:
    from twyman.service.installation import Installation

REVIEW_EVERY = timedelta(minutes=10)

_TOPIC, _NAME = "health", "last"
_MOST_TESTS = 7

_testing_on_request = threading.Lock()


@dataclass(frozen=True)
class Health:
    status: Status
    split: Answer
    totals: Answer
    significance: Answer
    metrics: dict[str, MetricHealth]
    tested_at: datetime | None  # of the last A/A test
    failed_deliveries: int  # of alerts

    @property
    def answers(self) -> dict[str, Answer]:
        return {"split": self.split, "totals": self.totals, "significance": self.significance}


@dataclass(frozen=True)
class _Last:
    time: datetime | None = None
    reviews: tuple[Review, ...] = ()
    unhealthy: tuple[str, ...] = ()  # the questions that have been alerted, and not healthy since


_STORED = TypeAdapter(_Last)


def of(installation: "Installation", environment: str) -> Health:
    return _assessed(installation, environment, _last(installation.platform, environment).reviews)


def of_metrics(platform: Platform, environment: str) -> dict[str, MetricHealth]:
    """For a catalogue: how each metric, as it is defined today, does in A/A tests."""
    return _by_metric(platform, environment, _recent_tests(platform, environment))[0]


def run(installation: "Installation") -> None:
    platform, settings = installation.platform, installation.platform.operator.aa
    for environment in environments.revisions(platform):
        with recent.isolated(f"The health check of {environment}"):
            now, last = platform.clock(), _last(platform, environment).time
            if last and timedelta(0) <= now - last < REVIEW_EVERY:
                continue
            due = platform.operator.last_due(settings.hour, now)
            if settings.enabled and all(each.time < due for each in aa_tests.history(platform, environment, 1)):
                with recent.isolated(f"The A/A test of {environment}"):
                    aa_tests.perform(installation, environment)
            _review(installation, environment)


def test_now(installation: "Installation", environment: str) -> Health:
    """One more A/A test, which counts like the daily ones."""
    if not _testing_on_request.acquire(blocking=False):
        raise BusyError("An A/A test is under way. Try again shortly.")
    try:
        if aa_tests.perform(installation, environment) is None:
            raise ConflictError(f"The collector has no recent event in {environment} to test on. Track some first.")
    finally:
        _testing_on_request.release()
    return _review(installation, environment)


def _review(installation: "Installation", environment: str) -> Health:
    platform, reviews = installation.platform, []
    for key in recent.experiments(platform, environment):
        with recent.isolated(f"The review of {key}"):
            if latest := scorecards.latest(platform, environment, key):
                full = latest if latest.is_full else scorecards.latest(platform, environment, key, full=True) or latest
                reviews.append(questions.review(key, latest.scorecard, full.scorecard))
    health, now = _assessed(installation, environment, reviews), platform.clock()
    with platform.database.writing() as connection:
        before = _STORED.validate_python(memos.get(connection, environment, _TOPIC, _NAME) or {}).unhealthy
        unhealthy = []
        for name, answer in health.answers.items():
            if answer.status == "unhealthy" and name not in before:
                title, body = f"Platform health: {answer.question} No.", "\n".join(answer.findings)
                alert = Alert("health", f"health:{name}:{now}", None, title, body, alerts.page(environment, "health"))
                alerts.send(connection, environment, alert, now)
            if answer.status == "unhealthy" or (name in before and _may_still_be(answer)):
                unhealthy.append(name)
        last = _Last(now, tuple(reviews), tuple(unhealthy))
        memos.put(connection, environment, _TOPIC, _NAME, _STORED.dump_python(last, mode="json"))
    return health


def _may_still_be(answer: Answer) -> bool:
    """With nothing to go on, as just after a restart, a fault is not taken to be over."""
    return answer.status == "unknown" and not answer.findings


def _assessed(installation: "Installation", environment: str, reviews: Sequence[Review]) -> Health:
    platform = installation.platform
    tests = _recent_tests(platform, environment)
    metrics, rate = _by_metric(platform, environment, tests)
    answers = (
        questions.split(tests, reviews),
        questions.totals(tests, reviews, installation.log.counts().get(environment, {})),
        questions.significance(tests, reviews, metrics, rate),
    )
    with platform.database.reading() as connection:
        failed = outbox.count_failed(connection, environment)
    return Health(questions.overall(answers), *answers, metrics, tests[-1].time if tests else None, failed)


def _by_metric(
    platform: Platform, environment: str, tests: Sequence[AaTest]
) -> tuple[dict[str, MetricHealth], Rate | None]:
    """Each metric, and all of them together."""
    workspace = platform.workspace(environment)
    tallies = {
        name: aa_record.tallies_of(tests, name, _counted_since(platform, workspace, name))
        for section, name in workspace.bodies
        if section == "metrics"
    }
    metrics = {name: aa_record.metric_health(each, len(tallies)) for name, each in tallies.items()}
    return metrics, aa_record.pooled(list(tallies.values()))


def _counted_since(platform: Platform, workspace: Workspace, name: str) -> int:
    """The first version of a metric that differs from today's only in who owns it and how it is described."""
    current = workspace.definitions["metrics", name]
    earlier = apply.versions(platform, workspace.environment, "metrics", name) if current.version > 1 else []
    changed = [each.version for each in earlier if _meaning(each.body) != _meaning(current.body)]
    return max(changed, default=0) + 1


def _meaning(body: Mapping[str, object] | None) -> Mapping[str, object]:
    return documents.without(body or {}, "owners", "description")


def _recent_tests(platform: Platform, environment: str) -> list[AaTest]:
    since = platform.clock() - recent.SPAN
    return [each for each in aa_tests.history(platform, environment, _MOST_TESTS) if each.time > since]


def _last(platform: Platform, environment: str) -> _Last:
    with platform.database.reading() as connection:
        return _STORED.validate_python(memos.get(connection, environment, _TOPIC, _NAME) or {})
