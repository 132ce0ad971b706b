"""A replication beside its original. The verdict stays that of the replication alone."""

from collections.abc import Iterator
from dataclasses import replace

from scipy.special import ndtri

from twyman.analysis.history.past import Effect, Past
from twyman.scorecard import Replication, Scorecard
from twyman.stats.pooling import fisher_p, pooled
from twyman.wording import listed


def beside(card: Scorecard, original: Past) -> Scorecard:
    if card.blocked:
        return card
    own, name = Past.model_validate(card), original.experiment
    if obstacle := _obstacle(own, original):
        return replace(card, notes=(*card.notes, f"This replicates {name}, but the two are not combined: {obstacle}."))
    shown = [variant for variant in card.verdicts if variant not in card.blinded]
    pairs = [(effect, _earlier(effect, own, original)) for variant in shown for effect in own.oecs(variant)]
    combined = tuple(_combined(effect, earlier, name, card) for effect, earlier in pairs if earlier)
    return replace(card, replications=combined, notes=(*card.notes, *_unmatched(pairs, name)))


def _obstacle(own: Past, original: Past) -> str | None:
    if original.is_invalid:
        return "a trust check blocks the original"
    if original.blinded and not original.results:
        return "the original is still blinded"
    return "they have the very same figures, so they are one run" if own.figures == original.figures else None


def _earlier(effect: Effect, own: Past, original: Past) -> Effect | None:
    variant = original.counterpart(effect.variant, own)
    return original.effect(effect.metric, variant) if variant and variant not in original.blinded else None


def _unmatched(pairs: list[tuple[Effect, Effect | None]], name: str) -> Iterator[str]:
    if lacking := [f"{effect.metric} in {effect.variant}" for effect, earlier in pairs if earlier is None]:
        yield f"This replicates {name}, which has no lift to combine for {listed(lacking)}. They are matched by name."


def _combined(effect: Effect, earlier: Effect, name: str, card: Scorecard) -> Replication:
    runs, critical = (earlier, effect), float(ndtri((1 + card.method.confidence) / 2))
    lift, se = pooled([run.lift for run in runs], [_error(run, critical) for run in runs])
    return Replication(
        metric=effect.metric,
        variant=effect.variant,
        original=name,
        original_lift=earlier.lift,
        lift=effect.lift,
        fisher_p=fisher_p([run.p_towards(effect.sign) for run in runs]),
        pooled_lift=lift,
        pooled_interval=(lift - critical * se, lift + critical * se),
        caveat=(
            f"The verdict rests on this run alone. Fisher's p is one-sided, so judge it at "
            f"{card.method.alpha / card.method.sides:g}, and it needs runs on separate units. If this run was made "
            "only because the first was borderline, combining them confirms about a third of such false wins, and "
            "the pooled lift keeps part of the first run's luck."
        ),
    )


def _error(run: Effect, critical: float) -> float:
    """A run that was watched counts with the wider error that its own interval implies."""
    low, high = run.interval
    return run.se if run.is_fixed else max(run.se, (high - low) / (2 * critical))
