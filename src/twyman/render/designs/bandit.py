"""How a bandit moved its weights, and what that gained."""

from collections.abc import Iterator

from twyman.render import figures
from twyman.render.exhibit import Exhibit, Grid
from twyman.render.path_chart import MOST_LINES
from twyman.scorecard import Chart, Line, Result, Scorecard
from twyman.sections.bandit import Adaptation, Gain
from twyman.wording import counted, number, p_clause, percent, points

_SURE = 0.999


def exhibits(card: Scorecard) -> Iterator[Exhibit]:
    if (found := card.bandit) is None:
        return
    rows = {row.variant: row for row in card.results if row.metric == found.metric and row.segment is None}
    is_rate = any(each.is_rate for each in card.metrics if each.name == found.metric)
    sentences = [*_leader(found, rows), *([_gain(found.metric, found.gain, is_rate=is_rate)] if found.gain else [])]
    if len(found.batches) < 2:
        sentences.append("The weights have not moved yet. A server moves them, or else `phases` say how they moved.")
    if pending := sum(each.pending for each in found.batches):
        sentences.append(f"The reward is still pending for {counted(pending, 'unit')}, which count for nothing yet.")
    yield Exhibit(
        "Bandit",
        f"Each batch sends more new units to the variants that lead on {found.metric}. The chances steer the weights; "
        "only the verdicts say what to ship.",
        sentences,
        [_arms(card, found)],
        list(_charts(found)),
    )


def _leader(found: Adaptation, rows: dict[str, Result]) -> Iterator[str]:
    if found.best is None:
        yield f"There are too few rewards yet to say which variant is best on {found.metric}."
        return
    yield f"{found.best} is the likeliest to be best, with a chance of {_chance(found.chances[found.best])}."
    estimate = rows[found.best].estimate if found.best in rows else None
    if estimate and estimate.lift is not None and estimate.expected_lift is not None:
        yield (
            f"Its lift over the control is {figures.lift(estimate.lift)}, with {p_clause(estimate.adjusted_p_value)} "
            "after allowing for every treatment. The best of several is overstated, so expect "
            f"{figures.lift(estimate.expected_lift)} after launch."
        )


def _gain(metric: str, gain: Gain, *, is_rate: bool) -> str:
    size, low, high = ((points if is_rate else number)(each, signed=True) for each in (gain.difference, *gain.interval))
    lift = "" if gain.lift is None else f", or {figures.lift(gain.lift)}"
    return f"Against an even split, the weights changed {metric} by {size} (interval {low} to {high}){lift}."


def _arms(card: Scorecard, found: Adaptation) -> Grid:
    def cells(arm: str) -> list[str]:
        return [
            arm,
            f"{card.units[arm]:,}",
            percent(found.batches[-1].weights[arm]),
            _chance(found.chances[arm]) if arm in found.chances else figures.MISSING,
        ]

    header = ["Variant", "Units", "Weight", "Chance best"]
    return Grid("Variants, with their last weights", header, [cells(arm) for arm in found.batches[0].weights])


def _charts(found: Adaptation) -> Iterator[Chart]:
    """An abort begins a batch too."""
    if len(found.batches) < 2:
        return
    labels = tuple(str(n) for n in range(1, len(found.batches) + 1))
    lines = [Line(arm, tuple(each.weights[arm] for each in found.batches)) for arm in found.batches[0].weights]
    for first in range(0, len(lines), MOST_LINES):
        title = "Weights by batch" + ", continued" * bool(first)
        yield Chart(title, "path", "share", labels, tuple(lines[first : first + MOST_LINES]), reference=1 / len(lines))


def _chance(chance: float) -> str:
    """It comes from a simulation, which cannot show certainty."""
    return f">{_SURE:.1%}" if chance > _SURE else f"<{1 - _SURE:.1%}" if chance < 1 - _SURE else f"{chance:.1%}"
