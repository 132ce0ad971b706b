"""Events whose ids match no unit because the two logs spell them differently, which reads as inactivity."""

from twyman.checks.evidence import BLOCKING_SHARE, Evidence, Matching
from twyman.scorecard import Finding, Status
from twyman.wording import counted

# Fewer events than this may well all come from outside the experiment.
FEWEST_TO_BLOCK = 20


def check(evidence: Evidence) -> Finding:
    matchings = evidence.matchings
    if not matchings:
        return Finding("unmatched_ids", "skipped", "There are no ids to match. It needs an event log.")
    unmatched = sum(each.unmatched for each in matchings)
    nothing_matches = not any(each.matched for each in matchings)
    statuses = [_status(each, nothing_matches) for each in matchings]
    problems = [_describe(each) for each, status in zip(matchings, statuses, strict=True) if status != "pass"]
    if not problems:
        others = f"Left out: {counted(unmatched, 'event')} of units outside the experiment."
        return Finding(
            "unmatched_ids", "pass", others if unmatched else "Every event belongs to a unit.", count=unmatched
        )
    return Finding(
        "unmatched_ids",
        "block" if "block" in statuses else "warn",
        " ".join([*problems, "Units whose events are missed look inactive."]),
        "Ids are compared as text, exactly. Check that `unit` names the same kind of id in each log, export the ids "
        "as text so that they are spelt alike, and check that the logs cover the same dates.",
        count=unmatched,
    )


def _status(source: Matching, nothing_matches: bool) -> Status:
    if not source.matched:
        plain = source.near_misses or source.unmatched >= FEWEST_TO_BLOCK or (source.unmatched and nothing_matches)
        return "block" if plain else "warn"
    if source.near_misses >= max(FEWEST_TO_BLOCK, BLOCKING_SHARE * (source.matched + source.near_misses)):
        return "block"
    return "warn" if source.near_misses else "pass"


def _describe(source: Matching) -> str:
    if source.example is None:
        return f"{source.name} has no event during the experiment."
    spellings = "the events have '{}' and the exposures have '{}'".format(*source.example)
    if source.matched:
        return f"In {source.name}, ids are spelt differently on {counted(source.near_misses, 'event')}: {spellings}."
    return f"No id in {source.name} matches a unit, on {counted(source.unmatched, 'event')}: {spellings}."
