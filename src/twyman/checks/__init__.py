"""Trust checks. Each is one file: summaries in, a finding out."""

from collections.abc import Callable

from twyman.checks import bad_rows, borderline, early_stop, multiple_variants, srm, unknown_variant, unmatched_ids
from twyman.checks.evidence import Evidence
from twyman.scorecard import Finding

CHECKS: tuple[Callable[[Evidence], Finding], ...] = (
    srm.check,
    multiple_variants.check,
    unknown_variant.check,
    unmatched_ids.check,
    bad_rows.check,
    borderline.check,
    early_stop.check,
)


def run_checks(evidence: Evidence) -> tuple[Finding, ...]:
    return tuple(check(evidence) for check in CHECKS)
