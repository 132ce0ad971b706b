"""Factors' levels as variants and parameters. It works on what is written, before that is validated."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from twyman.spec.designs.factors import level_text
from twyman.spec.experiment import MAX_VARIANTS
from twyman.spec.problem import Problem
from twyman.spec.values import fold
from twyman.wording import listed

Written = Mapping[str, Any]

_KINDS = ("factorial", "surface")


def _names(factors: Sequence[str], cells: Sequence[Sequence[object]]) -> list[str]:
    """Short, as `green-badge`: a word names itself unless two factors share it, and a switch is named when it is on."""
    owners = Counter(word for column in zip(*cells, strict=True) for word in set(map(level_text, column)))

    def part(factor: str, level: object) -> str:
        if isinstance(level, str) and level[:1].isalpha() and owners[level] == 1:
            return level
        return factor if level is True else f"{factor}={level_text(level)}"

    def name(cell: Sequence[object]) -> str:
        parts = [part(factor, level) for factor, level in zip(factors, cell, strict=True) if level is not False]
        return ("_" if any("=" in each for each in parts) else "-").join(parts) or "none"

    names = list(map(name, cells))
    return names if len(set(map(fold, names))) == len(names) else [f"{n}-{each}" for n, each in enumerate(names, 1)]


def as_experiment(kind: str, factors: Sequence[str], cells: Sequence[Sequence[object]]) -> dict[str, Any]:
    """The keys of an even split over these cells. The first is the control."""
    names = _names(factors, cells)
    return {
        "design": {"kind": kind, "factors": list(factors)},
        "control": names[0],
        "variants": dict.fromkeys(names, 1),
        "params": {name: dict(zip(factors, cell, strict=True)) for name, cell in zip(names, cells, strict=True)},
    }


def filled(experiment: Written) -> Written:
    """With every combination of any levels that it lists, and with its design's cells written out."""
    if (levels := _levels(experiment)) is not None and not any(problems(experiment)):
        kind = _design(experiment).get("kind", "factorial")
        crossed = as_experiment(kind, list(map(str, levels)), list(product(*levels.values())))
        rest = {key: value for key, value in experiment.items() if key not in ("factors", "design")}
        experiment = crossed | rest | {"design": {**_design(experiment), **crossed["design"]}}
    design, params = _design(experiment), experiment.get("params")
    if design.get("kind") not in _KINDS or "cells" in design:
        return experiment
    try:
        names = design["factors"]
        factors = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
        usual = params[experiment["control"]]  # type: ignore[index]
        settings = {name: {**usual, **params.get(name, {})} for name in experiment["variants"]}  # type: ignore[union-attr]
        cells = {name: [level_text(own[each]) for each in factors] for name, own in settings.items()}
    except (KeyError, TypeError, AttributeError):  # validation explains what is missing or misshapen
        return experiment
    return {**experiment, "design": {**design, "cells": cells}}


def problems(experiment: Written) -> Iterator[Problem]:
    if (levels := _levels(experiment)) is None:
        return
    at = ("factors",) if "factors" in experiment else ("design", "factors")
    if not (isinstance(levels, Mapping) and levels):
        yield Problem(at, "give each factor with its levels, as in {colour: [blue, green], size: [s, m, l]}.")
        return
    if "params" in experiment:
        yield Problem(at, "levels fill in `params`, which is written too. Remove it, or list only the names here.")
    if _design(experiment).get("kind", "factorial") not in _KINDS:
        yield Problem(at, "factors go with a factorial or a surface, and `design` has another kind. Remove one.")
    misshapen = [name for name, own in levels.items() if not is_varied(own)]
    for name in misshapen:
        yield Problem((*at, name), "list two or more different levels, the control's first, as in [blue, green].")
    if misshapen:
        return
    if (cells := math.prod(map(len, levels.values()))) > MAX_VARIANTS:
        cure = "`twyman design fractional` tests as many factors with fewer."
        yield Problem(at, f"these make {cells:,} cells, and the limit is {MAX_VARIANTS}. {cure}")
    elif isinstance(weights := experiment.get("variants"), Mapping):
        names = _names(list(map(str, levels)), list(product(*levels.values())))
        if set(weights) != set(names):
            yield Problem(("variants",), f"the factors' cells are {listed(names)}. Give each a weight, or remove this.")


def is_varied(levels: object) -> bool:
    return isinstance(levels, list | tuple) and 2 <= len(levels) == len(set(map(level_text, levels)))


def _design(experiment: Written) -> Written:
    return design if isinstance(design := experiment.get("design"), Mapping) else {}


def _levels(experiment: Written) -> Any:
    own = _design(experiment).get("factors")
    return experiment["factors"] or {} if "factors" in experiment else own if isinstance(own, Mapping) else None
