"""A plan in words, the same in the terminal and on the page."""

from collections.abc import Sequence
from datetime import timedelta

from twyman.analysis.planning.answer import Answer, MetricPlan, Point
from twyman.render.figures import MISSING
from twyman.wording import counted, listed, number, percent, rate, setting

MARK = "~"
EXTRAPOLATED = f"{MARK} Extrapolated from the trend of shorter replays. Growth tends to slow, so expect to need longer."


def title(plan: Answer) -> str:
    return f"Plan for {plan.experiment}" if plan.experiment else "Plan"


def headline(plan: Answer) -> str:
    if plan.units is None:
        short = [each.name for each in plan.metrics if each.target and not each.needed]
        return f"No length within reach gives enough power for {listed(short)}."
    size = _size(plan.weeks, plan.units) + (" (extrapolated)" if plan.extrapolated else "")
    first = plan.metrics[0]
    if plan.solved_for == "units":
        units = counted(plan.units, "unit")
        if plan.experiment:
            return f"Run for {size}."
        return f"Enrol {units} in all" + (f", which takes {counted(plan.weeks, 'whole week')}." if plan.weeks else ".")
    if plan.solved_for == "power":
        weakest = " for the weakest metric" if sum(bool(each.target) for each in plan.metrics) > 1 else ""
        return f"With {size}, the power{weakest} is {_power(plan.power) if plan.power else 'unknown'}."
    effect = percent(plan.detectable_effect) if plan.detectable_effect else "unknown"
    return f"With {size}, the detectable change in {first.name} is {effect}."


def facts(plan: Answer) -> list[tuple[str, str]]:
    rules = plan.rules
    found = [
        ("Split", " / ".join(f"{100 * share:.3g}%" for share in rules.shares)),
        ("Power wanted", setting(rules.power)),
        ("Alpha", f"{setting(rules.alpha)}, {'one' if rules.sides == 1 else 'two'}-sided"),
        ("Looks", "daily" if rules.sequential else "one, at the end"),
    ]
    if clusters := plan.clusters:
        found.append(("Clusters", f"{clusters.count:,}, of {clusters.size:,.0f} units on average"))
        found.append(("Design effect", f"{clusters.design_effect:,.2f}, from an ICC of {clusters.icc:.4f}"))
        found.append(("Effective units", f"{clusters.effective_units:,.0f}"))
    if plan.history:
        span = plan.history.cutoff - plan.history.start
        found.append(("History", f"{span // timedelta(days=1)} days up to {plan.history.cutoff:%Y-%m-%d %H:%M} UTC"))
    return found


def heading(metric: MetricPlan, plan: Answer) -> str:
    role = "guardrail" if metric.role == "guardrail" else "OEC"
    return f"{metric.name} ({role})" if plan.experiment else f"Detectable lift in {metric.name}"


def summary(metric: MetricPlan) -> str:
    """What is asked of the metric, and what that takes."""
    if not metric.target:
        return f"The smallest {'harm that can be ruled out' if metric.role == 'guardrail' else 'lift that shows'}."
    aim = "Ruling out a harm" if metric.role == "guardrail" else "Finding a lift"
    if not (needed := metric.needed):
        return f"{aim} of {setting(metric.target)} is out of reach."
    extrapolated = " (extrapolated)" if needed.extrapolated else ""
    return f"{aim} of {setting(metric.target)} takes {_size(needed.weeks, needed.units)}{extrapolated}."


def table(metric: MetricPlan) -> list[list[str]]:
    """A header, then a row for each point of the curve. Columns that say nothing are left out."""
    rows = [_cells(point, metric) for point in metric.curve]
    names = [name for name in rows[0] if any(row[name] != MISSING for row in rows)]
    return [names, *([row[name] for name in names] for row in rows)]


def is_extrapolated(metrics: Sequence[MetricPlan]) -> bool:
    return any(point.extrapolated for metric in metrics for point in metric.curve)


def _cells(point: Point, metric: MetricPlan) -> dict[str, str]:
    return {
        "weeks": f"{MARK * point.extrapolated}{point.weeks:,}" if point.weeks else MISSING,
        "units": f"{point.units:,}",
        "baseline": (rate if metric.is_rate else number)(point.baseline) if point.baseline else MISSING,
        "variance cut": f"{point.variance_reduction:.0%}" if point.variance_reduction >= 0.005 else MISSING,
        "power": _power(point.power) if point.power else MISSING,
        "detectable": percent(point.detectable_effect) if point.detectable_effect else MISSING,
        "result": "withheld" if point.withheld else MISSING,
    }


def _power(power: float) -> str:
    """Rounded down, so that a plan that falls short does not read as enough."""
    return ">99%" if power > 0.99 else f"{int(power * 100 + 1e-6)}%"


def _size(weeks: int | None, units: int) -> str:
    return " and ".join([*([counted(weeks, "week")] if weeks else []), counted(units, "unit")])
