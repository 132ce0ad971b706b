"""A study whose variants combine factors. Their effects come from the moments that the scorecard has already."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twyman.analysis.designs.factor_effects import Plan
from twyman.analysis.designs.factor_sections import with_factorial, with_surface
from twyman.analysis.measured import Measured
from twyman.analysis.sequential import Sequential
from twyman.analysis.study import Study
from twyman.scorecard import Finding, MetricInfo, Scorecard
from twyman.spec.designs.factors import Factorial, Surface
from twyman.spec.experiment import Experiment
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import AnyMoment, Student
from twyman.stats.inference import FEWEST_ACTIVE_UNITS
from twyman.stats.means import PHASE, arm_means
from twyman.stats.moments import Moments
from twyman.wording import counted, listed

_FEWEST_ACTIVE_A_CELL = 5  # on average. An effect pools many cells, so each needs fewer than it would alone


def adapted(study: Study) -> Study:
    experiment = study.questions
    assert isinstance(experiment, Experiment)
    design = experiment.design
    assert isinstance(design, Factorial | Surface)
    cells, arms = design.levels(experiment), study.evidence.census.arms
    # A cell that a server aborted is in no later phase, and its earlier units have had the control since.
    running = [arm for arm, weight in zip(arms, study.evidence.census.weights[-1], strict=True) if weight]
    if stopped := [name for name in cells if name not in running]:
        note = (
            f"Stopped early, and so left out of the factors' effects: {listed(stopped)}. The effects describe the "
            "cells that remain, so they do not show a harm that only such a combination does."
        )
        study = replace(study, notes=(note, *study.notes))
    names = dict.fromkeys([*arms, *cells])
    return with_cells(study, design.factors, {name: cells[name] for name in names}, running, design.kind == "surface")


def with_cells(
    study: Study,
    factors: Sequence[str],
    cells: Mapping[str, Sequence[str]],
    running: Sequence[str],
    is_surface: bool,
    blocks: Sequence[str] = (),
    slices: Sequence[int] = (),
) -> Study:
    """`cells` has each variant's levels, and begins with the study's arms in their order.

    The named `blocks` are the study's phases, or else these `slices`.
    """
    plan = Plan(Layout.of(factors, list(cells.values())), list(cells), study.questions.method, _yardstick(study))
    places = [place for place, name in enumerate(cells) if name in running]

    def extend(card: Scorecard, measured: Measured) -> Scorecard:
        card = replace(card, findings=tuple(_one_on_power(card.findings)))
        observe = partial(_observed, measured, plan, places, slices)
        return with_surface(card, plan, observe, blocks) if is_surface else with_factorial(card, plan, observe)

    return replace(study, extensions=(*study.extensions, extend))


def _one_on_power(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The cells of one design lack power together, so one warning for each metric says it all."""
    weak = [each for each in findings if each.check == "underpowered" and each.is_raised and each.variant]
    for each in findings:
        alike = [other for other in weak if other.metric == each.metric] if each in weak else []
        if len(alike) < 2:
            yield each
        elif each is alike[0]:
            more = (
                f"Likewise for {counted(len(alike) - 1, 'more cell')}. The factors' effects pool cells, and need less."
            )
            yield replace(each, message=f"{each.message} {more}", variant=None)


def _yardstick(study: Study) -> Student:
    """Only a test that ran to its plan may be read as one look."""
    alpha, schedule = 1 - study.questions.method.confidence, study.schedule
    if schedule is None or schedule.day == study.questions.planned_days:
        return Student(alpha)
    return AnyMoment(alpha, Sequential(study, schedule).maturity, study.units)


def _observed(
    measured: Measured, plan: Plan, cells: Sequence[int], slices: Sequence[int], metric: MetricInfo
) -> Observed | str:
    if (moments := measured.moments.get(metric.name)) is None:
        observed = _from_comparison(measured, list(measured.names).index(metric.name), cells)
    else:
        needed = max(2 * FEWEST_ACTIVE_UNITS, _FEWEST_ACTIVE_A_CELL * len(cells))
        if (active := int(moments.nonzero[0, :, cells, 0].sum())) < needed:
            return f"Too few units: the effects need {needed} with a value other than zero, and there are {active}."
        raw, capped = (_by_block(each, slices) for each in (moments.raw, moments.capped))
        rates = raw.mean[..., 0] if metric.is_rate and raw.outcomes == 1 else None
        observed = Observed.of(arm_means(capped), cells, rates)
    if empty := [plan.variants[place] for place in cells if place not in observed.cell]:
        return f"There are too few units with a value in {listed(empty, most=4)}, and every cell needs them."
    return observed


def _by_block(moments: Moments, slices: Sequence[int]) -> Moments:
    """The totals, or these slices in the place of phases."""
    return Moments.concatenate([moments.take([place], 3) for place in slices or [0]], PHASE)


def _from_comparison(measured: Measured, place: int, cells: Sequence[int]) -> Observed:
    """For a quantile, which has no moments. Each treatment's difference from the control is free of the phases."""
    contrast, (control, treatment) = measured.comparison.adjusted, measured.comparison.units
    at, first = (place, slice(None), 0), (place, min((each for each in cells if each), default=1) - 1, 0)
    count = np.append(control[first], treatment[at])
    mean = contrast.control[first] + np.append(0, contrast.difference[at])
    variance = np.append(contrast.control_variance[first], contrast.treatment_variance[at])
    kept = np.array([each for each in cells if variance[each] > 0 and np.isfinite(mean[each])], dtype=int)
    return Observed(kept, np.zeros_like(kept), count[kept], mean[kept], np.diag(variance[kept]))
