"""Scorecards made by hand, one for each situation that the formats must handle."""

import math
import random
from dataclasses import replace
from datetime import UTC, datetime

from twyman.checks import CHECKS
from twyman.scorecard import (
    Capped,
    Chart,
    Diluted,
    Estimate,
    Excluded,
    Finding,
    Input,
    Line,
    MetricInfo,
    Outlook,
    Period,
    Point,
    Progress,
    Raw,
    Replication,
    Result,
    Scorecard,
    Segment,
    Step,
    Trail,
    Units,
    Verdict,
)

MARKUP = "<img src=x onerror=alert(1)></noscript></script>\"'[bold red]x[/]\x1b[2J\u202e"
PASSES = (
    Finding("srm", "pass", "The split fits the plan (p = 0.81).", p_value=0.81),
    Finding("multiple_variants", "pass", "No unit saw more than one variant.", count=0),
    Finding("unmatched_ids", "skipped", "This needs event logs."),
)
WARNING = Finding("bad_rows", "warn", "212 rows have a time that cannot be read.", "Correct line 88 of events.csv.")
MISMATCH = Finding(
    "srm",
    "block",
    "The treatment has 47.1% of the units where 50% was planned (p < 0.0001).",
    "Look for a redirect, a crash or a bot filter that loses units in one variant.",
)


def result(info, control=2.0, lift=0.05, noise=0.015, *, variant="treatment", segment=None, pending=0, **changes):
    """A consistent result whose lift has the standard error `noise`. `changes` apply to the estimate."""
    difference, se = control * lift, abs(control) * noise
    p = math.erfc(abs(lift) / noise / math.sqrt(2))
    estimate = Estimate(
        control=control,
        treatment=control + difference,
        difference=difference,
        se=se,
        interval=(difference - 1.96 * se, difference + 1.96 * se),
        lift=lift,
        lift_interval=(lift - 1.96 * noise, lift + 1.96 * noise),
        p_value=p,
        adjusted_p_value=min(1.0, 10 * p),
        significant=p < 0.005,
        cap=None,
        capped=None,
        variance_reduction=0.0,
    )
    raw = Raw(control, control + difference, difference, se, p)
    units = Units(5012, 4988, pending) if segment else Units(50_120, 49_880, pending)
    return Result(info.name, info.role, variant, segment, units, raw, replace(estimate, **changes), None)


def without_estimate(row, reason="Too few units have a value."):
    return replace(row, raw=replace(row.raw, se=None, p_value=None), estimate=None, unavailable=reason)


def card(metrics, results, **changes):
    reason = "revenue rose 5.0% (+2.1% to +7.9%, p = 0.00086), and load_time is within its tolerance of 2%."
    plain = Scorecard(
        experiment="new-checkout",
        control="control",
        units={"control": 50_120, "treatment": 49_880},
        verdicts={"treatment": Verdict("ship", reason)},
        findings=PASSES,
        metrics=tuple(metrics),
        results=tuple(results),
    )
    return replace(plain, **changes)


