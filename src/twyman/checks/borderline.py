"""A win that is significant, but weakly enough that it often fails to come back."""

from twyman.checks.evidence import Evidence
from twyman.scorecard import Finding
from twyman.wording import listed, p_clause


def check(evidence: Evidence) -> Finding:
    if evidence.outcomes is None:
        return Finding("borderline", "skipped", "No win was looked for. It needs results that can be shown.")
    weak = [(each.variant, each.wins[0]) for each in evidence.outcomes if each.wins and not each.wins[0].is_clear]
    if not weak:
        return Finding("borderline", "pass", "No verdict rests on a borderline win.")
    named = listed(f"{variant} on {win.metric} ({p_clause(win.p_value)})" for variant, win in weak)
    return Finding(
        "borderline",
        "warn",
        f"The win of {named} is borderline. Most ideas change little, so many wins this weak are chance.",
        "Let the experiment run to its planned end."
        if evidence.is_unfinished
        else "Run it again on fresh units, with `replicates` in the spec, and judge that run alone.",
        metric=weak[0][1].metric if len({win.metric for _, win in weak}) == 1 else None,
        p_value=min(win.p_value for _, win in weak),
    )
