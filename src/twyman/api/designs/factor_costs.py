"""What splitting the traffic between many cells costs in power."""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

from twyman import wording
from twyman.designs.factor_power import AB_TEST, Question
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit, Grid
from twyman.spec.values import parse_share
from twyman.stats import power

_ALPHA = 0.05
_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "times_ab_test": ("units, against A/B", "{:.1f}x".format),
    "units": ("units needed", "{:,.0f}".format),
    "detectable": ("detects", wording.percent),
    "power": ("power", wording.percent),
}


class Sizing(TypedDict, total=False):
    """Each is the option of the same name in `twyman plan`."""

    baseline: str | float | None
    sd: str | float | None
    mde: str | float | None
    units: str | float | None
    fixed: bool


def costs(questions: Iterable[Question], sizing: Sizing) -> tuple[Exhibit, list[dict[str, Any]]]:
    """With the same figures for programs."""
    baseline, sd, units = (_positive(name, sizing.get(name), _number) for name in ("baseline", "sd", "units"))
    mde, sequential = _positive("mde", sizing.get("mde"), parse_share), not sizing.get("fixed")
    if not baseline and (sd or units):
        raise InputError("--sd and --units need the metric's present value. Add --baseline.")
    if baseline and not sd and baseline >= 1:
        raise InputError("--baseline: this is not a rate. For a mean, add its standard deviation with --sd.")
    if baseline and not (mde or units):
        raise InputError("--baseline needs the lift that is worth finding (--mde), or the size (--units). Add one.")
    found = []
    for question in (AB_TEST, *questions):
        figures = {"times_ab_test": question.cost(_ALPHA)}
        if baseline:
            design = question.design(sd**2 if sd else baseline * (1 - baseline), _ALPHA, sequential=sequential)
            if mde:
                figures["units"] = math.ceil(power.units_needed(design, mde * baseline, power.DEFAULT_POWER))
            if units:
                figures["detectable"] = power.detectable_effect(design, units, power.DEFAULT_POWER) / baseline
            if units and mde:
                figures["power"] = power.power_at(design, mde * baseline, units)
        if not all(map(math.isfinite, figures.values())):
            raise InputError("--units: that is too few for any test. Give the units of all the cells together.")
        found.append((question.name, figures))
    header = ["to find", *(_COLUMNS[name][0] for name in found[0][1])]
    rows = [[name, *(_COLUMNS[key][1](value) for key, value in figures.items())] for name, figures in found]
    note = (
        "For a change of the same size, at 80% power and 5% false positives, allowing for the number of tests. "
        + ("" if baseline else "--baseline with --mde or --units gives these in units. ")
        + "A verdict is on one cell against the control, so plan by the last row if you need one."
    )
    exhibit = Exhibit(
        "Power", "What splitting the traffic costs.", grids=[Grid("Each question", header, rows, note=note)]
    )
    return exhibit, [{"question": name, **figures} for name, figures in found]


def _number(value: object) -> float:
    text = str(value).strip()
    try:
        return parse_share(text) if text.endswith("%") else float(text.replace("_", ""))
    except ValueError:
        raise ValueError(f"'{value}' is not a number. Write it like 0.05 or 200000") from None


def _positive(option: str, value: object, parse: Callable[[object], float]) -> float | None:
    try:
        figure = None if value is None else parse(value)
    except ValueError as error:
        raise InputError(f"--{option}: {error}.") from None
    if figure is not None and not 1e-9 < figure < 1e15:
        raise InputError(f"--{option}: '{value}' cannot be planned for. Give a figure above zero, of an everyday size.")
    return figure
