"""Keeps a check with many warnings readable."""

from collections.abc import Sequence
from dataclasses import replace

from twyman.scorecard import Finding
from twyman.wording import listed

MOST_FINDINGS = 5


def folded(findings: Sequence[Finding]) -> list[Finding]:
    """The first few whole, and the rest as one finding for each treatment."""
    kept = list(findings[:MOST_FINDINGS])
    for variant in dict.fromkeys(each.variant for each in findings[MOST_FINDINGS:]):
        first, *rest = own = [each for each in findings[MOST_FINDINGS:] if each.variant == variant]
        if rest:
            names = listed(dict.fromkeys(each.metric for each in rest if each.metric)) or "other events"
            spoils = tuple(dict.fromkeys(name for each in own for name in each.spoils))
            first = replace(first, message=f"{first.message} It also shows in {names}.", spoils=spoils, chart=None)
        kept.append(first)
    return kept
