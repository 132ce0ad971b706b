"""The proof that the shortcut is honest: the same experiments, written as logs, through `twyman.analyze`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
from numpy.random import Generator

import twyman
from calibration import aa, sequential, trial
from calibration.metrics import METRICS, SPECS
from calibration.population import DAYS
from calibration.tables import Figure, Row, Table, Target
from calibration.trial import CONTROL, TREATMENT, Trial
from twyman.scorecard import Scorecard
from twyman.stats.moments import Array

_START = datetime(2025, 3, 3, tzinfo=UTC)
_SEQUENTIAL_USERS = 8_000
_SAME = Target("under 1e-6, and the same verdicts", most=1e-6)


@dataclass(frozen=True)
class Gap(Figure):
    def __str__(self) -> str:
        return f"{self.value:.0e}"


def run(rng: Generator, tests: int) -> Iterator[Table]:
    every_kind: dict[str, object] = {"oec": list(METRICS)}
    size, lift = (_SEQUENTIAL_USERS, sequential.BUY_CHANCE), sequential.LIFT
    scenarios: dict[str, Callable[[], Trial]] = {
        "Every kind, A/A at 50/50": lambda: trial.draw(rng, every_kind, aa.USERS, aa.BUY_CHANCE),
        "Every kind, A/A at 90/10": lambda: trial.draw(rng, every_kind, aa.USERS, aa.BUY_CHANCE, share=0.1),
        "Daily looks, no effect": lambda: trial.draw(rng, sequential.PLANNED, *size),
        "Daily looks, a gain": lambda: trial.draw(rng, sequential.PLANNED, *size, lift),
        "Daily looks, a loss": lambda: trial.draw(rng, sequential.PLANNED, *size, -lift),
        "Open-ended, a gain": lambda: trial.draw(rng, sequential.OPEN_ENDED, *size, lift),
    }
    rows = [_row(label, [draw() for _ in range(tests)]) for label, draw in scenarios.items()]
    yield Table("The shortcut against `twyman.analyze` on logs", ["Scenario", "Largest difference", "Verdicts"], rows)


def _row(label: str, trials: list[Trial]) -> Row:
    pairs = [(each.scorecard(), analyze_logs(each)) for each in trials]
    verdicts = ", ".join(card.verdicts[TREATMENT].verdict for _, card in pairs)
    return Row(label, Gap(max(difference(*pair) for pair in pairs), 0), _SAME, [verdicts])


def difference(first: Scorecard, second: Scorecard) -> float:
    """The largest among p-values, lifts, intervals and each look's z and boundary. Infinite if the verdicts differ."""
    ours, theirs = _numbers(first), _numbers(second)
    if first.verdicts[TREATMENT].verdict != second.verdicts[TREATMENT].verdict or ours.keys() != theirs.keys():
        return math.inf
    return max((abs(value - theirs[key]) for key, value in ours.items()), default=0)


def _numbers(card: Scorecard) -> dict[tuple[object, ...], float]:
    groups: dict[tuple[object, ...], tuple[float | None, ...]] = {}
    for row in card.results:
        if row.role == "oec" and (found := row.estimate):
            lifts = found.lift, found.expected_lift, *(found.lift_interval or ())
            groups[row.metric, "estimate"] = found.p_value, found.adjusted_p_value, found.day, *lifts
    for trail in card.trails:
        groups |= {(trail.metric, at.day): (at.units, at.z, at.win_at, at.harm_at) for at in trail.points}
    return {(*key, n): value for key, group in groups.items() for n, value in enumerate(group) if value is not None}


def analyze_logs(experiment: Trial) -> Scorecard:
    users = experiment.population
    exposures = {
        "user_id": np.arange(users.entry.size),
        "variant": np.where(experiment.is_treated, TREATMENT, CONTROL),
        "timestamp": _times(users.entry),
    }
    events = [
        pa.table({"user_id": each.user, "timestamp": _times(each.time), "page": each.page, "amount": each.amount})
        for each in (users.history, users.during)
    ]
    plan = experiment.plan | {
        "variants": {CONTROL: 1 - experiment.share, TREATMENT: experiment.share},
        "control": CONTROL,
        "start": _START,
        "end": _START + timedelta(days=DAYS),
    }
    spec = {"exposures": {}, "sources": {"events": {}}, "metrics": SPECS, "experiments": {"trial": plan}}
    return twyman.analyze(spec, frames={"exposures": pa.table(exposures), "events": pa.concat_tables(events)})


def _times(seconds: Array) -> pa.Array:
    return pa.array(seconds + int(_START.timestamp()), pa.timestamp("s", "UTC"))