def healthy(variant="treatment", scale=1.0):
    revenue = MetricInfo("revenue", "sum", "oec", "increase", description="Spend in the first week.")
    load_time = MetricInfo("load_time", "mean", "guardrail", "decrease", tolerance=0.02)
    order_value = MetricInfo("order_value", "ratio", "diagnostic", "increase", parts=("revenue", "orders"))
    orders = MetricInfo("orders", "count", "diagnostic", "increase")
    bought = MetricInfo("bought", "conversion", "diagnostic", "increase", is_rate=True)
    errors = MetricInfo("errors", "count", "diagnostic", "decrease")
    capped = result(
        revenue, 2.0, 0.05 * scale, variant=variant, cap=410.0, capped=Capped(12, 15), variance_reduction=0.31
    )
    countries = {"US": 0.09, "DE": 0.03, "BR": -0.01}
    results = [
        replace(capped, raw=Raw(2.25, 2.43, 0.18, 0.07, 0.01)),
        *(
            result(revenue, 2.1, lift * scale, 0.03, variant=variant, segment=Segment("country", value))
            for value, lift in countries.items()
        ),
        without_estimate(result(revenue, variant=variant, segment=Segment("country", "other"))),
        result(load_time, 812.4, 0.002, 0.004, variant=variant),
        result(order_value, 41.2, 0.01 * scale, 0.012, variant=variant),
        result(orders, 0.0485, 0.04 * scale, 0.011, variant=variant),
        result(bought, 0.0421, 0.02 * scale, 0.02, variant=variant, pending=1234),
        result(errors, 0.31, 0.08 * scale, 0.02, variant=variant),
    ]
    return card(
        [revenue, load_time, order_value, orders, bought, errors],
        results,
        findings=(*PASSES, WARNING),
        period=Period(datetime(2026, 3, 2, tzinfo=UTC), datetime(2026, 3, 16, tzinfo=UTC)),
        inputs=(Input("events.csv", 1_000_000, 912_000, {"before exposure": 87_788, "unreadable": 212}),),
        choices=("The control is 'control' (--control).",),
        notes=("Each unit is counted from its first exposure.",),
        sql=("SELECT 1",),
    )


def revealed():
    verdict = Verdict("invalid", "The variants did not get the planned shares of units, so they cannot be compared.")
    return replace(healthy(), findings=(*PASSES[1:], MISMATCH), verdicts={"treatment": verdict})


def blocked():
    return replace(revealed(), results=())


def three_arms():
    first, second = healthy("one-page"), healthy("express", -1.2)
    return replace(
        first,
        units={"control": 50_120, "one-page": 49_880, "express": 49_880},
        verdicts={"one-page": first.verdicts["treatment"], "express": Verdict("abort", "revenue fell 6.0%.")},
        results=first.results + second.results,
    )


def trail(metric="revenue", variant="treatment", days=9, *, can_win=True):
    def point(day):
        official = can_win and day >= 7
        win, futile = (3.4 - day / 11, day / 5 - 1.3) if official else (None, None)
        return Point(day, 11_000 * day, (0.33 if can_win else -0.03) * day + 0.2 * (-1) ** day, win, -4.2, futile)

    return Trail(metric, variant, tuple(map(point, range(1, days + 1))))


def with_estimates(base, change):
    """`change` gives, for a result, what to replace in its estimate."""
    rows = [replace(row, estimate=row.estimate and replace(row.estimate, **change(row))) for row in base.results]
    return replace(base, results=tuple(replace(row, raw=replace(row.raw, p_value=None)) for row in rows))


def sequential():
    """Won on day 9, and analysed on day 10.5. It replicates another experiment."""

    def change(row):
        decides, lift = row.role in ("oec", "guardrail") and not row.segment, row.estimate.lift
        outlook = Outlook((0.8 * lift - 0.03, 0.8 * lift + 0.03), 0.9995, 0.00002, 0.02 if lift == 0.05 else None, 31)
        look = {"basis": "repeated", "day": 9} if decides else {"basis": "sequence", "day": 10.5}
        return look | {"expected_lift": 0.8 * lift, "outlook": outlook, "units_saved": 44_928}

    pooled = Replication("revenue", "treatment", "first-try", 0.09, 0.05, 0.00002, 0.06, (0.04, 0.08), "It flatters.")
    return replace(
        with_estimates(healthy(), change),
        progress=Progress(10.5, 14, 100_000, 160_000, is_over=False),
        trails=(trail(), trail("load_time", can_win=False)),
        replications=(pooled,),
    )


def monitoring():
    early = with_estimates(healthy(), lambda _: {"basis": "monitoring", "day": 1, "significant": False})
    return replace(early, progress=Progress(1, None, 100_000, None, is_over=False), trails=(trail(days=1),))


def blind():
    return replace(sequential(), results=(), trails=(), replications=(), blinded=("treatment",))


