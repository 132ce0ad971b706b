"""The gates before a start. Each is a pure function of the plan and of what was found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from twyman.analysis.planning.answer import MetricPlan
from twyman.analysis.planning.traffic import Sizing
from twyman.spec.designs.groups import Grouped, Pairs, Switchback, draw_of, same_draw
from twyman.spec.experiment import Experiment
from twyman.spec.metrics import Metric
from twyman.stats.spending import FIRST_LOOK_DAY
from twyman.wording import counted, listed, percent, setting

Status = Literal["passed", "failed", "skipped", "waiting"]
Presence = Literal["active", "zero", "empty"]  # of a metric, in the last week

BY_A_PERSON = ("interference", "vulnerable", "approval")
ON_HISTORY = ("metrics", "power")
NO_HISTORY = "There is under a week of events, so this cannot be judged yet."

_ONE_PERSON = frozenset({
    "user", "customer", "member", "person", "visitor", "anonymous", "device", "browser", "cookie", "install",
    "session", "visit", "request", "page", "pageview", "page_view", "query",
})  # fmt: skip


@dataclass(frozen=True)
class Gate:
    name: str
    status: Status
    message: str
    overridden: bool = False

    @property
    def refuses(self) -> bool:
        return self.status == "failed" and not self.overridden

    @property
    def is_pending(self) -> bool:
        """A machine has yet to answer."""
        return self.status == "waiting" and self.name not in BY_A_PERSON

    @property
    def needs_approval(self) -> bool:
        return self.status == "waiting" and self.name in BY_A_PERSON


def oec(plan: Experiment, *, has_metrics: bool) -> Gate:
    if plan.rollout:
        if held := [name for name, tolerance in plan.guardrails.items() if tolerance]:
            return Gate("oec", "passed", f"A safe rollout has nothing to win. It must hold {listed(held)}.")
        cure = "Give a guardrail the harm that is tolerated, like `guardrails: {errors: 5%}`."
        return Gate("oec", "failed", f"Nothing could show that this rollout is safe. {cure}")
    if plan.oec:
        return Gate("oec", "passed", f"It is decided by {listed(plan.oec)}.")
    if plan.aa:
        return Gate("oec", "skipped", "An A/A test has nothing to win.")
    if not (has_metrics or plan.template):
        return Gate("oec", "skipped", "No metric is defined here, so the server only assigns it and cannot judge it.")
    cure = "Name the metric that decides under `oec`, or use `template: safe-rollout` if it only must do no harm."
    return Gate("oec", "failed", f"No OEC is named. {cure}")


def by_a_person(key: str, plan: Experiment, approvers: Sequence[str]) -> Iterator[Gate]:
    """`approvers` have approved this very definition, and did not ask for the start."""

    def approved(name: str, why: str, otherwise: str = "") -> Gate:
        if approvers:
            return Gate(name, "passed", f"{why} {listed(approvers)} approved it.")
        return Gate(name, "waiting", f"{why} Someone else must `twyman approve {key}`{otherwise}.")

    if plan.interference and isinstance(plan.design, Grouped):
        whole = "block of time" if isinstance(plan.design, Switchback) else plan.design.by
        yield Gate("interference", "passed", f"Users affect each other, and the design randomises by {whole}.")
    elif plan.interference and plan.unit not in _ONE_PERSON:
        yield Gate("interference", "passed", f"Users affect each other, and each {plan.unit} is randomised whole.")
    elif plan.interference:
        why = f"Users affect each other, so a split by {plan.unit} gives a biased result."
        yield approved("interference", why, ", or give it a coarser `unit`, such as team or city")
    if plan.vulnerable:
        yield approved("vulnerable", "The users may be vulnerable.")
    if plan.approval:
        yield approved("approval", "It needs an approval.")


def draw(plan: Experiment, previous: Experiment | None) -> Iterator[Gate]:
    """`previous` is the plan of the last run. A new salt does not move the groups of a list."""
    if previous and same_draw(plan, previous):
        why = "The last run had these very lists, so its luck and its lingering effects would come again."
        yield Gate("draw", "failed", f"{why} Stop it, draw them anew with `twyman design`, and apply that.")
    elif previous and draw_of(plan):
        yield Gate("draw", "passed", "The groups were drawn anew.")


def data(presence: Mapping[str, Presence], metrics: Mapping[str, Metric]) -> Gate:
    """A count that should stay low, such as of errors, may rightly be zero."""
    quiet = [name for name, found in presence.items() if found == "zero" and metrics[name].goal == "decrease"]
    if lacking := [name for name, found in presence.items() if found != "active" and name not in quiet]:
        cure = (
            "Check each `where` and `value`, and that the events are tracked. A count of errors needs `goal: decrease`."
        )
        return Gate("metrics", "failed", f"In the last week there was no data for {listed(lacking)}. {cure}")
    note = f" {listed(quiet)} never fired in the last week: make sure that it can." if quiet else ""
    return Gate("metrics", "passed", f"The metrics compile, and the decision metrics have data.{note}")


def power(plan: Experiment, sizing: Sizing) -> Gate:
    if plan.aa:
        return Gate("power", "skipped", "An A/A test has no effect to find.")
    if plan.oec and (plan.planned_days or FIRST_LOOK_DAY) < FIRST_LOOK_DAY:
        return Gate("power", "failed", "There is no win before a whole week. Give it a `duration` of 7d or more.")
    if isinstance(plan.design, Pairs | Switchback):
        return Gate("power", "skipped", "Its power depends on its pairs or its blocks, and not on its units.")
    found = _power_of_units(plan, sizing)
    if isinstance(plan.design, Grouped) and not found.refuses:
        why = "That is at best, for independent units. `twyman plan` gives the design effect of clusters."
        return Gate("power", "skipped", f"{found.message} {why}")
    return found


def _power_of_units(plan: Experiment, sizing: Sizing) -> Gate:
    aimed = [each for each in sizing.metrics if each.target]
    notes = [
        *(_detectable(each) for each in sizing.metrics if each.role == "oec" and not each.target),
        *(f"{name} was not judged: {why.partition('. ')[0]}." for name, why in sizing.unmeasured.items()),
        *sizing.notes,
    ]
    if not aimed:
        return Gate("power", "skipped", " ".join(["No metric with data has an `mde` or a tolerance.", *notes]))
    longest, wanted = sizing.needed_weeks, setting(sizing.power)
    needs = (
        f"It needs {counted(longest, 'week')} for {wanted} power" if longest else f"A year gives under {wanted} power"
    )
    plan_is = f"the plan is {counted(sizing.planned_weeks, 'week')}" if sizing.planned_weeks else "it is open-ended"
    if short := [text for each in aimed if (text := _shortfall(each, sizing.power))]:
        longer = f"Set `duration: {longest}w`, give" if longest and longest > (sizing.planned_weeks or 0) else "Give"
        cure = f"{longer} it more traffic, or choose a larger `mde` or tolerance."
        return Gate("power", "failed", " ".join([f"{needs}, and {plan_is}.", *short, cure, *notes]))
    return Gate("power", "passed", " ".join([f"{needs}, and {plan_is}.", *notes]))


def _shortfall(metric: MetricPlan, wanted: float) -> str | None:
    point, aim = metric.planned, f"a {'lift' if metric.role == 'oec' else 'harm'} of {setting(metric.target or 0)}"
    if point is None:
        return None if metric.needed else f"{metric.name} cannot show {aim}."
    if (point.power or 0) < wanted:
        return f"{metric.name} has {percent(point.power or 0)} power for {aim}."
    return point.withheld and f"The result for {metric.name} would be withheld: {point.withheld}."


def _detectable(metric: MetricPlan) -> str:
    effect = metric.planned and metric.planned.detectable_effect
    return f"{metric.name} has no `mde`" + (f"; the plan can find a lift of {percent(effect)}." if effect else ".")
