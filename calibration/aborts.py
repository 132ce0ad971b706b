"""Automatic aborts: how many healthy experiments are stopped in their whole life, and how soon harm is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from calibration.aborts_life import Guardrail, Life, stops
from calibration.tables import Row, Table, Target, mean

ERRORS = Guardrail(0.02, -1)
GUARDRAILS = (ERRORS, Guardrail(0.002, -1), Guardrail(0.02, 1, spread=1.5), Guardrail(0.01, -1, spread=1.0))
RAMP = ((0, 0.01), (6 * 3600, 0.1), (86_400, 1.0))
HEALTHY = {
    "50/50, ramp from 1%, four guardrails": Life(GUARDRAILS, ramp=RAMP),
    "90/10, ramp from 1%, four guardrails": Life(GUARDRAILS, share=0.1, ramp=RAMP),
    "99/1, four guardrails": Life(GUARDRAILS, share=0.01),
    "50/50, one guardrail": Life((ERRORS,)),
}
HARMS = (0.025, 0.03, 0.04, 0.06, 0.1, 0.2, 1.0)
UNDER_ONE_PER_CENT = Target("under 1%", most=0.01)


def run(rng: Generator, runs: int) -> Iterator[Table]:
    yield _healthy(rng, runs)
    yield _harmed(rng, max(runs // 5, 2))


def _healthy(rng: Generator, runs: int) -> Table:
    rows, every = [], []
    for label, life in HEALTHY.items():
        every.append(stopped := np.isfinite([stops(rng, life) for _ in range(runs)]))
        rows.append(_stopped(label, stopped))
    header = ["Scenario", "Stopped", "By the watch's harm alarm", "By its mismatch alarm", "By the hourly harm alarm"]
    title = f"Healthy experiments stopped automatically in 14 days ({runs:,} of each)"
    return Table(title, header, [*rows, _stopped("All", np.concatenate(every))])


def _stopped(label: str, by_cause: np.ndarray) -> Row:
    return Row(label, mean(by_cause.any(1)), UNDER_ONE_PER_CENT, [f"{each:.2%}" for each in by_cause.mean(0)])


def _harmed(rng: Generator, runs: int) -> Table:
    rows = []
    for share, harms in [(0.5, HARMS), (0.01, HARMS[-3:])]:
        for harm in harms:
            life = Life((replace(ERRORS, harmed=harm), *GUARDRAILS[1:]), share, per_second=100, seconds=1800)
            seconds = np.array([stops(rng, life)[0] for _ in range(runs)])
            middle, late = np.quantile(np.minimum(seconds, life.seconds), [0.5, 0.9])
            exposed = [f"{each * life.per_second * share:,.0f}" for each in (middle, late)]
            target = Target("all", least=1) if harm >= 0.2 else None
            label = f"2% to {harm * 100:g}%, {share:.0%} treated"
            rows.append(Row(label, mean(np.isfinite(seconds), ".0%"), target, [*exposed, f"{middle:,.0f}"]))
    header = ["Errors", "Alarm within 30 minutes", "Users treated by then, median", "90th percentile", "Median seconds"]
    return Table(
        f"Users exposed before the alarm, at 100 a second with four guardrails ({runs:,} of each)", header, rows
    )
