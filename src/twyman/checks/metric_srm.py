"""Not built yet."""

from twyman.checks.evidence import Evidence
from twyman.scorecard import Finding


def check(evidence: Evidence) -> Finding:
    return Finding("metric_srm", "skipped", "This check is not built yet.")
