"""From an archive to its review."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import erf

from twyman.analysis.history.agreement import agreement
from twyman.analysis.history.archive import Archive
from twyman.analysis.history.past import Effect, Past
from twyman.analysis.history.review import (
    Entry,
    FittedPrior,
    FollowUp,
    Impact,
    Lift,
    MetricRecord,
    Outcome,
    Outcomes,
    Review,
)
from twyman.errors import InputError, suggest
from twyman.query.relation import plain_name
from twyman.scorecard import DECISION_ROLES
from twyman.stats.shrinkage import WIDTHS, Prior, lift_posterior

_Z = 1.96


class Lessons:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._priors = archive.priors(archive.by_metric)
        self._names = {key: next(iter(own.values()))[0].metric for key, own in archive.by_metric.items()}
        self._later: dict[str, list[Past]] = defaultdict(list)
        for later in archive.follow_ups:
            if original := archive.original(later):
                self._later[original.experiment].append(later)

    def review(self, long_term: str | None, notes: Sequence[str]) -> Review:
        archive, key = self._archive, long_term and plain_name(long_term)
        if long_term and key not in self._names:
            hint = suggest(long_term, self._names.values())
            raise InputError(f"--long-term: no experiment that counts has a lift for '{long_term}'. {hint}")
        entries = tuple(self._entry(past, variant) for past in archive.ideas for variant in past.verdicts)
        return Review(
            experiments=len(archive.ideas),
            follow_ups=len(archive.follow_ups),
            left_out=archive.left_out,
            outcomes=_outcomes(entries),
            impact=tuple(self._impact()),
            results=entries,
            metrics=tuple(self._metric(metric, key) for metric in archive.by_metric),
            long_term=self._names[key] if key else None,
            notes=tuple(notes),
        )

    def _entry(self, past: Past, variant: str) -> Entry:
        metric = next((row.metric for row in past.results if row.role == "oec"), None)
        effect = past.effect(metric, variant) if metric else None
        lift = Lift(effect.lift, effect.interval, self._shrunk(effect)[0]) if effect else None
        later = tuple(self._follow_ups(past, variant, metric)) if metric else ()
        return Entry(past.experiment, variant, _outcome(past, variant), metric, past.lineage.prediction, lift, later)

    def _follow_ups(self, past: Past, variant: str, metric: str) -> Iterator[FollowUp]:
        for later in self._later[past.experiment]:
            for arm in later.verdicts:
                if past.counterpart(arm, later) == variant and (effect := later.effect(metric, arm)):
                    is_replication = later.lineage.replicates is not None
                    yield FollowUp(
                        later.experiment, "replication" if is_replication else "holdout", effect.lift, effect.interval
                    )

    def _shrunk(self, effect: Effect) -> tuple[float, float]:
        """The lift to expect, and about its standard deviation."""
        fitted = self._priors.get(plain_name(effect.metric))
        found = lift_posterior(effect.lift, effect.se, fitted or Prior(effect.se))
        # Without a fit the report's own figure is better, since it knew how early the experiment stopped.
        mean = float(found.mean) if fitted or effect.expected is None else effect.expected
        return mean, float(found.high - found.low) / (2 * _Z)

    def _impact(self) -> Iterator[Impact]:
        launched: dict[str, list[Effect]] = defaultdict(list)
        for effect in (effect for past in self._archive.ideas for effect in self._launch(past)):
            launched[plain_name(effect.metric)].append(effect)
        for metric, effects in launched.items():
            if any(each.role in DECISION_ROLES for each in effects):
                means, sds = np.array([self._shrunk(each) for each in effects]).T
                factor = float(np.prod(1 + means))
                spread = math.exp(min(_Z * math.hypot(*sds / np.maximum(1 + means, sds)), 700))
                low, high = sorted([factor / spread - 1, factor * spread - 1])
                observed = math.prod(1 + each.lift for each in effects) - 1
                yield Impact(effects[0].metric, len(effects), observed, factor - 1, (low, high), metric in self._priors)

    def _launch(self, past: Past) -> list[Effect]:
        """An idea is launched once: its best treatment that shipped, here or else in a replication."""
        for run in (past, *(later for later in self._later[past.experiment] if later.lineage.replicates)):
            gains = {arm: [each.gain for each in run.oecs(arm)] for arm in run.winners("ship")}
            if gains:
                best = max(gains, key=gains.__getitem__)
                return [effect for effect in run.effects if effect.variant == best]
        return []

    def _metric(self, metric: str, long_term: str | None) -> MetricRecord:
        by_metric = self._archive.by_metric
        moves = [effect.moved for own in by_metric[metric].values() for effect in own]
        return MetricRecord(
            metric=self._names[metric],
            experiments=len(by_metric[metric]),
            treatments=len(moves),
            moved=sum(moves),
            moved_share=sum(moves) / len(moves),
            prior=_described(self._priors, metric),
            agreement=agreement(by_metric[metric], by_metric[long_term]) if long_term and long_term != metric else None,
        )


def _outcome(past: Past, variant: str) -> Outcome:
    if variant in past.treatments("abort"):
        return "loss"
    won = past.has_win(variant)
    return "unjudged" if won is None else "win" if won else "flat"


def _outcomes(entries: Sequence[Entry]) -> Outcomes:
    counts = Counter(entry.outcome for entry in entries)
    wins, flat, losses = counts["win"], counts["flat"], counts["loss"]
    shares = [count / (wins + flat + losses) if wins + flat + losses else None for count in (wins, flat, losses)]
    return Outcomes(wins, flat, losses, counts["unjudged"], *shares)


def _described(priors: Mapping[str, Prior], metric: str) -> FittedPrior | None:
    if (prior := priors.get(metric)) is None:
        return None
    sizes = np.geomspace(0.01, 100, 1000)  # in units of the scale
    within = erf(sizes[:, None] / (WIDTHS * math.sqrt(2))) @ prior.weights
    typical, large = (np.interp([0.5, 0.9], within, sizes) * prior.scale).tolist()
    return FittedPrior(float(prior.scale), prior.weights, typical, large)
