"""A study whose variants combine factors. Their effects come from the moments that the scorecard has already."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twyman.analysis.designs.earlier import blocks_at
from twyman.analysis.designs.factor_effects import Plan
from twyman.analysis.designs.factor_sections import Fitted, fit_factorial, fit_surface
from twyman.analysis.job import silent
from twyman.analysis.measured import Measured, gather
from twyman.analysis.probes.lab import Lab
from twyman.analysis.sequential import Sequential
from twyman.analysis.study import Study
from twyman.analysis.summaries import Summariser
from twyman.analysis.timeline import spoken
from twyman.query.formula import Formula
from twyman.query.units import WHOLE
from twyman.scorecard import Finding, MetricInfo, Scorecard
from twyman.spec.designs.factors import Factorial, Surface
from twyman.spec.experiment import Experiment
from twyman.stats.clusters import robust_means
from twyman.stats.factors.layout import Layout
from twyman.stats.factors.linear import Observed
from twyman.stats.factors.yardsticks import AnyMoment, Student
from twyman.stats.inference import FEWEST_ACTIVE_UNITS
from twyman.stats.means import PHASE, arm_means
from twyman.stats.moments import Moments
from twyman.wording import counted, listed

_FEWEST_ACTIVE_A_CELL = 5  # on average. An effect pools many cells, so each needs fewer than it would alone
_NOT_FROM_HISTORY = (
    "The best cell's expected lift comes from pooling the cells. The history shapes only other metrics'."
)


def adapted(study: Study) -> Study:
    experiment = study.questions
    assert isinstance(experiment, Experiment)
    design = experiment.design
    assert isinstance(design, Factorial | Surface)
    cells, arms = design.levels(experiment), study.evidence.census.arms
    cells = {name: cells[name] for name in dict.fromkeys([*arms, *cells])}
    plan = _plan(study, design.factors, cells)
    return _extended(study, partial(_through_stops, study, plan, design.kind == "surface"))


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
    plan = _plan(study, factors, cells)
    places = [place for place, name in enumerate(cells) if name in running]
    return _extended(study, partial(_fitted, study, plan, places, is_surface, blocks=blocks, slices=slices))


def _plan(study: Study, factors: Sequence[str], cells: Mapping[str, Sequence[str]]) -> Plan:
    return Plan(Layout.of(factors, list(cells.values())), list(cells), study.questions.method, _yardstick(study))


def _extended(study: Study, fit: Callable[[Measured, Collection[str]], Fitted]) -> Study:
    def extend(card: Scorecard, _: Measured) -> Scorecard:
        return replace(card, findings=tuple(_one_on_power(card.findings)))

    return replace(study, fit=fit, extensions=(*study.extensions, extend))


def _fitted(
    study: Study,
    plan: Plan,
    places: Sequence[int],
    is_surface: bool,
    measured: Measured,
    aborted: Collection[str],
    blocks: Sequence[str] = (),
    slices: Sequence[int] = (),
) -> Fitted:
    observe = partial(_observed, measured, plan, places, slices)
    if is_surface:
        return fit_surface(plan, study.metrics[0], observe, blocks)
    found = fit_factorial(plan, study.metrics, observe, aborted)
    return found.noting(_NOT_FROM_HISTORY) if study.priors.keys() & study.questions.oec else found


def _through_stops(study: Study, plan: Plan, is_surface: bool, measured: Measured, aborted: Collection[str]) -> Fitted:
    """A cell that a server aborted is in no later phase, and its earlier units have had the control since.

    So the fit is of the cells that remain. Where those are too few, it is of the data up to the latest stop at which
    they were enough: the steeper a surface is, the more of its cells are aborted.
    """
    lab, census = study.lab, study.evidence.census
    assert lab is not None and lab.cutoff is not None
    starts = [each for each in lab.enrolment.phase_starts if each < lab.cutoff]
    running = [np.flatnonzero(each).tolist() for each in census.weights[: len(starts) + 1]]
    found, places = _fitted(study, plan, running[-1], is_surface, measured, aborted), running[-1]
    for phase in reversed(range(len(starts))):
        if found.has_fit or set(running[phase]) <= set(running[phase + 1]) or not _formulas(lab):
            continue
        own = replace(plan, yardstick=_yardstick(study, int(census.counts[: phase + 1].sum())))
        earlier = _fitted(study, own, running[phase], is_surface, _measured_at(lab, starts[phase]), aborted)
        if earlier.has_fit:
            note = (
                f"Too few cells remain for a fit, so it is of the data up to {spoken(starts[phase])}, when more were "
                "running. It may favour settings that harmed a guardrail: read the verdicts too."
            )
            found, places = earlier.noting(note), running[phase]
    if stopped := [name for place, name in enumerate(plan.variants) if place not in places]:
        note = (
            f"Stopped early, and so left out of the factors' effects: {listed(stopped)}. The effects describe the "
            "cells that remain, so they do not show a harm that only such a combination does."
        )
        found = found.noting(note)
    return found


def _formulas(lab: Lab) -> dict[str, Formula]:
    return {name: each for name, each in lab.compiled.items() if isinstance(each, Formula)}


def _measured_at(lab: Lab, cutoff: int) -> Measured:
    formulas, enrolment = _formulas(lab), replace(lab.enrolment, layouts=(WHOLE,))
    summariser = Summariser(replace(lab.job, progress=silent), enrolment, cutoff)
    return gather(summariser.measure(blocks_at(lab, formulas, enrolment, cutoff)), list(formulas))


def _one_on_power(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The cells of one design lack power together, so one warning for each metric says it all."""
    weak = [each for each in findings if each.check == "underpowered" and each.is_raised and each.variant]
    for each in findings:
        alike = [other for other in weak if other.metric == each.metric] if each in weak else []
        if len(alike) < 2:
            yield each
        elif each is alike[0]:
            others = counted(len(alike) - 1, "more cell")
            more = f"Power is short in {others} too. The factors' effects pool cells, and need less."
            yield replace(each, message=f"{each.message} {more}", variant=None)


def _yardstick(study: Study, units: int | None = None) -> Student:
    """Only a test that ran to its plan may be read as one look. `units` are those of an earlier moment."""
    alpha, schedule = 1 - study.questions.method.confidence, study.schedule
    if schedule is None or (units is None and schedule.day == study.questions.planned_days):
        return Student(alpha)
    share = max(units, 1) / max(study.units, 1) if units is not None else 1
    return AnyMoment(alpha, share * Sequential(study, schedule).maturity, units or study.units)


def _observed(
    measured: Measured, plan: Plan, cells: Sequence[int], slices: Sequence[int], metric: MetricInfo
) -> Observed | str:
    if metric.name not in measured.names:
        return "A quantile is not measured before the cut-off."
    if (moments := measured.moments.get(metric.name)) is None:
        observed = _from_comparison(measured, list(measured.names).index(metric.name), cells)
    else:
        needed = max(2 * FEWEST_ACTIVE_UNITS, _FEWEST_ACTIVE_A_CELL * len(cells))
        if (active := int(moments.nonzero[0, :, cells, 0].sum())) < needed:
            return f"Too few units: the effects need {needed} with a value other than zero, and there are {active}."
        raw, capped = (_by_block(each, slices) for each in (moments.raw, moments.capped))
        rates = raw.mean[..., 0] if metric.is_rate and raw.outcomes == 1 else None
        observed = Observed.of((robust_means if moments.clustered else arm_means)(capped), cells, rates)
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
