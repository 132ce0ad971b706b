"""One metric in depth: its path over time, its distribution and its SQL."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from twyman.analysis import distribution, population, results, significance
from twyman.analysis.distribution import Distribution
from twyman.analysis.figures import Frame
from twyman.analysis.log_cohort import enrol
from twyman.analysis.logs import Logs
from twyman.analysis.measured import Measured, gather
from twyman.errors import InputError
from twyman.query.formula import QuantileOf
from twyman.query.quantiles import event_values
from twyman.query.units import DAY, WHOLE
from twyman.scorecard import Chart, Line, Result
from twyman.spec.load import Spec
from twyman.wording import days

MOST_POINTS = 21
_HOUR = DAY // 24
_USUAL_DAYS = 14  # the plan that the intervals are tuned to where there is none


def narrowed(spec: Spec, key: str, name: str) -> Spec:
    """With this metric, and the decision metrics, which settle the cut-off and the covariates."""
    defined, plan = spec.project.metrics, spec.project.experiments[key]
    # A metric that another brings with it, such as a funnel's step, is named after that one.
    wanted = (name,) if name in defined else tuple(each for each in plan.roles or defined if name.startswith(each))
    only = {"diagnostics": wanted, "quality": (), "latency": (), "segments": (), "segment_pairs": False}
    plans = spec.project.experiments | {key: plan.model_copy(update=only)}
    return replace(spec, project=spec.project.model_copy(update={"experiments": plans}))


class CloseUp:
    def __init__(self, logs: Logs, name: str, cutoff: int) -> None:
        if name not in logs.compiled:
            raise InputError(f"The experiment no longer has the metric '{name}'. Refresh its scorecard.")
        found = population.scan(logs, enrol(logs, cutoff))
        self._logs, self._name, self._clock, self._metrics = logs, name, found.cohort.clock, found.metrics
        self._enrolment = replace(found.metrics.enrolment, layouts=(WHOLE,))
        self._totals = found.metrics.totals([name], self._enrolment)
        self._quantile = each if isinstance(each := logs.compiled[name], QuantileOf) else None
        self._frame = Frame([each for each in logs.metrics if each.name == name], self._enrolment.arms[1:], [None])
        self._final = gather(found.metrics.in_total([name]), [name], totals_only=True)
        self.sql = tuple(logs.job.engine.statements)

    def paths(self) -> dict[str, Chart]:
        """By treatment. Each point rests on all the data before it, and has an interval that holds at any moment."""
        length = self._clock.cutoff - self._clock.start
        unit, noun = (DAY, "days") if length > 2 * DAY else (_HOUR, "hours")
        step = unit * max(math.ceil(length / unit / MOST_POINTS), 1)
        spans = [*range(step, length - unit // 4, step), length]
        measured = [*self._earlier([self._clock.start + each for each in spans[:-1]]), self._final]
        rows = [self._rows(each, span / DAY) for each, span in zip(measured, spans, strict=True)]
        labels = tuple(days(each / unit) for each in spans)
        return {
            arm: _path([each[place] for each in rows], labels, noun) for place, arm in enumerate(self._frame.treatments)
        }

    def distribution(self) -> Distribution:
        engine, cutoff = self._logs.job.engine, self._clock.cutoff
        self._logs.job.progress("Counting the values")
        if quantile := self._quantile:
            events = self._metrics.sources[quantile.selection.source]
            values = event_values(events, quantile.selection, quantile.value, self._enrolment, cutoff)
            return distribution.of_events(engine, values, self._enrolment)
        return distribution.of_units(engine, self._totals, self._enrolment, cutoff, self._final.caps[0])

    def _earlier(self, cutoffs: Sequence[int]) -> Iterator[Measured]:
        looks = self._metrics.looks([self._name])
        for place in range(len(cutoffs)):
            self._logs.job.progress(f"Tracing its path, point {place + 1} of {len(cutoffs) + 1}")
            yield gather(looks.at(cutoffs, place), [self._name], totals_only=True)

    def _rows(self, measured: Measured, day: float) -> tuple[Result, ...]:
        plan = self._logs.plan
        table = significance.any_moment(
            measured, self._frame, plan.method, 2 * day / (plan.planned_days or _USUAL_DAYS)
        )
        return results.rows(table, self._frame, "sequence", day)


def _path(rows: Sequence[Result], labels: tuple[str, ...], noun: str) -> Chart:
    estimates, variant = [each.estimate for each in rows], rows[0].variant
    if (last := estimates[-1]) and last.lift is None:
        line = Line(
            variant,
            tuple(each.difference if each else None for each in estimates),
            tuple(each.interval if each else None for each in estimates),
        )
        return Chart(f"The difference so far, by {noun} since the start", "path", "number", labels, (line,), 0)
    line = Line(
        variant,
        tuple(each.lift if each else None for each in estimates),
        tuple(each.lift_interval if each else None for each in estimates),
    )
    return Chart(f"The lift so far, by {noun} since the start", "path", "lift", labels, (line,))
