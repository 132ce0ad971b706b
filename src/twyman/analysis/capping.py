"""Finds the caps of a stage of per-unit rows, in one query or two however many are wanted."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from twyman.engines import Engine
from twyman.query import caps
from twyman.query.caps import Bin
from twyman.query.series import NO_CAP, Quantity, Series


def of_series(engine: Engine, rows: str, series: Sequence[Series], period: str | None = None) -> dict[str, list[float]]:
    """Each metric's caps, in the order of its periods and quantities, or for one period."""
    rules = {
        each: [
            pair
            for own in (each.shape.periods if period is None else [period])
            for pair in zip(each.shape.quantities(own), each.cap_rules, strict=True)
        ]
        for each in series
    }
    wanted: dict[Quantity, set[int]] = defaultdict(set)
    for each, pairs in rules.items():
        for quantity in (quantity for quantity, rule in pairs if rule == "auto"):
            wanted[quantity].add(each.label)
    found = _automatic(engine, rows, wanted)
    return {
        each.name: [
            NO_CAP if rule == "none" else found.get((quantity, each.label), NO_CAP) if rule == "auto" else rule
            for quantity, rule in pairs
        ]
        for each, pairs in rules.items()
    }


def of_quantities(engine: Engine, rows: str, *quantities: Quantity) -> list[float]:
    """The caps of the rows with the label 0."""
    found = _automatic(engine, rows, dict.fromkeys(quantities, (0,)))
    return [found.get((each, 0), NO_CAP) for each in quantities]


def _automatic(
    engine: Engine, rows: str, wanted: Mapping[Quantity, Collection[int]]
) -> dict[tuple[Quantity, int], float]:
    if not wanted:
        return {}
    quantities, columns = list(wanted), engine.fetch(caps.bins(rows, wanted))
    bins = [Bin(*row) for row in zip(*(columns[name].tolist() for name in Bin._fields), strict=True)]
    found = {(quantities[each.quantity], each.label): each.high for each in bins}
    if unsettled := [each for each in bins if each.place > 1 and each.low < each.high]:
        columns = engine.fetch(caps.within(rows, quantities, unsettled))
        for place, label, cap in zip(*(columns[name].tolist() for name in ("quantity", "label", "cap")), strict=True):
            found[quantities[place], label] = cap
    return found
