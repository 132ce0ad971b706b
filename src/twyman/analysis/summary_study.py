"""A study of summary statistics, which enter the analysis where the queries would have ended."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from twyman.analysis import choices
from twyman.analysis.measured import Measured
from twyman.analysis.schedule import Look, Schedule
from twyman.analysis.study import Study
from twyman.analysis.summary_file import Summary
from twyman.checks.census import Census
from twyman.checks.evidence import Evidence
from twyman.errors import InputError, suggest
from twyman.query.relation import plain_name
from twyman.scorecard import MetricInfo
from twyman.spec.table import SummaryOptions
from twyman.spec.values import fold
from twyman.stats.inference import compare_means
from twyman.stats.means import Means
from twyman.stats.moments import Array, divide
from twyman.wording import listed

NO_SKEWNESS = (
    "A summary has no skewness, so the guards against skew were skipped, and nothing is capped or adjusted. "
    "With unequal arms, a rare or long-tailed metric can look significant by chance."
)


def choose(summaries: Sequence[Summary], key: str | None, label: str) -> Summary:
    by_name = {summary.name: summary for summary in summaries}
    if key is None and len(by_name) == 1:
        return summaries[0]
    if key is None:
        raise InputError(f"{label} has {len(by_name)} experiments: name one with --experiment. {suggest('', by_name)}")
    if list(by_name) == [label]:
        raise InputError(f"--experiment: {label} has no column 'experiment'. Leave the option out.")
    if key not in by_name:
        raise InputError(f"--experiment: {label} has no experiment '{key}'. {suggest(key, by_name)}")
    return by_name[key]


class Summarised:
    """A summary and its options."""

    def __init__(self, summary: Summary, options: SummaryOptions) -> None:
        if options.is_sequential and not summary.days:
            raise InputError(
                f"{'--open-ended' if options.open_ended else '--duration'} needs a look for each day, and "
                f"{summary.label} has no column 'day'. Add it, with cumulative figures, or leave the option out."
            )
        self._summary = summary
        self._options = options
        self._choices = ["The first date is day 1, and each date's figures run to its end."] * summary.is_dated
        self._notes = [NO_SKEWNESS]
        self._weights = self._planned_weights()
        self._arms = list(self._weights)
        self._usable: Array = np.asarray(summary.usable[:, :, self._arms].all(2))
        self._metrics = self._measurable(self._named_metrics())
        # A metric may cover only some units, such as buyers. The widest is the nearest to all who were randomised.
        self._widest = int(np.nanargmax(summary.units[-1].sum(1)))
        self._randomised = np.fmax.accumulate(np.nan_to_num(summary.units[:, self._widest]))

    def study(self) -> Study:
        return Study(
            name=self._summary.name,
            questions=self._options,
            metrics=list(self._metrics.values()),
            slices=[None],
            evidence=Evidence(self._census(), ()),
            measure=partial(self._measure, -1),
            oec_hint="--oec",
            choices=self._choices,
            notes=[*self._notes, *self._notes_on_units(), *self._notes_on_days()],
            schedule=self._schedule() if self._options.is_sequential else None,
        )

    def _planned_weights(self) -> dict[int, float]:
        """By place among the summary's variants, the control first."""
        summary = self._summary
        places = {fold(name): place for place, name in enumerate(summary.variants)}
        for name in self._options.weights:
            if fold(name) not in places:
                hint = suggest(name, summary.variants)
                raise InputError(f"--weights: there is no variant '{name}' in {summary.label}. {hint}")
        weights = dict(self._options.weights) or dict.fromkeys(sorted(summary.variants), 1.0)
        if len(weights) < 2:
            raise InputError("--weights: name each variant, the control too, as in A=90,B=10.")
        where = "--weights" if self._options.weights else summary.label
        control, said = choices.control(self._options.control, list(weights), where)
        self._choices += said if self._options.weights else ["The planned split is equal (--weights).", *said]
        return {places[fold(name)]: weights[name] for name in (control, *weights)}

    def _named_metrics(self) -> dict[int, MetricInfo]:
        """By place among the summary's metrics. Without names, all of them."""
        summary, options = self._summary, self._options
        places = {plain_name(name): place for place, name in enumerate(summary.metrics)}
        roles = options.roles or dict.fromkeys(summary.metrics, "diagnostic")
        goals, said = choices.goals(options.goals, {name: name for name in roles})
        self._choices += said
        metrics: dict[int, MetricInfo] = {}
        for name, role in roles.items():
            if (place := places.get(plain_name(name))) is None:
                hint = suggest(name, summary.metrics)
                raise InputError(f"{choices.FLAGS[role]}: {summary.label} has no metric '{name}'. {hint}")
            if place in metrics:
                raise InputError(
                    f"{choices.FLAGS[role]}: '{name}' is the same as '{metrics[place].name}'. Spell them alike."
                )
            is_rate = self._is_rate(place)
            kind = "conversion" if is_rate else "mean"
            metrics[place] = MetricInfo(name, kind, role, goals[name], is_rate, options.guardrails.get(name))
        return metrics

    def _is_rate(self, metric: int) -> bool:
        """Among values from 0 to 1, only zeros and ones have a variance of p(1 - p)."""
        summary = self._summary
        units, mean, variance = (each[-1, metric] for each in (summary.units, summary.mean, summary.variance))
        spread = mean * (1 - mean)
        return bool(spread.any() and np.all(np.abs(variance - spread) <= spread * (1e-3 + 2 / np.maximum(units, 1))))

    def _measurable(self, metrics: dict[int, MetricInfo]) -> dict[int, MetricInfo]:
        """A verdict cannot do without a decision metric's last figures. Any other metric can be left out."""
        kept = {place: metric for place, metric in metrics.items() if self._usable[-1, place]}
        lost = {place: metric for place, metric in metrics.items() if place not in kept}
        for place, metric in lost.items():
            if metric.role != "diagnostic" or not kept:
                arm = next(arm for arm in self._arms if not self._summary.usable[-1, place, arm])
                raise InputError(
                    f"{self._summary.place(-1, place, arm)}: there is no {self._lack(-1, place)}, so the metric "
                    "cannot be judged. Add it, or name other metrics."
                )
        if lost:
            lacks = listed(f"{metric.name} (no {self._lack(-1, place)})" for place, metric in lost.items())
            self._notes.append(f"Left out, since the latest figures are incomplete: {lacks}.")
        return kept

    def _lack(self, day: int, metric: int) -> str:
        units, mean = (each[day, metric, self._arms] for each in (self._summary.units, self._summary.mean))
        lacks = {"row": np.isnan(units), "unit": units == 0, "mean": np.isnan(mean)}
        return next((name for name, flags in lacks.items() if flags.any()), "variance")

    def _census(self) -> Census:
        summary = self._summary
        days = np.array(summary.days or [1])
        by_day = np.zeros((math.ceil(days[-1]), len(summary.variants)))
        np.maximum.at(by_day, np.ceil(days).astype(int) - 1, self._randomised)
        entrants = np.diff(np.maximum.accumulate(by_day), axis=0, prepend=0)
        unplanned = [place for place in range(len(summary.variants)) if place not in self._weights]
        return Census(
            arms=tuple(summary.variants[arm] for arm in self._arms),
            weights=np.array([list(self._weights.values())]),
            entrants=entrants[:, None, self._arms],
            several=0,
            unknown=int(entrants[:, unplanned].sum()),
            unknown_names=tuple(summary.variants[place] for place in unplanned),
            plan_hint="the weights (--weights)",
        )

    def _measure(self, day: int) -> list[Measured]:
        """On a day when a metric's figures are incomplete it has no units, and so no estimate."""
        summary, places = self._summary, list(self._metrics)
        usable = self._usable[day, places, None]
        units, mean, variance = (
            np.where(usable, each[day][np.ix_(places, self._arms)], blank)[:, None, :, None]
            for each, blank in [(summary.units, 0), (summary.mean, np.nan), (summary.variance, np.nan)]
        )
        means = Means.plain(units, mean, np.where(units > 1, divide(variance, units), np.nan))
        names, none = [metric.name for metric in self._metrics.values()], np.zeros(units.shape)
        return [Measured(names, compare_means(means), none, none, [None] * len(names))]

    def _schedule(self) -> Schedule:
        # The widest metric may lack a day on which another has figures.
        units = np.fmax.accumulate(np.nanmax(self._summary.units[:, :, self._arms].sum(2), axis=1))
        days = self._summary.days
        looks = [Look(day, int(units[place]), partial(self._measure, place)) for place, day in enumerate(days)]
        return Schedule(days[-1], [look for look in looks if look.units])

    def _notes_on_units(self) -> Iterator[str]:
        units = self._summary.units[-1]
        if others := [
            each.name for place, each in self._metrics.items() if (units[place] != units[self._widest]).any()
        ]:
            yield (
                f"The split is checked on the units of {self._summary.metrics[self._widest]}, which has the most. "
                f"The units of {listed(others)} differ: if the treatment changes who is counted there, the "
                "comparison is biased."
            )

    def _notes_on_days(self) -> Iterator[str]:
        days = self._summary.days
        if not self._options.is_sequential:
            if len(days) > 1:
                yield (
                    f"There is no plan, so this is one fixed look at the last day (day {days[-1]:g}). "
                    "If the results were watched from day to day, give the planned length with --duration."
                )
            return
        for place, metric in self._metrics.items():
            if metric.role != "diagnostic" and (gaps := np.flatnonzero(~self._usable[:, place]).tolist()):
                lacks = listed(f"day {days[day]:g} (no {self._lack(day, place)})" for day in gaps)
                yield f"There is no look at {metric.name} on {lacks}."
