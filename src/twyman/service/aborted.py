"""A scorecard that agrees with what the server did: an aborted treatment is judged on its data up to the abort."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TypeVar

from twyman.lifecycle.course import Incident
from twyman.scorecard import Diluted, Finding, Replication, Result, Scorecard, Trail, Verdict
from twyman.sections.classical import Test
from twyman.wording import utc

Card = TypeVar("Card", bound=Scorecard)
_Part = TypeVar("_Part", bound=Result | Trail | Diluted | Replication | Test)

# What a block leaves in sight. All else is hidden, so a new section or check is until it is listed here.
_WITHOUT_EFFECTS = (
    "experiment", "control", "units", "metrics", "method", "period", "inputs", "choices", "progress", "lineage",
    "scope", "exclusions",
)  # fmt: skip
_ON_THE_LOGS = (
    "bots", "multiple_variants", "unknown_variant", "unmatched_ids", "bad_rows", "pre_period", "srm_segment",
    "segment_shift", "telemetry_loss", "reconciliation",
)  # fmt: skip


def spliced(card: Card, variant: str, own: Scorecard | None) -> Card:
    """Its units have had the control since, so their later events say nothing about it."""

    def swapped(old: Sequence[_Part], new: Sequence[_Part]) -> tuple[_Part, ...]:
        return *(each for each in old if each.variant != variant), *(each for each in new if each.variant == variant)

    if own is None or own.blocked or card.blocked:
        own = _bare(card)
    place = {(row.metric, row.variant, row.segment): at for at, row in enumerate(card.results)}
    results = swapped(card.results, own.results)
    findings = [each for each in card.findings if each.variant != variant or each.status == "block"]
    return replace(
        card,
        results=tuple(sorted(results, key=lambda row: place.get((row.metric, row.variant, row.segment), len(place)))),
        findings=(*findings, *(each for each in own.findings if each.variant == variant)),
        blinded=tuple(each for each in card.blinded if each != variant),
        trails=swapped(card.trails, own.trails),
        diluted=swapped(card.diluted, own.diluted),
        replications=swapped(card.replications, own.replications),
        tests=swapped(card.tests, own.tests),
    )


def with_aborts(card: Card, aborts: Sequence[Incident], *, reveal: bool) -> Card:
    """The watch sees warm-ups, and has exact tests for small counts, so the analysis alone may not find what it did."""
    if (mismatch := mismatch_among(aborts)) and not card.blocked:
        card = _blocked(card, mismatch, reveal=reveal)
    verdicts = dict(card.verdicts)
    for each in aborts:
        found, told = verdicts.get(str(each.variant)), verdict_of(each)
        is_invalid = found and found.verdict == "invalid" and told.verdict != "invalid"
        verdicts[str(each.variant)] = (
            Verdict("invalid", f"{found.reason} {told.reason}") if found and is_invalid else told
        )
    return replace(card, verdicts=verdicts, units=card.units | {name: card.units.get(name, 0) for name in verdicts})


def overtaken(card: Card, aborts: Sequence[Incident]) -> Card:
    """A stored scorecard after later aborts. A mismatch hides its results at once, and not from the next analysis."""
    return with_aborts(card, aborts, reveal=False)


def mismatch_among(aborts: Sequence[Incident]) -> Incident | None:
    return next((each for each in aborts if each.trigger == "mismatch"), None)


def verdict_of(abort: Incident) -> Verdict:
    told = f"The server aborted it at {utc(abort.time)}, for {abort.cause}. {abort.evidence}"
    if abort.trigger == "mismatch":
        return Verdict("invalid", f"The data cannot be trusted. {told}")
    return Verdict("abort", f"Do not ship. {told}")


def _blocked(card: Card, mismatch: Incident, *, reveal: bool) -> Card:
    remedy = "Look for a step that treats the arms differently, such as a redirect or a crash. Then restart it."
    block = Finding("srm", "block", mismatch.evidence, remedy)
    others = [each for each in card.findings if each.check != "srm"]
    shown = [each for each in others if reveal or each.check in _ON_THE_LOGS]
    hidden = dict.fromkeys(each.check for each in others if each not in shown)
    findings = block, *shown, *(Finding(name, "skipped", "This is hidden along with the results.") for name in hidden)
    invalid = dict.fromkeys(card.verdicts, verdict_of(mismatch))
    return replace(card if reveal else _bare(card), findings=findings, verdicts=invalid)


def _bare(card: Card) -> Card:
    """A subclass's own fields say where the report came from, and stay."""
    blank = Scorecard(card.experiment, card.control, {}, {}, (), (), ())
    hidden = {each.name: getattr(blank, each.name) for each in fields(blank) if each.name not in _WITHOUT_EFFECTS}
    return replace(card, **hidden)
