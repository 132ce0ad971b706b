"""Units in a variant that the plan does not name are left out."""

from twyman.checks.evidence import BLOCKING_SHARE, Evidence
from twyman.scorecard import Finding
from twyman.wording import counted, listed, percent


def check(evidence: Evidence) -> Finding:
    census = evidence.census
    if not census.unknown:
        return Finding("unknown_variant", "pass", f"Every {census.noun} is in a planned variant.", count=0)
    share = census.unknown / census.seen
    found, planned = (listed(f"'{name}'" for name in names) for names in (census.unknown_names, census.arms))
    return Finding(
        "unknown_variant",
        "block" if share > BLOCKING_SHARE else "warn",
        f"Left out: {counted(census.unknown, census.noun)} ({percent(share)}) in {found}. The plan has {planned}.",
        f"If that is another spelling of a planned variant, correct it. If it is a real arm, add it to "
        f"{census.plan_hint}.",
        count=census.unknown,
    )
