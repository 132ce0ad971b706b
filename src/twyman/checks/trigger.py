"""Units that never reached the change should show no effect. If they do, the trigger misses some of it."""

from twyman.checks.budgets import WARNINGS
from twyman.checks.evidence import Evidence
from twyman.checks.moves import size_of, strongest_first
from twyman.checks.roster import members
from twyman.scorecard import Finding
from twyman.wording import p_clause, percent

_REST = 1


def check(evidence: Evidence) -> Finding | list[Finding]:
    triggering, census = evidence.triggering, evidence.census
    if triggering is None:
        return Finding("trigger", "skipped", "Every exposed unit is analysed. It needs a `trigger` in the spec.")
    triggered, rest = int(members(census).sum()), int(census.removals[-1].units.sum())
    if not triggered:
        message = f"None of the {rest:,} exposed units met the trigger, so there is nobody to analyse."
        return Finding("trigger", "warn", message, "Check the trigger's `where`, and that every variant logs it.")
    level = WARNINGS["trigger"] / max(len(triggering.moments) * (len(census.arms) - 1), 1)
    raised, tested = [], 0
    for name, moments in triggering.moments.items():
        comparison = moments.compared()
        for column, variant in enumerate(census.arms[1:]):
            at = 0, column, _REST
            if comparison.obstacle()[at]:
                continue
            tested += 1
            if (p := float(evidence.p_value(comparison.z[at]))) <= level:
                base, change = float(comparison.adjusted.control[at]), float(comparison.adjusted.difference[at])
                raised.append(_leak(name, variant, size_of(change, base), p))
    if raised:
        return strongest_first(raised)
    share = f"{triggered:,} of {triggered + rest:,} units ({percent(triggered / (triggered + rest))}) triggered."
    others = "The rest show no effect." if tested else "The rest have too little activity to show an effect."
    return Finding("trigger", "pass", f"{share} {others}", count=triggered)


def _leak(metric: str, variant: str, size: str, p: float) -> Finding:
    return Finding(
        "trigger",
        "warn",
        f"Among units that never met the trigger, {variant} moved {metric} by {size} ({p_clause(p)}). Either the "
        "change reaches units that the trigger misses, or the treatment changes who triggers. The triggered result "
        "then tells only part of the story.",
        "Trigger at the first point where the variants differ, in every variant alike, or remove `trigger` to analyse "
        "everyone.",
        metric=metric,
        p_value=p,
        variant=variant,
        spoils=(metric,),
    )
