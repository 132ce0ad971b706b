"""Arms that differed before anyone was exposed. The treatment cannot have done that, so the split is not random."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.checks.budgets import BLOCKS
from twyman.checks.effects import Effects, UnitMoments
from twyman.checks.evidence import Evidence, Request
from twyman.checks.moves import CLEAR_Z, leaves_some_out, needs_results
from twyman.scorecard import Chart, Finding, Line, MetricInfo
from twyman.stats.balance import Gap, Sample, gap
from twyman.wording import counted, listed, number, p_clause, percent, rate

NAME = "pre_period"
MOST_TOLD = 3


@dataclass(frozen=True)
class Past(Request[UnitMoments]):
    """A metric over every unit, as a ratio, so that its history does not depend on who has a value now."""

    metric: str


@dataclass(frozen=True)
class Everyone(Request[UnitMoments]):
    """Any metric that no unit lacks, for the covariates that come with it."""


@dataclass(frozen=True)
class Known:
    """Something that a declared covariate says of a unit."""

    label: str
    columns: tuple[str, ...]  # it is their sum
    is_share: bool


@dataclass(frozen=True)
class Covariates(Request[Sequence[Known]]):
    """What the covariates `known0`, `known1`, ... stand for."""


@dataclass(frozen=True)
class _Trait:
    label: str
    gap: Gap
    is_share: bool = False
    metric: str | None = None

    def told(self, column: int, control: str, variant: str) -> str:
        ends = float(self.gap.treatment[column]), float(self.gap.control[column])
        own, other = map(rate if self.is_share else number, ends)
        size = f" ({percent(ends[0] / ends[1] - 1, signed=True)})" if ends[1] > 0 else ""
        return f"{self.label} was {own} in {variant} and {other} in {control}{size}"


def check(evidence: Evidence) -> Finding:
    if (effects := evidence.effects) is None:
        return needs_results(NAME)
    metrics = effects.key_metrics if evidence.declared else ()
    own = [each for each in _histories(evidence, effects, metrics) if each.gap.se.any()]
    others = [each for each in _profiles(evidence, effects) if each.gap.se.any()]
    if not (own or others):
        need = "It needs events from before the `start`, or `covariates` (--covariates) that were known by then."
        return Finding(NAME, "skipped", f"Nothing is known of the units before they were exposed. {need}")
    # The metrics' own past matters most, so a long list of covariates does not thin its half of the budget.
    families = [(traits, size) for traits, size in ((own, len(metrics)), (others, len(others))) if traits]
    tests = [
        (float(p), float(p) * len(families) * size * len(effects.treatments), trait, column)
        for traits, size in families
        for trait in traits
        for column, p in enumerate(evidence.p_value(trait.gap.z))
    ]
    tests.sort(key=lambda test: test[1])
    failed = [(trait, column) for _, adjusted, trait, column in tests if adjusted <= BLOCKS[NAME]]
    if not failed:
        names = listed((each.label for each in (*own, *others)), most=5)
        message = f"The arms were alike before exposure, in {counted(len(own + others), 'respect')}: {names}."
        return Finding(NAME, "pass", message, p_value=min(tests[0][1], 1))
    return _finding(evidence.census.arms, failed, tests[0][0])


def _histories(evidence: Evidence, effects: Effects, metrics: Sequence[MetricInfo]) -> Iterator[_Trait]:
    for metric in metrics:
        moments = effects.moments.get(metric.name)
        if leaves_some_out(evidence, metric):
            # A difference from before would carry over into the unadjusted figures. Without one, spare the query.
            raw_z = effects.comparison.raw.z[effects.places[metric.name], :, 0]
            moments = evidence.ask(Past(metric.name)) if (np.abs(raw_z) >= CLEAR_Z).any() else None
        if moments and "x0" in moments.covariates:
            capped, first = moments.capped, moments.capped.outcomes
            # A cluster has two outcomes whatever the metric, and two histories only for a ratio.
            is_ratio = first == 2 and (not moments.clustered or metric.parts or leaves_some_out(evidence, metric))
            sample = Sample.of_ratio(capped, first, first + 1) if is_ratio else Sample.of(capped, first)
            yield _Trait(metric.name, gap(sample), metric.is_rate, metric.name)


def _profiles(evidence: Evidence, effects: Effects) -> Iterator[_Trait]:
    """What is known of every unit, whatever the metric. The time of entry is not from before exposure."""
    named = evidence.questions.covariates
    if not (named or evidence.declared):
        return
    if (moments := _widest(evidence, effects)) is None:
        return
    known = [Known("the number of events for each unit", ("active",), False)]
    known += [Known("the share of units with no events", ("is_new",), True)]
    known += (evidence.ask(Covariates()) or []) if named else []
    for each in known:
        if set(each.columns) <= set(moments.covariates):
            places = (moments.capped.outcomes + moments.covariates.index(name) for name in each.columns)
            yield _Trait(each.label, gap(Sample.of(moments.capped, *places)), each.is_share)


def _widest(evidence: Evidence, effects: Effects) -> UnitMoments | None:
    """The moments of a metric that leaves out as few units as can be, and none for what they did."""
    candidates = [(each, effects.moments[each.name]) for each in effects.key_metrics if each.name in effects.moments]
    if evidence.declared:
        whole = [moments for metric, moments in candidates if not leaves_some_out(evidence, metric)]
    else:
        whole = [each for _, each in candidates if (each.raw.count[0, :, :, 0] == evidence.census.counts).all()]
    return max(whole, key=lambda each: each.raw.count[..., 0].sum()) if whole else evidence.ask(Everyone())


def _finding(arms: Sequence[str], failed: Sequence[tuple[_Trait, int]], p: float) -> Finding:
    worst, column = failed[0]
    told = "; ".join(trait.told(place, arms[0], arms[place + 1]) for trait, place in failed[:MOST_TOLD])
    more = f"; and {counted(len(failed) - MOST_TOLD, 'more difference')}" if len(failed) > MOST_TOLD else ""
    line = Line(worst.label, (float(worst.gap.control[column]), float(worst.gap.treatment[column])))
    title, labels = f"Before exposure: {worst.label}", (arms[0], arms[column + 1])
    return Finding(
        NAME,
        "block",
        f"The arms already differed before exposure ({p_clause(p)}): {told}{more}. A random split does not do that, "
        "so any difference since may come from who is in each arm. Adjusting removes only the part that was measured.",
        "Check that the treatment did not begin before the `start`, and that no covariate was recorded after "
        "exposure. Then look for buckets reused from an earlier experiment, or exposures that are logged differently "
        "by arm. Run it again with a fresh salt.",
        worst.metric,
        p,
        chart=Chart(title, "bars", "share" if worst.is_share else "number", labels, (line,)),
    )
