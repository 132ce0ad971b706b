"""A week of past events, measured as the pre-period of an experiment that starts when it ends."""

from collections.abc import Sequence

from twyman.analysis.census import stage_units
from twyman.analysis.log_metrics import LogMetrics
from twyman.analysis.planning.audience import Audience
from twyman.analysis.planning.past_logs import WEEK
from twyman.analysis.salt.balance import Balance
from twyman.analysis.salt.pool import MOST_METRICS, Outcomes
from twyman.analysis.salt.search import search
from twyman.analysis.timeline import moment, spoken
from twyman.errors import InputError
from twyman.query import cells, pretend, sql
from twyman.query.events import Clock
from twyman.query.formula import MICROSECOND, Formula, Measure, QuantileOf, Term
from twyman.query.salts import Split
from twyman.query.series import BEFORE
from twyman.query.units import DAY, SEEN, Enrolment
from twyman.scorecard import DECISION_ROLES, Period
from twyman.wording import listed

_LENGTH = WEEK * DAY


def last_week(logs: Audience, end: int, split: Split | None = None) -> Outcomes:
    """The decision metrics of the units that were active. Of a quantile it tells only whether there are values."""
    engine, arms, start = logs.job.engine, pretend.ARMS, end - _LENGTH
    active = pretend.seen(logs.visits(logs.enrolling), start, end)
    engine.stage(
        SEEN, sql.select(sql.cols(["fate", "id", "variant"]) | {"t": sql.cast(sql.lit(end), "bigint")}, active)
    )
    enrolment = Enrolment(arms, cells.arrange([], len(arms), crossed=True), origin=end)
    stage_units(engine, enrolment, [[1.0] * len(arms)], end)
    formulas = {name: _formula(logs.compiled[name]) for name in _deciding(logs)}
    nobody_pending = end + 1 + max(each.horizon for each in formulas.values())
    metrics = LogMetrics(logs, enrolment, Clock(start, end, nobody_pending))
    return Outcomes(engine, metrics.blocks(formulas, metrics.enrolment), BEFORE, split)


def may_be_zero(logs: Audience, found: Outcomes, metric: str) -> bool:
    """Whether silence gives it the value zero, as it does a count, and not no value, as it does a mean."""
    compiled = logs.compiled[metric]
    return found.has_values(metric) or (isinstance(compiled, Formula) and compiled.everyone)


def balance(logs: Audience, start: int, split: Split, tried: Sequence[str], most_hashes: int | None = None) -> Balance:
    """On the last week of data before the start.

    An analysis that did not adjust for what chose the salt would overstate its own error and lose power. So the week
    must lie within the pre-period, and a quantile, which is not adjusted, has no say.
    """
    names = [name for name in _deciding(logs) if isinstance(logs.compiled[name], Formula)]
    if not names:
        raise InputError("There is no OEC or guardrail to balance. A quantile cannot be, since it is not adjusted.")
    logs.job.progress("Finding the last week")
    if (span := logs.span(start)) is None:
        raise InputError(f"There is under a week of events before {spoken(start)}.")
    end = span[1]
    if end - _LENGTH < start - logs.plan.pre_period // MICROSECOND:
        raise InputError(
            f"The last week of events began on {spoken(end - _LENGTH)}, outside the `pre_period`, so the analysis "
            "could not adjust for it. Lengthen `pre_period`, or add later events."
        )
    pool = last_week(logs, end, split).pool(names)
    notes = logs.notes()
    if left := [name for name in _deciding(logs) if name not in {each.name for each in pool.metrics}]:
        notes.append(f"Not balanced: {listed(left)}. Only the first {MOST_METRICS} that vary are, and no quantile.")
    period = Period(moment(end - _LENGTH), moment(end))
    return search(logs.job, pool, split, tried, most_hashes=most_hashes, period=period, notes=notes)


def _deciding(logs: Audience) -> list[str]:
    return [each.name for each in logs.metrics if each.role in DECISION_ROLES]


def _formula(metric: Formula | QuantileOf) -> Formula:
    if isinstance(metric, Formula):
        return metric
    values = (Term(Measure(metric.selection, sql.count, metric.value)),)
    return Formula(values, values)
