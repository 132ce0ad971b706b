"""The daily A/A test: real traffic and real metrics, split under salts that nobody chose. No unit is served by it."""

import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from twyman.analysis.aa.outcome import MetricCheck
from twyman.engines.base import OutageError
from twyman.errors import InputError
from twyman.lifecycle.aa_record import ALPHA, AaTest, Tally
from twyman.lifecycle.health import FEWEST_UNITS
from twyman.service import documents, venue
from twyman.service.documents import Document, without
from twyman.service.platform import Platform
from twyman.service.workers import Progress
from twyman.service.workspace import Workspace
from twyman.store import memos

if TYPE_CHECKING:
    from twyman.service.installation import Installation

KEY = "continuous-aa"

_TOPIC = "aa"
_STORED = TypeAdapter(AaTest)


def history(platform: Platform, environment: str, limit: int = 30) -> list[AaTest]:
    """The latest tests, the oldest first."""
    with platform.database.reading() as connection:
        return [_STORED.validate_python(each) for each in memos.last(connection, environment, _TOPIC, limit)]


def perform(installation: "Installation", environment: str) -> AaTest | None:
    """Stores one test. None if the collector has had no traffic."""
    from twyman.service import traffic

    platform = installation.platform
    now = platform.clock()
    since = now - platform.operator.aa.window
    with installation.log.snapshot(environment, since=since) as logs:
        if not logs.paths.keys() & {"events", "exposures"}:
            return None
        seen = installation.workers.run(partial(traffic.measure, logs.paths, since, f"aa-{secrets.token_hex(8)}"))
    test, workspace = AaTest(now, secrets.randbits(32), seen), platform.workspace(environment)
    if workspace.project.metrics and seen.units >= FEWEST_UNITS:
        work = partial(_resplit, now, platform.operator.aa.splits, test.seed)
        try:
            checks = installation.reports.with_logs(environment, _document(workspace, since), KEY, work)
        except InputError as error:
            installation.workers.require_open()  # else the test is made again after the restart
            test = replace(test, error=str(error))
        else:
            versions = {name: workspace.definitions["metrics", name].version for name in checks}
            test = replace(test, metrics={name: _tally(versions[name], each) for name, each in checks.items()})
    with platform.database.writing() as connection:
        name = f"{now:%Y%m%d%H%M%S%f}{test.seed}"
        memos.put(connection, environment, _TOPIC, name, _STORED.dump_python(test, mode="json"))
    return test


def _document(workspace: Workspace, since: datetime) -> Document:
    """Every metric, for the kind of unit that most experiments have, and with the settings of one of those."""
    project = workspace.project
    [(unit, _)] = Counter([each.unit for each in project.experiments.values()] or ["user"]).most_common(1)
    like = next((key for key, each in reversed(project.experiments.items()) if each.unit == unit), None)
    document = without(documents.put_together(workspace.bodies, settings_of=like), "flags", "exposures", "history")
    # Units whose window is still open are left out, so a retention metric needs a start that much earlier.
    waits = ([getattr(each, key, None) for key in ("delay", "window")] for each in project.metrics.values())
    start = since - max(sum(filter(None, each), timedelta(0)) for each in waits)
    plan = {"variants": {"a": 50, "b": 50}, "control": "a", "unit": unit, "alpha": ALPHA, "start": start.isoformat()}
    return documents.copied(document | {"exposures": {}, "experiments": {KEY: plan}})


def _resplit(
    now: datetime, splits: int, seed: int, document: Document, frames: Mapping[str, object], progress: Progress
) -> dict[str, MetricCheck | str]:
    """In a worker. Each metric's check, or why it cannot be computed: one broken metric must not hide the rest."""
    import twyman

    def of(names: list[str]) -> dict[str, MetricCheck | str]:
        # Without exposures, each unit enters at its first event.
        chosen = without(document, "exposures") | {"experiments": {KEY: plan | {"diagnostics": names}}}
        try:
            found = twyman.aa(chosen, runs=splits, seed=seed, as_of=now, frames=frames, engine=venue.url()).metrics
        except OutageError:
            raise
        except InputError as error:
            middle = len(names) // 2
            return of(names[:middle]) | of(names[middle:]) if middle else {names[0]: str(error)}
        return {name: found[name] for name in names}

    plan = document["experiments"][KEY]
    return of(list(document["metrics"]))


def _tally(version: int, check: MetricCheck | str) -> Tally:
    if isinstance(check, str):
        return Tally(version, "withheld", 0, 0, f"It cannot be computed. {check}")
    significant = round((check.false_positive_rate or 0) * check.tested)
    return Tally(version, check.status, check.tested, significant, check.message, check.remedy)
