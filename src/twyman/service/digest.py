"""The daily digest: for each experiment, the surprising moves that have not been told."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from twyman.lifecycle.surprises import BUDGET, Memory, sentence, surprises
from twyman.scorecard import Result, Scorecard
from twyman.service import alerts, environments, recent, scorecards
from twyman.service.alerts import Alert
from twyman.service.platform import Platform
from twyman.store import memos
from twyman.wording import counted, setting

if TYPE_CHECKING:
    from twyman.service.installation import Installation

MOST_LINES = 25

_TOPIC, _DONE = "digest", "done"
_STORED = TypeAdapter(Memory)


def run(installation: "Installation") -> None:
    platform, settings = installation.platform, installation.platform.operator.digest
    due = platform.operator.last_due(settings.hour, platform.clock())
    for environment in environments.revisions(platform) if settings.enabled else ():
        with platform.database.reading() as connection:
            if memos.get(connection, environment, _TOPIC, _DONE) == due.isoformat():
                continue
        for key in recent.experiments(platform, environment):
            with recent.isolated(f"The digest of {key}"):
                _tell(platform, environment, key)
        with platform.database.writing() as connection:
            memos.put(connection, environment, _TOPIC, _DONE, due.isoformat())


def _tell(platform: Platform, environment: str, key: str) -> None:
    latest, full = (scorecards.latest(platform, environment, key, full=each) for each in (False, True))
    if not (latest and full) or latest.scorecard.blocked or full.is_stale:
        return
    card, name = full.scorecard, f"{key}:{full.run}"
    with platform.database.reading() as connection:
        memory = _STORED.validate_python(memos.get(connection, environment, _TOPIC, name) or {})
    news, after = surprises(card, memory)
    if after == memory:
        return
    with platform.database.writing() as connection:
        memos.put(connection, environment, _TOPIC, name, _STORED.dump_python(after, mode="json"))
        if news:
            title, path = (
                f"{key}: {counted(len(news), 'surprising move')}",
                alerts.page(environment, "experiments", key),
            )
            alert = Alert("digest", f"digest:{name}:{len(memory.told)}", key, title, _body(card, news), path)
            alerts.send(connection, environment, alert, platform.clock())


def _body(card: Scorecard, news: Sequence[Result]) -> str:
    metrics = {each.name: each for each in card.metrics}
    lines = [f"- {sentence(each, metrics[each.metric])}" for each in news[:MOST_LINES]]
    if len(news) > MOST_LINES:
        lines.append(f"The scorecard has {len(news) - MOST_LINES:,} more.")
    note = (
        f"Chance alone puts a line in the digest of at most {setting(BUDGET)} of experiments. A move that was found by "
        "searching tends to look larger than it is. Each is told once."
    )
    return "\n".join([*lines, "", note])
