"""A metric in spans of each unit's own time, from one pass over its labelled events."""

from collections.abc import Sequence
from dataclasses import replace

from twyman.analysis import capping, grids
from twyman.analysis.probes.dates import observed_until, wall_clock
from twyman.analysis.probes.lab import Lab, Scanned
from twyman.checks.spans import ALL_WEEK, BySpan, Panel, Span
from twyman.query import moments, spans, sql
from twyman.query.formula import Filter, Formula, Measure, Selection, Tally, Term
from twyman.query.kinds import conversion, count, mean, total
from twyman.query.series import NOW, Quantity
from twyman.query.spans import SPANS, Sides
from twyman.query.sql import col
from twyman.query.units import DAY, WHOLE
from twyman.query.wall_clock import WEEK
from twyman.stats.moments import Moments
from twyman.stats.paired import Spanned


def by_span(lab: Lab, request: BySpan) -> dict[Panel, Spanned] | None:
    formula, scanned, engine = lab.compiled[request.metric], lab.scanned, lab.job.engine
    if scanned is None or not isinstance(formula, Formula):
        return None
    # A wait is one figure for the whole window, and does not build up from day to day.
    if scanned.logs.spec.project.metrics[request.metric].kind == "time_to":
        return None
    cutoff = observed_until(lab, scanned)
    panels = [
        panel
        for panel in request.panels
        if scanned.clock.start + panel.days * DAY <= cutoff and all(_covers(formula, span) for span in panel.spans)
    ]
    wanted = list(dict.fromkeys(span for panel in panels for span in panel.spans))
    numbers_visits = any(span.visits for span in wanted)
    sides = _by_visit(lab, scanned, formula) if numbers_visits else _sides(formula)
    if not (panels and sides):
        return None
    eligible = lab.enrolment.eligible(cutoff, min(panel.days for panel in panels) * DAY)
    tests = [_test(span, cutoff) for span in wanted]
    query = spans.Spans(sides, tests, eligible, wall_clock(scanned), numbers_visits)
    engine.stage(SPANS, query.by_unit(scanned.sources))
    sizes = [Quantity(NOW, ((f"size{side}", 1.0),)) for side in range(len(sides))]
    limits = capping.of_quantities(engine, SPANS, *sizes)
    found = {
        panel: _spanned(lab, cutoff, panel.days * DAY, [wanted.index(span) for span in panel.spans], limits)
        for panel in panels
    }
    engine.drop(SPANS)
    return found


def retallied(terms: Sequence[Term], old: Tally, new: Tally) -> tuple[Term, ...]:
    return tuple(
        replace(term, measure=replace(term.measure, tally=new)) if term.measure.tally is old else term for term in terms
    )


def _covers(formula: Formula, span: Span) -> bool:
    selections = [each.selection for each in formula.measures if each.selection]
    if span.last is None:
        return True
    return all(
        each.delay <= span.first * DAY and (each.window is None or each.horizon >= span.last * DAY)
        for each in selections
    )


def _sides(formula: Formula) -> Sides:
    """In totals that add up over time. A conversion saturates, and a mean has no value on a quiet day."""
    terms = formula.numerator
    if terms[0].measure.tally is mean.tally:
        return [retallied(terms, mean.tally, tally) for tally in (total.tally, count.tally)]
    return [retallied(side, conversion.tally, count.tally) for side in (terms, formula.denominator) if side]


def _by_visit(lab: Lab, scanned: Scanned, formula: Formula) -> Sides:
    """Nothing unless one log shows the visits. A log of purchases alone has one in every visit."""
    source, *others = {each.selection.source for each in formula.measures if each.selection}
    sides = _sides(formula)
    if others or source not in scanned.logs.scans:
        return []
    if len(sides) > 1:
        return sides
    if not len(lab.job.engine.fetch(spans.others_than(scanned.sources[source].stage, formula.measures))["unit"]):
        return []
    return [*sides, [Term(Measure(Selection(source, Filter(), 0, None), conversion.tally))]]


def _test(span: Span, cutoff: int) -> sql.Expr:
    tests: list[sql.Expr] = [col("elapsed") >= span.first * DAY] if span.first else []
    if span.last is None:
        had = sql.lit(cutoff - span.first * DAY) - col("t")
        tests.append(col("event_time") < sql.lit(cutoff) - had % WEEK)
    else:
        tests.append(col("elapsed") < span.last * DAY)
    if span.weekdays != ALL_WEEK:
        tests.append(col("within_week").between(span.weekdays.start * DAY, span.weekdays.stop * DAY - 1))
    if span.visits:
        tests.append(col("visit").between(span.visits[0], span.visits[-1]))
    return sql.all_of(tests)


def _spanned(lab: Lab, cutoff: int, horizon: int, places: Sequence[int], limits: Sequence[float]) -> Spanned:
    query, variables = spans.moments(places, limits, cutoff - horizon)
    found = lab.job.engine.fetch(query)
    everyone = _population(lab, cutoff, horizon)
    grid, shape = everyone.count.shape, (1, lab.enrolment.phases, len(lab.enrolment.arms), 1)
    throughout, *active = (
        grids.scatter(found, name, grid).reshape(shape)
        for name in ("throughout", *(f"active{n}" for n in range(len(places))))
    )
    return Spanned(
        grids.read_moments(found, variables, grid).among(everyone).reshape(*shape), tuple(active), throughout
    )


def _population(lab: Lab, cutoff: int, horizon: int) -> Moments:
    key, none = (SPANS, horizon), moments.Variables(())
    if key not in lab.answers:
        found = lab.job.engine.fetch(moments.population(none, WHOLE.column, lab.enrolment.eligible(cutoff, horizon)))
        lab.answers[key] = grids.read_moments(found, none, (1, grids.cell_count(WHOLE, lab.enrolment)))
    population: Moments = lab.answers[key]
    return population
