"""Rules that leave bots out must hit the arms alike. Otherwise they remove people, and only from one arm."""

import numpy as np

from twyman.checks.budgets import WARNINGS
from twyman.checks.census import Census, Removal
from twyman.checks.evidence import Evidence
from twyman.scorecard import Chart, Finding, Line
from twyman.stats import srm
from twyman.stats.moments import Array, divide
from twyman.wording import listed, p_clause, percent


def check(evidence: Evidence) -> Finding | list[Finding]:
    census = evidence.census
    rules = [pair for pair in zip(census.removals, census.before_removals, strict=True) if pair[0].check == "bots"]
    if not rules:
        needs = "a `user_agent` column in an exposure log, or `bots.rate` in its spec"
        return Finding("bots", "skipped", f"No bots were looked for. It needs {needs}.")
    told = "; ".join(f"{rule.rule}, {_by_arm(census, rule)}" for rule, _ in rules)
    count = int(sum(rule.units.sum() for rule, _ in rules))
    if evidence.is_clustered:
        why = "One cluster can draw most of them, so comparing the arms needs units that were randomised one by one."
        return Finding("bots", "skipped", f"Left out as bots: by {told}. {why}", count=count)
    level = WARNINGS["bots"] / len(rules)
    tested = [(rule, before, _p_value(evidence, rule.units, before)) for rule, before in rules]
    if unequal := [_unequal(census, *each) for each in tested if each[2] <= level]:
        return unequal
    return Finding("bots", "pass", f"Left out as bots: by {told}.", p_value=min(p for *_, p in tested), count=count)


def _p_value(evidence: Evidence, removed: Array, before: Array) -> float:
    """Against the split that the rule met, so that it is not blamed for an earlier mismatch."""
    once = srm.chi_square_p(removed, before) if evidence.maturity is None else None
    return float(srm.sequential_p(removed, before)) if once is None else once


def _by_arm(census: Census, rule: Removal) -> str:
    return listed(f"{int(count):,} in {arm}" for arm, count in zip(census.arms, rule.units.sum(0), strict=True))


def _unequal(census: Census, rule: Removal, before: Array, p: float) -> Finding:
    shares = divide(rule.units.sum(0), before.sum(0))
    most = census.arms[int(np.argmax(shares))]
    return Finding(
        "bots",
        "warn",
        f"As bots, {rule.rule} left out {_by_arm(census, rule)} ({p_clause(p)}): {percent(float(shares.max()))} of "
        f"{most} against {percent(float(shares.min()))} elsewhere. Real bots fall evenly. A variant that makes people "
        "more active can push its best users over a limit, and then looks worse for having lost them.",
        "Look at some of the units that were left out. If they are people, loosen the rule under `bots`. If they are "
        "bots, find what draws them to one variant.",
        p_value=p,
        count=int(rule.units.sum()),
        chart=Chart(
            "Share of units left out as bots",
            "bars",
            "share",
            census.arms,
            (Line("Left out", tuple(shares.tolist())),),
            reference=float(rule.units.sum() / before.sum()),
            marked=(most,),
        ),
    )
