"""An effect that fades as units get used to the change, or grows as they learn it (primacy)."""

from dataclasses import replace

from twyman.checks import spans
from twyman.checks.budgets import WARNINGS
from twyman.checks.evidence import Evidence
from twyman.checks.overflow import MOST_FINDINGS
from twyman.checks.spans import BySpan, Change, Panel, Span
from twyman.scorecard import Chart, Finding, Line
from twyman.wording import listed, p_clause, percent

_VISITS = {"visit 1": range(1, 2), "visit 2": range(2, 3), "visit 3": range(3, 4), "later ones": range(4, 2**30)}
_CONFIRMING_Z = 1.96
_ENOUGH_TO_TELL = 3  # units expected in both spans, below which their absence says nothing
_NEEDS = (
    "It needs a run of a week or more, with enough units that are still active some days after they entered, on a "
    "decision metric that covers those days and is not a quantile or a time to an event."
)


def check(evidence: Evidence) -> Finding | list[Finding]:
    if reason := spans.obstacle(evidence):
        return Finding("novelty", "skipped", reason)
    everything = list(spans.changes(evidence))
    tests = sorted((each for each in everything if each.panel != spans.weekends()), key=lambda each: -abs(each.z))
    if not tests:
        return Finding("novelty", "skipped", _NEEDS)
    weekend_z = {(each.metric, each.variant): each.relative_z for each in everything if each.panel == spans.weekends()}
    raised: dict[object, Change] = {}
    for each in tests:
        key = each.metric, each.variant
        if (
            key not in raised
            and each.p_value <= WARNINGS["novelty"] / len(tests)
            and each.is_material
            and not _is_a_single_gain(each)
            and not _is_the_weekend(evidence, each, weekend_z.get(key, 0))
        ):
            raised[key] = each
    if not raised:
        message = (
            f"No effect on {spans.tested(tests)} was found to fade or grow over units' first "
            f"{max(each.panel.days for each in tests)} days. A slower change is not ruled out."
        )
        return Finding("novelty", "pass", message, p_value=min(1, tests[0].p_value * len(tests)))
    weightiest = sorted(raised.values(), key=lambda each: each.metric.role != "oec")
    return [_finding(evidence, each, place) for place, each in enumerate(weightiest)]


def _course(change: Change) -> str:
    if change.sign(0) * change.sign(1) < 0:
        return "reverses"
    return "grows" if abs(change.lift(1)) > abs(change.lift(0)) else "fades"


def _is_a_single_gain(change: Change) -> bool:
    """What a unit does only once cannot keep rising. Its early gain lasts, unless it is paid back later."""
    spanned = change.spanned
    can_tell = change.metric.is_rate or spanned.expected_throughout >= _ENOUGH_TO_TELL
    if not (can_tell and spanned.rarely_repeats) or spanned.is_ratio or _course(change) == "grows":
        return False
    return bool(change.sign(0) * spanned.later_lifts_among_those_left().sign[change.column] >= 0)


def _is_the_weekend(evidence: Evidence, change: Change, weekend_z: float) -> bool:
    """When most units enter on a Monday, their days 3 to 6 hold the weekend. One week is too short to test for it."""
    if change.panel != spans.FIRST_DAYS and abs(weekend_z) <= abs(change.relative_z):
        return False
    workdays = tuple(replace(span, weekdays=spans.WORKDAYS) for span in change.panel.spans)
    z = change.also_in(evidence, replace(change.panel, spans=workdays))
    return z is not None and z < _CONFIRMING_Z


def _finding(evidence: Evidence, change: Change, place: int) -> Finding:
    course, p, name = _course(change), change.p_value, change.metric.name
    early, late = (f"days {span.first} to {span.first + round(span.length) - 1}" for span in change.panel.spans)
    settled = change.panel.spans[1].first
    seen = (
        f"The effect of {change.variant} on {change.subject} {course}: {change.spoken(0)} in a unit's {early} since "
        f"first exposure, and {change.spoken(1)} in the same units' {late} ({p_clause(p)})."
    )
    remedy = f"Run it for longer, and decide on a copy of {name} that has `delay: {settled}d`."
    if course == "grows":
        meaning = "People may need time to learn the change, so the result understates what it will do in the long run."
    else:
        meaning = "People may be reacting to what is new, so the result is no guide to what it will do in the long run."
        remedy += (
            " If the change acts only once, as a sign-up page does, the early effect is real but does not repeat: give "
            f"{name} a `window` that says so, such as 1d, and count the effect once for each new unit."
        )
    return Finding(
        "novelty",
        "warn",
        " ".join(filter(None, [seen, _by_visit(evidence, change) if place == 0 else None, meaning])),
        remedy,
        metric=name,
        p_value=p,
        variant=change.variant,
        spoils=(name,),
        chart=_chart(evidence, change) if place < MOST_FINDINGS else None,
    )


def _lifts(evidence: Evidence, change: Change, parts: list[Span]) -> Line:
    """The same units throughout: those who entered late would otherwise bend the curve."""
    panels = tuple(Panel(change.panel.days, (span,)) for span in parts)
    found = evidence.ask(BySpan(change.metric.name, panels)) or {}
    return spans.line(change, [found[each].lifts(0) if each in found else None for each in panels])


def _chart(evidence: Evidence, change: Change) -> Chart:
    days = range(change.panel.days)
    line = _lifts(evidence, change, [Span(day, day + 1) for day in days])
    title = f"Lift in {change.subject}, by days since first exposure"
    return Chart(title, "path", "lift", tuple(f"Day {day}" for day in days), (line,))


def _by_visit(evidence: Evidence, change: Change) -> str | None:
    """For display only, since the treatment can change who comes back."""
    line = _lifts(evidence, change, [Span(0, change.panel.days, visits=each) for each in _VISITS.values()])
    pairs = zip(_VISITS, line.values, strict=True)
    figures = [f"{percent(lift, signed=True)} in {label}" for label, lift in pairs if lift is not None]
    return f"Among those who make each visit, it is {listed(figures)}." if len(figures) > 1 else None
