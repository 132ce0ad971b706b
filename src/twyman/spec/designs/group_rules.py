"""The ways of serving an experiment that would break a design of groups."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from twyman.spec.problem import Problem
from twyman.wording import setting
from twyman_sdk.conditions import USER
from twyman_sdk.events import LONGEST_NAME

if TYPE_CHECKING:
    from twyman.spec.designs.groups import Grouped
    from twyman.spec.experiment import Experiment

_OWN_COLUMNS = ("experiment", "variant", "timestamp", "version")


def attribute_problems(by: str | None, experiment: "Experiment") -> Iterator[Problem]:
    if by in (USER, experiment.unit_attribute):
        message = f"{by} names one unit, and not a group of them. Name an attribute that units share, such as city."
        yield Problem(("design", "by"), message)
    elif by in _OWN_COLUMNS:
        yield Problem(("design", "by"), f"exposures have a column {by} of their own. Give the attribute another name.")
    elif by and len(by) > LONGEST_NAME:
        yield Problem(("design", "by"), f"exposures carry no name of over {LONGEST_NAME} characters. Shorten it.")


def serving_problems(design: "Grouped", experiment: "Experiment") -> Iterator[Problem]:
    if experiment.sticky:
        yield Problem(("sticky",), "a stored variant would part a unit from its group. Remove this key.")
    for place, phase in enumerate(experiment.phases):
        ratios = [weight / (experiment.variants[name] or math.nan) for name, weight in phase.weights.items() if weight]
        if not all(math.isclose(each, ratios[0]) for each in ratios):
            message = "new weights would move whole groups. A phase may only drop a variant: start a new experiment."
            yield Problem(("phases", place, "weights"), message)
    for place, step in enumerate(experiment.ramp):
        if step.requests < 1:
            message = "a group gets its variant on every request. Warm up with `targeting`, such as on the staff."
            yield Problem(("ramp", place, "requests"), message)
    if groups := sum(map(len, design.lists(experiment).values())):
        yield from _drawn(groups, experiment)


def _drawn(groups: int, experiment: "Experiment") -> Iterator[Problem]:
    if experiment.traffic < 1:
        yield Problem(("traffic",), "this would leave out groups that were drawn. Remove it, and draw from fewer.")
    for place, step in enumerate(experiment.ramp):
        if step.share < 1 and step.share * groups < 2 * len(experiment.variants):
            yield Problem(
                ("ramp", place, "share"),
                f"groups enter whole, and {setting(step.share)} of {groups:,} may leave a variant with none, so the "
                "ramp would never go on. Raise the share, or write `ramp: []`.",
            )
    if experiment.certify and not experiment.replicates:
        yield Problem(
            ("certify",),
            "the server's own rerun would use the same draw again. Write `certify: false`, and confirm a win with "
            "a new design that names this one under `replicates`.",
        )
