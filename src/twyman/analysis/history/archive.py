"""Which past experiments count, and the priors that they give."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twyman.analysis.history.past import Effect, Past
from twyman.query.relation import plain_name
from twyman.stats.shrinkage import FEWEST_EXPERIMENTS, Prior, fit_lift_prior


@dataclass(frozen=True)
class LeftOut:
    """Names of experiments, by the reason."""

    duplicates: tuple[str, ...]
    aa_tests: tuple[str, ...]
    invalid: tuple[str, ...]
    running: tuple[str, ...]


class Archive:
    def __init__(self, found: Sequence[Past]) -> None:
        self._found = found
        self.by_name = {past.experiment: past for past in sorted(found, key=_recency)}
        latest, duplicates = _distinct(found)
        reasons: dict[str, list[Past]] = defaultdict(list)
        for past in latest.values():
            tests = {"aa": past.lineage.is_aa, "invalid": past.is_invalid, "running": past.is_running, "": True}
            reasons[next(reason for reason, holds in tests.items() if holds)].append(past)
        self.left_out = LeftOut(duplicates, *(_names(reasons[each]) for each in ("aa", "invalid", "running")))
        self.usable = {past.experiment: past for past in reasons[""]}
        # A follow-up tests an idea again because it won. Counting it would make wins look commoner and larger.
        self.ideas = [past for past in self.usable.values() if self.original(past) is None]
        self.follow_ups = [past for past in self.usable.values() if self.original(past) is not None]

    def original(self, past: Past) -> Past | None:
        key = past.lineage.replicates or past.lineage.holdout_of
        return self.usable.get(key) if key and key != past.experiment else None

    def without(self, name: str, units: Mapping[str, int]) -> "Archive":
        """Less the experiment with this name, or with these very counts where they cannot be a coincidence."""
        is_telling = len(set(units.values())) > 1
        same = {past.experiment for past in self._found if is_telling and past.units == units}
        same |= {past.experiment for past in self._found if _path(past.experiment) == _path(name)}
        return Archive([past for past in self._found if past.experiment not in same])

    @cached_property
    def by_metric(self) -> dict[str, dict[str, list[Effect]]]:
        """The effects of the ideas, by the metric's plain name and then by experiment."""
        effects: dict[str, dict[str, list[Effect]]] = defaultdict(lambda: defaultdict(list))
        for past in self.ideas:
            for effect in past.effects:
                effects[plain_name(effect.metric)][past.experiment].append(effect)
        return {metric: dict(own) for metric, own in effects.items()}

    def priors(self, metrics: Iterable[str]) -> dict[str, Prior]:
        """For those of these metrics that have enough history."""
        return {metric: prior for metric in metrics if (prior := _fit(self._separate_ideas(metric)))}

    def _separate_ideas(self, metric: str) -> dict[str, list[Effect]]:
        """Dozens of cells share a few factors, and would outweigh all the rest. So the first stands for them."""
        return {
            name: own[:1] if self.usable[name].factorial or self.usable[name].surface else own
            for name, own in self.by_metric.get(plain_name(metric), {}).items()
        }


def _fit(by_experiment: Mapping[str, Sequence[Effect]]) -> Prior | None:
    if len(by_experiment) < FEWEST_EXPERIMENTS:
        return None
    lifts, ses = np.array([(each.lift, each.se) for own in by_experiment.values() for each in own]).T
    prior = fit_lift_prior(lifts, ses)
    return prior and replace(prior, experiments=len(by_experiment))


def _distinct(found: Sequence[Past]) -> tuple[dict[str, Past], tuple[str, ...]]:
    """The latest report of each experiment, and the names of the rest."""
    kept: dict[str, Past] = {}
    figures: set[tuple[object, ...]] = set()
    duplicates = []
    for past in sorted(found, key=_recency, reverse=True):
        if past.experiment in kept or past.figures in figures:
            duplicates.append(past.experiment)
        else:
            kept[past.experiment] = past
        figures.add(past.figures)
    return dict(sorted(kept.items())), tuple(sorted(duplicates))


def _recency(past: Past) -> tuple[float, int, bool]:
    return past.period.cutoff.timestamp() if past.period else 0, sum(past.units.values()), not past.is_running


def _names(pasts: Iterable[Past]) -> tuple[str, ...]:
    return tuple(past.experiment for past in pasts)


def _path(name: str) -> str:
    """An experiment from a table or a summary is named by its file, which can be spelt in several ways."""
    return os.path.abspath(name)  # noqa: PTH100, as Path.resolve fails on names that no file could have
