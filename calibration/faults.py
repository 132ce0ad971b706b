"""Whether each planted fault is named, whether it is listed first, and what else is raised with it."""

import math
from collections.abc import Iterator, Sequence

from numpy.random import Generator

from calibration.scenarios import findings_of_each, rate, seeds
from calibration.tables import Row, Table, Target
from twyman.checks import is_plan_fact
from twyman.scorecard import Finding
from twyman.simulate import FAULTS, Scenario
from twyman.wording import counted

TARGET = Target("90%", least=0.9)

Raised = list[list[str]]  # for each run, the checks that it raised, in the report's order


def run(rng: Generator, runs: int) -> Iterator[Table]:
    half_runs = math.ceil(runs / 2)
    full, half = _raised(rng, runs, 1), _raised(rng, half_runs, 0.5)
    yield Table(
        f"Planted faults: {counted(runs, 'run')} of each, and {half_runs} at half the size",
        ["Fault", "Listed first", "Named", "Named at half the size", "Size", "Users"],
        [_summary(name, full[name], half[name]) for name in FAULTS],
    )
    yield Table(
        "Faults against checks: the percentage of runs that raise each check, numbered as the faults are",
        ["Fault", "Named", *(str(number) for number, _ in enumerate(FAULTS, 1))],
        [_against_checks(number, name, full[name]) for number, name in enumerate(FAULTS, 1)],
    )


def _raised(rng: Generator, runs: int, size: float) -> dict[str, Raised]:
    scenarios = [Scenario.of(name, seed=seed, size=size) for name in FAULTS for seed in seeds(rng, runs)]
    reports = iter(findings_of_each(scenarios))
    return {name: [alarms(next(reports), name) for _ in range(runs)] for name in FAULTS}


def alarms(findings: Sequence[Finding], fault: str) -> list[str]:
    """A fact about the plan counts only where it is the fault."""
    return [each.check for each in findings if each.is_raised and (each.check == fault or not is_plan_fact(each))]


def _summary(name: str, full: Raised, half: Raised) -> Row:
    named = [str(rate([name in each for each in runs])) for runs in (full, half)]
    details = [*named, FAULTS[name].size_words(), f"{Scenario.of(name).units:,}"]
    return Row(f"`{name}`", rate([each[:1] == [name] for each in full]), TARGET, details)


def _against_checks(number: int, name: str, full: Raised) -> Row:
    shares = {check: rate([check in each for each in full]) for check in FAULTS}
    cells = [f"{100 * share.value:.0f}" if share.value else "" for share in shares.values()]
    return Row(f"{number} `{name}`", shares[name], TARGET, cells)
