"""Trust checks. Each is one file: summaries in, findings out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from twyman.checks import (
    bad_rows,
    borderline,
    bots,
    cannibalisation,
    data_quality,
    early_stop,
    funnel,
    heterogeneity,
    identity,
    interaction,
    interference,
    metric_srm,
    novelty,
    outliers,
    pre_period,
    ratio_denominator,
    reconciliation,
    segment_shift,
    slowdown,
    srm_segment,
    telemetry_loss,
    timetable,
    too_large,
    trigger,
    underpowered,
    unknown_variant,
    unmatched_ids,
    weekday,
)
from twyman.checks.evidence import Evidence, Outcome
from twyman.checks.overflow import folded
from twyman.scorecard import DECISION_ROLES, Finding


@dataclass(frozen=True)
class Check:
    run: Callable[[Evidence], Finding | Sequence[Finding]]
    gate: bool = False  # it can block before any metric is measured
    spoils: bool = False  # a warning spoils the metrics that it names, or all if it names none
    reveals: bool = False  # a finding on one treatment shows its effect, so it is hidden when the results are
    reads_outcomes: bool = False  # any other is shown none


# A cause stands before its symptoms, and findings are listed in this order.
CHECKS: dict[str, Check] = {
    "bots": Check(bots.check, spoils=True),
    "srm": Check(timetable.split, gate=True),
    "multiple_variants": Check(timetable.overlap, gate=True),
    "unknown_variant": Check(unknown_variant.check, gate=True),
    "unmatched_ids": Check(unmatched_ids.check, gate=True),
    "bad_rows": Check(bad_rows.check, gate=True),
    "pre_period": Check(pre_period.check),
    "identity": Check(identity.check, spoils=True),
    "srm_segment": Check(srm_segment.check, spoils=True),
    "segment_shift": Check(segment_shift.check),
    "telemetry_loss": Check(telemetry_loss.check, spoils=True),
    "reconciliation": Check(reconciliation.check, spoils=True),
    "data_quality": Check(data_quality.check, spoils=True, reads_outcomes=True),
    "trigger": Check(trigger.check, reveals=True),
    "twyman": Check(too_large.check, reveals=True),
    "metric_srm": Check(metric_srm.check, spoils=True, reveals=True),
    "ratio_denominator": Check(ratio_denominator.check, spoils=True, reveals=True),
    "outliers": Check(outliers.check, spoils=True, reveals=True),
    "slowdown": Check(slowdown.check, reveals=True),
    "interaction": Check(interaction.check, reveals=True),
    "interference": Check(interference.check, spoils=True, reveals=True),
    "novelty": Check(novelty.check, spoils=True, reveals=True),
    "funnel": Check(funnel.check, reveals=True),
    "cannibalisation": Check(cannibalisation.check, reveals=True),
    "heterogeneity": Check(heterogeneity.check, reveals=True),
    "weekday": Check(weekday.check, reveals=True, reads_outcomes=True),
    "underpowered": Check(underpowered.check, reads_outcomes=True),
    "borderline": Check(borderline.check, reads_outcomes=True),
    "early_stop": Check(early_stop.check, reads_outcomes=True),
}


_PLAN_FACTS = ("underpowered", "borderline", "early_stop")
_BEYOND_DOUBT = 1e-4


def is_plan_fact(finding: Finding) -> bool:
    """It is about how the test was sized or stopped, and no sign that the data are at fault."""
    return finding.check in _PLAN_FACTS or (finding.check == "weekday" and finding.p_value is None)


def is_gated(evidence: Evidence) -> bool:
    return any(each.status == "block" for check in CHECKS.values() if check.gate for each in _findings(check, evidence))


class Examination:
    """Runs every check. Which verdicts may be shown depends on the findings, so those that read them may run again."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = replace(evidence, outcomes=None)
        self._settled = [
            each for check in CHECKS.values() if not check.reads_outcomes for each in _findings(check, self._evidence)
        ]

    def findings(self, outcomes: Sequence[Outcome] = ()) -> tuple[Finding, ...]:
        """Those that are raised, then those that passed, then those that were skipped."""
        shown = replace(self._evidence, outcomes=tuple(outcomes) or None)
        others = [each for check in CHECKS.values() if check.reads_outcomes for each in _findings(check, shown)]
        return _ordered([*self._settled, *others])


def concealed(findings: Sequence[Finding], hidden: Collection[str]) -> tuple[Finding, ...]:
    """Without what would give away the effects of the `hidden` treatments."""
    if not hidden:
        return tuple(findings)
    shown = [
        each
        for each in findings
        if not CHECKS[each.check].reveals
        or each.status in ("skipped", "block")
        or (each.is_raised and each.variant not in hidden)
    ]
    message = "This is hidden along with the results."
    return _ordered([*shown, *(Finding(name, "skipped", message) for name in CHECKS.keys() - {f.check for f in shown})])


def _ordered(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    names = list(CHECKS)
    return tuple(sorted(findings, key=lambda each: (_tier(each), names.index(each.check))))


def _tier(finding: Finding) -> int:
    """A warning that may be chance must not stand before one that is beyond doubt."""
    if not finding.is_raised:
        return 4 if finding.status == "skipped" else 3
    if is_plan_fact(finding):
        return 2
    return int(finding.status == "warn" and (finding.p_value or 0) > _BEYOND_DOUBT)


def _findings(check: Check, evidence: Evidence) -> list[Finding]:
    found = check.run(evidence)
    findings = [found] if isinstance(found, Finding) else found
    if check.spoils:
        findings = [_spoiling(each, evidence) for each in findings]
    findings = [_with_steps(each, evidence) if each.spoils else each for each in findings]
    return folded(findings, {each.name for each in evidence.metrics if each.role in DECISION_ROLES})


def _spoiling(finding: Finding, evidence: Evidence) -> Finding:
    if finding.status != "warn" or finding.spoils:
        return finding
    return replace(finding, spoils=(finding.metric,) if finding.metric else tuple(m.name for m in evidence.metrics))


def _with_steps(finding: Finding, evidence: Evidence) -> Finding:
    """A funnel's rates at each step are that same metric, seen more closely."""
    steps = [
        step for metric in evidence.metrics if metric.steps and metric.name in finding.spoils for step in metric.steps
    ]
    rates = [name for step in steps for name in (step.reached, step.continued) if name]
    return replace(finding, spoils=tuple(dict.fromkeys([*finding.spoils, *rates])))
