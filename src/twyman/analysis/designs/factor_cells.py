"""The cells of a table of factors: their names, their order, and the design that they make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis import guess
from twyman.engines.cells.numbers import decimal_mark_shown
from twyman.errors import InputError, suggest
from twyman.query.factors import SEPARATOR
from twyman.spec.designs.factors import level_text
from twyman.spec.table import TableOptions
from twyman.spec.values import fold
from twyman.stats.factors.layout import Layout, as_numbers, cell_name, ordered
from twyman.stats.factors.quadratic import Region, surface_flaw

_OFF_CENTRE = 0.02  # in coded units, which rounded settings stay within


@dataclass(frozen=True)
class Cells:
    levels: dict[str, tuple[str, ...]]  # by name, the control first
    names: dict[str, str]  # by spelling
    is_surface: bool
    choices: list[str]


def levels_of(spellings: Iterable[str]) -> dict[str, str]:
    """Each spelling's level, from low to high. `1` and `1.0` are one level, as are `On` and `on`."""
    written = sorted(set(spellings))
    if numbers := as_numbers(_with_points(written)):
        levels = {each: level_text(number + 0.0) for each, number in zip(written, numbers, strict=True)}
    else:
        first = {fold(each): each for each in reversed(written)}
        levels = {each: first[fold(each)] for each in written}
    distinct = list(dict.fromkeys(levels.values()))
    order = ordered([*guess.controls(distinct)[:1], *distinct])
    return dict(sorted(levels.items(), key=lambda each: order.index(each[1])))


def _with_points(written: Sequence[str]) -> Sequence[str]:
    """`9,5` as `9.5` and `1,200.5` as `1200.5`, where the levels agree on their decimal mark."""
    marks = set(map(decimal_mark_shown, written)) - {None}
    if len(marks) != 1:
        return written
    table = str.maketrans(",", ".", ". \u00a0\u202f") if marks == {","} else str.maketrans("", "", ",")
    return [each.translate(table) for each in written]


def cells_of(label: str, factors: Sequence[str], spellings: Sequence[str], options: TableOptions) -> Cells:
    rows = {each: each.split(SEPARATOR) for each in spellings}
    if any(len(each) != len(factors) for each in rows.values()):
        raise InputError(f"{label}: a factor's level holds a control character. Check the export.")
    scales = [levels_of(column) for column in zip(*rows.values(), strict=True)]
    by_spelling = {spelt: tuple(map(dict.__getitem__, scales, row)) for spelt, row in rows.items()}
    ranks = [list(dict.fromkeys(each.values())) for each in scales]
    cells = sorted(set(by_spelling.values()), key=lambda cell: list(map(list.index, ranks, cell)))
    names = {cell: cell_name(dict(zip(factors, cell, strict=True))) for cell in cells}

    layout, choices = Layout.of(factors, cells), []
    is_surface, flaw = options.surface, surface_flaw(layout) if options.surface else layout.factorial_flaw()
    if flaw and not is_surface and not surface_flaw(layout):
        # A grid that has lost a cell could carry a quadratic too, but nobody meant it to.
        if is_surface := bool(np.abs(Region.of(layout).points.mean(0)).max() < _OFF_CENTRE):
            choices.append("The cells are no factorial, and lie around a centre: a quadratic is fitted (--surface).")
        flaw = None if is_surface else f"{flaw} Or fit a quadratic, with --surface."
    if flaw:
        raise InputError(f"{label}: {flaw}")

    control = cells[int(np.linalg.norm(Region.of(layout).points, axis=1).argmin()) if is_surface else 0]
    if options.control:
        control = _named(options.control, names)
    else:
        choices.append(f"The control is the cell '{names[control]}' (--control).")
    levels = {names[cell]: cell for cell in (control, *cells)}
    return Cells(levels, {spelt: names[cell] for spelt, cell in by_spelling.items()}, is_surface, choices)


def _named(control: str, names: Mapping[tuple[str, ...], str]) -> tuple[str, ...]:
    for cell, name in names.items():
        if fold(control) in (fold(name), fold(",".join(cell))):
            return cell
    raise InputError(f"--control: there is no cell '{control}'. {suggest(control, names.values())}")