def awkward():
    """No estimate, no lift, huge and tiny figures, and a data-quality metric that moved."""
    rare = MetricInfo("refunds", "sum", "oec", "decrease")
    profit = MetricInfo("profit", "sum", "guardrail", "increase")
    huge = MetricInfo("bytes", "sum", "diagnostic", "decrease")
    tiny = MetricInfo("crashed", "conversion", "diagnostic", "decrease", is_rate=True)
    empty = MetricInfo("never", "mean", "diagnostic", "increase")
    lost = MetricInfo("beacons", "count", "quality", "increase")
    no_lift = {"lift": None, "lift_interval": None}
    results = [
        without_estimate(result(rare, 4.0, 0.5)),
        replace(
            result(profit, -8.0, -0.25, 0.02), estimate=replace(result(profit, -8, -0.25, 0.02).estimate, **no_lift)
        ),
        replace(result(profit, 3.0, 0.4, 0.3), segment=Segment("plan", "pro")),
        result(huge, 1.2e9, 0.001, 0.002),
        result(tiny, 0.00042, 2.5, 0.7),
        replace(without_estimate(result(empty), "No unit has a value."), raw=Raw(None, None, None, None, None)),
        result(lost, 12.0, 0.03, 0.004),
    ]
    verdict = Verdict("inconclusive", "There is too little data on refunds.")
    return card([rare, profit, huge, tiny, empty, lost], results, verdicts={"treatment": verdict})


def charts(text=""):
    """One of each form. `text` goes into every name."""
    days, fading = tuple(f"{text}day {n}" for n in range(1, 15)), [0.2 * 0.75**n for n in range(14)]
    groups = f"{text}Chrome", f"{text}Safari", f"{text}Firefox"
    course = Line(f"{text}revenue", (*fading[:5], None, *fading[6:]), tuple((y - 0.03, y + 0.03) for y in fading))
    lost = Line(f"{text}control", (0.011, 0.012, 0.0)), Line(f"{text}treatment", (0.012, 0.094, None))
    lifts = Line(f"{text}lift", (0.08, -0.11, 0.02), ((0.05, 0.11), (-0.16, -0.06), (-3.0, 3.0)))
    return {
        "bars": Chart(f"{text}Share of events lost", "bars", "share", groups, lost, None, groups[1:2]),
        "path": Chart(f"{text}Lift by day", "path", "lift", days, (course,), 0.0, days[:2]),
        "intervals": Chart(f"{text}Lift by browser", "intervals", "lift", groups, (lifts,), 0.05, groups[1:2]),
    }


def funnel(name="checkout", variants=("treatment",)):
    """The metrics and results of a funnel whose gain at the first step is lost at the second."""
    steps = (
        Step(f"{name} cart", f"{name}: reached cart", None),
        Step("address", f"{name}: reached address", f"{name}: cart to address"),
        Step("paid", name, f"{name}: address to paid"),
    )
    rates = {steps[0].reached: (0.2, 0.25), steps[1].reached: (0.1, 0.0), steps[1].continued: (0.5, -0.2)}
    rates |= {steps[2].continued: (0.6, 0.01), name: (0.06, 0.01)}
    infos = [MetricInfo(each, "step", "diagnostic", "increase", is_rate=True) for each in rates]
    infos[-1] = replace(infos[-1], kind="funnel", steps=steps)
    return infos, [result(info, *rates[info.name], variant=variant) for info in infos for variant in variants]


