"""Whether a unit takes some steps in order. Steps at the same time are in order, and one event can be several."""

from dataclasses import dataclass

from sqlglot import exp

from twyman.query import sequences, sql
from twyman.query.formula import Companion, Compiler, Family, Formula, Measure, Selection, Term
from twyman.query.kinds import conversion
from twyman.scorecard import Step
from twyman.spec.metrics import Funnel


@dataclass(frozen=True)
class Steps:
    """An event each time that a unit first gets one step further. Its column `reached<n>` is 1, and the others NULL."""

    reads: tuple[Selection, ...]

    def events(self, stage: str, history: range) -> exp.Query:
        times = sequences.first_times(stage, self.reads[0])
        for place, selection in enumerate(self.reads[1:], 1):
            times = sequences.followed(times, place, stage, selection)
        places = range(len(self.reads))
        reached = {f"reached{place}": sql.case((sql.col("step").eq(place + 1), 1)) for place in places}
        steps = sequences.as_steps(times, len(places))
        return sql.select(sql.cols([*sequences.SEQUENCE, "event_time"]) | reached, steps)


def formula(metric: Funnel, compiler: Compiler) -> Family:
    name, labels = compiler.name(metric), list(metric.steps)
    reads = tuple(compiler.narrowed(metric, metric.steps[label], "steps", label) for label in labels)
    derived = compiler.derived(Steps(reads))
    reached = [(Term(Measure(derived, conversion.tally, f"reached{place}")),) for place in range(len(labels))]
    steps, companions = [], []
    for place, label in enumerate(labels):
        overall, onward = name, None
        if label != labels[-1]:
            overall, meaning = f"{name}: reached {label}", f"The share of all units that got as far as {label}."
            companions.append(Companion(overall, "step", Formula(reached[place], is_rate=True), meaning))
        if place:
            before = labels[place - 1]
            onward = f"{name}: {before} to {label}"
            meaning = f"Of the units that reached {before}, the share that went on to {label}."
            rate = Formula(reached[place], reached[place - 1], cap="none", is_rate=True)
            companions.append(Companion(onward, "step", rate, meaning))
        steps.append(Step(label, overall, onward))
    meaning = f"The share of units that took these steps in order: {', '.join(labels)}."
    return Family(Formula(reached[-1], is_rate=True), meaning, tuple(companions), steps=tuple(steps))
