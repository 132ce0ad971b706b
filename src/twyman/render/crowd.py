"""Many treatments: the few that a report leads with, and the rest in brief."""

from collections.abc import Mapping
from dataclasses import replace

from twyman import wording
from twyman.render import display
from twyman.scorecard import Decision, Scorecard, Verdict

_MOST_IN_FULL = 6  # treatments
_ORDER: tuple[Decision, ...] = (
    "invalid",
    "ship",
    "replicate",
    "continue",
    "inconclusive",
    "flat",
    "undecided",
    "abort",
)


def is_crowded(verdicts: Mapping[str, Verdict]) -> bool:
    return len(verdicts) > _MOST_IN_FULL


def ranking(card: Scorecard) -> list[str]:
    """The treatments: a factorial's best, and then by their gain on the first metric."""
    sign = card.metrics[0].sign if card.metrics else 1
    own = [row for row in card.results if row.metric == card.metrics[0].name and row.segment is None]
    gains = {row.variant: sign * row.estimate.difference for row in own if row.estimate}
    best = card.factorial.responses[0].best if card.factorial else None
    return sorted(card.verdicts, key=lambda name: (not best or name != best.variant, -gains.get(name, 0)))


def grouped(verdicts: Mapping[str, Verdict], order: list[str] | None = None) -> dict[Decision, list[str]]:
    """The treatments that have each verdict. The best come first, but among aborts the worst."""
    groups = {kind: [name for name in order or verdicts if verdicts[name].verdict == kind] for kind in _ORDER}
    return {kind: names[::-1] if order and kind == "abort" else names for kind, names in groups.items() if names}


def leading(verdicts: Mapping[str, Verdict], order: list[str] | None = None) -> list[str]:
    """All of a few. Of many, the best with the weightiest verdict, and the worst that did harm."""
    if not is_crowded(verdicts):
        return list(verdicts)
    groups = grouped(verdicts, order)
    first = next(iter(groups))
    return [names[0] for kind, names in groups.items() if kind in (first, "abort")]


def others(verdicts: Mapping[str, Verdict], order: list[str] | None = None) -> dict[Decision, list[str]]:
    shown = leading(verdicts, order)
    groups = {kind: [name for name in names if name not in shown] for kind, names in grouped(verdicts, order).items()}
    return {kind: names for kind, names in groups.items() if names}


def narrowed(card: Scorecard) -> Scorecard:
    """For a design of many cells, whose own section covers them all: the leading ones' results and looks alone."""
    if not (is_crowded(card.verdicts) and (card.factorial or card.surface)):
        return card
    shown = leading(card.verdicts, ranking(card))
    results = tuple(each for each in card.results if each.variant in shown)
    return replace(card, results=results, trails=tuple(each for each in card.trails if each.variant in shown))


def has_many_arms(card: Scorecard) -> bool:
    return len(card.units) > _MOST_IN_FULL + 1


def units_text(card: Scorecard) -> str:
    if not has_many_arms(card):
        return ", ".join(f"{units:,} in {display.arm_name(variant, card)}" for variant, units in card.units.items())
    fewest, most = min(card.units.values()), max(card.units.values())
    each = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{sum(card.units.values()):,} in {wording.counted(len(card.units), 'variant')}, {each} in each"
