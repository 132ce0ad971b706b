"""What to expect after launch, and what a replication adds, in words. Neither changes a verdict."""

from typing import NamedTuple

from twyman import wording
from twyman.render import figures
from twyman.scorecard import Estimate, Replication, Scorecard


class Detail(NamedTuple):
    term: str  # its key in the glossary
    name: str
    value: str


def details(estimate: Estimate | None) -> list[Detail]:
    if estimate is None or estimate.expected_lift is None:
        return []
    expected, outlook = figures.lift(estimate.expected_lift), estimate.outlook
    if outlook is None:
        return [Detail("expected", "Expected after launch", expected)]
    found = [
        Detail("expected", "Expected after launch", f"{expected} ({figures.lifts(outlook.interval)})"),
        Detail("chance", "Chance of beating control", _chance(outlook.chance_to_beat_control)),
        Detail("loss", "Expected loss", _loss(outlook.expected_loss)),
    ]
    if outlook.chance_win_is_false is not None:
        found.append(Detail("false_win", "Chance that the win is not real", _chance(outlook.chance_win_is_false)))
    past = outlook.past_experiments
    return [*found, Detail("prior", "Prior", f"from {wording.counted(past, 'past experiment')}" if past else "default")]


def sentence(estimate: Estimate | None) -> str:
    return "; ".join(f"{each.name.lower()} {each.value}" for each in details(estimate))


def replication_text(each: Replication, card: Scorecard) -> str:
    subject = f"{each.metric}, {each.variant}" if len(card.verdicts) > 1 else each.metric
    return (
        f"{subject}: {figures.lift(each.lift)} here, and {figures.lift(each.original_lift)} in {each.original}. "
        f"Pooled, {figures.lift(each.pooled_lift)} ({figures.lifts(each.pooled_interval)}). "
        f"Fisher's combination gives a one-sided {wording.p_clause(each.fisher_p)}."
    )


def caveats(card: Scorecard) -> list[str]:
    return list(dict.fromkeys(each.caveat for each in card.replications if each.caveat))


def _chance(share: float) -> str:
    """Never a certainty, which no prior can give."""
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def _loss(share: float) -> str:
    return "<0.01%" if share < 1e-4 else wording.percent(share)
