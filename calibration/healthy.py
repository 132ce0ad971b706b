"""How often the checks cry wolf on experiments with nothing wrong."""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

from numpy.random import Generator

from calibration.scenarios import findings_of_each, rate, seeds
from calibration.tables import Row, Table, Target
from twyman.checks import CHECKS, is_plan_fact
from twyman.scorecard import Finding
from twyman.simulate import Scenario

USERS = 15_000
LIFTS = (0.0, 0.1, 0.0, 0.3)
# A fault of size 0 is a healthy shop with that fault's spec: a trigger, a rule against bots, a segment that moves.
SHOPS: tuple[dict[str, Any], ...] = (
    {},
    {"weights": (80, 20)},
    {"weights": (34, 33, 33)},
    {"fault": "trigger", "size": 0},
    {"fault": "bots", "size": 0},
    {"fault": "segment_shift", "size": 0},
    {"fault": "ratio_denominator", "size": 0},
)
BLOCKED = Target("under 1%", most=0.01 - 1e-9)
WARNED = Target("under 10%", most=0.1 - 1e-9)

Report = Sequence[Finding]


def run(rng: Generator, runs: int) -> Iterator[Table]:
    kinds = cycle(product(SHOPS, LIFTS, (False, True)))
    scenarios = [
        Scenario(units=USERS, lift=lift, seed=seed, concurrent=True, sequential=sequential, **shop)
        for seed, (shop, lift, sequential) in zip(seeds(rng, runs), kinds, strict=False)
    ]
    reports = findings_of_each(scenarios)
    groups: dict[str, list[Report]] = {"All": [*reports]}
    for scenario, report in zip(scenarios, reports, strict=True):
        label = f"{'Daily looks' if scenario.sequential else 'One look'}, {'an' if scenario.lift else 'no'} effect"
        groups.setdefault(label, []).append(report)

    def row(label: str, status: str, target: Target) -> Row:
        shares = [rate([bool(false_alarms(each, status)) for each in group], ".1%") for group in groups.values()]
        return Row(label, shares[0], target, [str(each) for each in shares[1:]])

    yield Table(
        f"Healthy experiments: {runs:,} of {USERS:,} users",
        ["Outcome", *groups],
        [row("Blocked", "block", BLOCKED), row("A false warning", "warn", WARNED)],
    )
    yield Table(
        "False alarms by check",
        ["Check", "False alarms", "Ran in", "Facts about the plan"],
        [_by_check(name, [[each for each in report if each.check == name] for report in reports]) for name in CHECKS],
    )


def false_alarms(report: Report, *statuses: str) -> list[Finding]:
    return [each for each in report if each.status in statuses and not is_plan_fact(each)]


def _by_check(name: str, reports: Sequence[Report]) -> Row:
    alarms = rate([bool(false_alarms(report, "warn", "block")) for report in reports], ".1%")
    ran = rate([any(each.status != "skipped" for each in report) for report in reports])
    facts = rate([any(each.is_raised and is_plan_fact(each) for each in report) for report in reports])
    return Row(f"`{name}`", alarms, None, [str(ran), str(facts) if facts.value else ""])