def troubled():
    """A spoiled win, with everything else that the checks can add to a scorecard."""
    base, drawn, (infos, rows) = sequential(), charts(), funnel()
    loss = "Safari loses 9.4% of its events in treatment, and 1.2% in control."
    raised = (
        Finding("telemetry_loss", "warn", loss, "Fix the beacon.", spoils=("revenue", "errors"), chart=drawn["bars"]),
        Finding("novelty", "warn", "The lift fades.", "Run it for longer.", "revenue", chart=drawn["path"]),
        Finding(
            "heterogeneity", "warn", "One differs.", harmed=(Segment("browser", "Safari"),), chart=drawn["intervals"]
        ),
        Finding("segment_shift", "warn", "The treatment changes plans.", withholds=("plan",)),
    )
    touched = {"bots": "The rules took 31 from control and 29 from treatment.", "outliers": "Caps touched 12 and 15."}
    others = [name for name in CHECKS if name not in {each.check for each in raised}]
    passed = [
        Finding(name, "pass", touched.get(name, f"All is well with {name}.")) for name in (*others[::2], "outliers")
    ]
    skipped = [Finding(name, "skipped", f"This needs more for {name}.") for name in others[1::2] if name != "outliers"]
    spoiled = [replace(row, spoiled_by=("telemetry_loss",) * (row.metric in raised[0].spoils)) for row in base.results]
    return replace(
        base,
        verdicts={"treatment": Verdict("inconclusive", "revenue rose, but lost events spoil it.")},
        findings=(*raised, *dict.fromkeys(passed), *skipped),
        metrics=(*base.metrics, *infos),
        results=(*spoiled, *rows),
        scope=("This covers two weeks in March.",),
        exclusions=(Excluded("3 March", "An outage", {"control": 410, "treatment": 395}, 7200),),
        diluted=(Diluted("revenue", "treatment", 0.2, 0.02, (0.008, 0.032), 0.011, (0.004, 0.018)),),
    )


def named(text, metrics=1):
    """A scorecard with `text` in every place that a user can fill."""
    infos = [
        MetricInfo(f"{text}{n}", "sum", "diagnostic" if n else "oec", "increase", description=text)
        for n in range(metrics)
    ]
    variants = [f"{text}b", f"{text}c"]
    results = [
        row
        for info in infos
        for variant in variants
        for row in (
            result(info, variant=variant),
            result(info, variant=variant, segment=Segment(text, text)),
            without_estimate(result(info, variant=variant, segment=Segment(text, "other")), text),
        )
    ]
    steps, rates = funnel(text, variants)
    charted = [
        Finding("novelty", "warn", text, spoils=(text,), withholds=(text,), harmed=(Segment(text, text),), chart=each)
        for each in charts(text).values()
    ]
    return card(
        infos + steps,
        results + rates,
        scope=(text,),
        exclusions=(Excluded(text, text, {text: 1}),),
        diluted=(Diluted(text, text, 0.5, 1, (0, 2), None, None),),
        experiment=text,
        control=text,
        units=dict.fromkeys([text, *variants], 100),
        verdicts=dict.fromkeys(variants, Verdict("ship", text)),
        findings=(
            *charted,
            Finding("outliers", "warn", text, text, metric=text),
            Finding("bots", "pass", text, metric=text),
        ),
        inputs=(Input(text, 2, 1, {text: 1}),),
        choices=(text,),
        notes=(text,),
        trails=(trail(infos[0].name, variants[0], days=40),),
        blinded=(text,),
        replications=(Replication(text, text, text, 0.1, 0.1, 0.5, 0.1, (0, 0.2), text),),
    )


def long_names():
    return named("結帳_" + "revenue_per_returning_visitor_in_the_first_week_" * 3, metrics=2)


def large(metrics=1000):
    """18 segment values a metric. Of the diagnostics, only every hundredth truly moves."""
    noise = random.Random(1)
    roles = ["oec", "guardrail", *["diagnostic"] * (metrics - 2)]
    infos = [MetricInfo(f"metric_{n:04}", "sum", role, "increase") for n, role in enumerate(roles)]
    segments = [Segment(name, f"{name} {n}") for name in ("country", "device", "plan") for n in range(6)]
    results = []
    for n, info in enumerate(infos):
        lift, level = 0.08 if n % 100 == 0 else 0.0, noise.lognormvariate(0, 2)
        results.append(result(info, level, lift + noise.uniform(-0.02, 0.02), 0.01, cap=9 * level, capped=Capped(5, 7)))
        results += [result(info, level, lift + noise.gauss(0, 0.03), 0.03, segment=each) for each in segments]
    return card(infos, results)


EVERY_KIND = (healthy, blocked, revealed, three_arms, awkward, long_names, sequential, monitoring, blind, troubled)
