"""Rows that lack an id, a time or a variant, or whose value is not a usable number."""

from twyman.checks.evidence import BLOCKING_SHARE, Evidence, Ledger
from twyman.query.fates import REASONS, Fate
from twyman.scorecard import Finding
from twyman.wording import counted, listed, percent

_BAD = (Fate.NO_ID, Fate.NO_TIME, Fate.NO_VARIANT, Fate.NO_CLUSTER)
_BESIDE_THE_POINT = (
    Fate.OTHER_EXPERIMENT,
    Fate.NO_EXPERIMENT,
    Fate.EVENT,
    Fate.FILTERED,
    Fate.TOO_EARLY,
    Fate.TOO_LATE,
)


def check(evidence: Evidence) -> Finding:
    if not evidence.ledgers:
        return Finding("bad_rows", "skipped", "A summary hides the rows behind it. It needs a row for each unit.")
    ledgers = [ledger for ledger in evidence.ledgers if _bad(ledger)]
    if not ledgers:
        return Finding("bad_rows", "pass", "Every row could be read.", count=0)
    remedy = "Correct these rows at their source, and check that they are not more common in one variant."
    if any(ledger.has_empty_cells for ledger in ledgers):
        remedy = f"If an empty cell means zero, pass --empty zero; if it means not measured, --empty skip. {remedy}"
    return Finding(
        "bad_rows",
        "block" if max(map(_share, ledgers)) > BLOCKING_SHARE else "warn",
        " ".join([*map(_describe, ledgers), "What could not be read is left out."]),
        remedy,
        count=sum(map(_bad, ledgers)),
    )


def _bad(ledger: Ledger) -> int:
    return ledger.count(*_BAD) + ledger.flawed


def _share(ledger: Ledger) -> float:
    # Years of sound history must not hide a bad fortnight.
    return _bad(ledger) / (ledger.count(*Fate) - ledger.count(*_BESIDE_THE_POINT))


def _describe(ledger: Ledger) -> str:
    kinds = [f"{ledger.count(fate):,} with {REASONS[fate]}" for fate in _BAD if ledger.count(fate)]
    size = f"{counted(_bad(ledger), 'bad row')} ({percent(_share(ledger))})"
    return f"{ledger.name} has {size}: {listed([*kinds, *ledger.flaws])}."
