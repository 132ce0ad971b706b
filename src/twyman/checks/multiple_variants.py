"""Units that saw more than one variant belong to neither, and are left out."""

from twyman.checks.evidence import BLOCKING_SHARE, Evidence
from twyman.scorecard import Finding
from twyman.wording import counted, percent

WARNING_SHARE = 0.01


def check(evidence: Evidence) -> Finding:
    census = evidence.census
    if not evidence.ledgers:
        message = "A summary does not show who saw two variants. It needs a row for each unit."
        return Finding("multiple_variants", "skipped", message)
    if not census.several:
        return Finding("multiple_variants", "pass", f"No {census.noun} saw more than one variant.", count=0)
    share = census.several / census.seen
    message = f"Left out: {counted(census.several, census.noun)} ({percent(share)}) that saw more than one variant."
    if share <= WARNING_SHARE:
        return Finding("multiple_variants", "pass", message, count=census.several)
    return Finding(
        "multiple_variants",
        "block" if share > BLOCKING_SHARE else "warn",
        f"{message} They tend to be the most active, so the rest may not stand for everyone.",
        f"Check that the id column holds what was randomised, that assignment did not change while the experiment "
        f"ran, and that the rows are from one experiment. A {census.noun} must keep its variant.",
        count=census.several,
    )
