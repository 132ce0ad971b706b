"""The cells of a table of factors: their names, their order, and the design that they make."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twyman.analysis import guess
from twyman.engines.cells.numbers import is_number
from twyman.errors import InputError, suggest
from twyman.query.factors import SEPARATOR
from twyman.spec.designs.factors import level_text
from twyman.spec.table import TableOptions
from twyman.spec.values import fold
from twyman.stats.factors.layout import Layout, as_numbers, cell_name, ordered
from twyman.stats.factors.quadratic import Region, surface_flaw
from twyman.wording import listed

Numbers = Mapping[str, float]  # by spelling
Read = Callable[[str], Numbers]  # from a factor's name

_DRESS = re.compile(r"[^\d\s.,eE+-]")  # a currency or a percent sign
_OFF_CENTRE = 0.02  # in coded units, which rounded settings stay within


@dataclass(frozen=True)
class Cells:
    levels: dict[str, tuple[str, ...]]  # by name, the control first
    names: dict[str, str]  # by spelling
    is_surface: bool
    choices: list[str]


def levels_of(rows: Mapping[str, int], numbers: Numbers | None = None, *, as_written: bool = False) -> dict[str, str]:
    """Each spelling's level, from low to high. `1` and `1.0` are one level, as are `On` and `on`.

    `rows` counts each spelling. With `as_written`, `numbers` only tell which are one level, and their order.
    """
    written = sorted(rows, key=lambda each: (-rows[each], each))
    numbers = numbers or dict(zip(written, as_numbers(written) or (), strict=False))
    keys = {each: level_text(numbers[each] + 0.0) if numbers else fold(each) for each in written}
    commonest = {keys[each]: each for each in reversed(written)}
    levels = keys if numbers and not as_written else {each: commonest[keys[each]] for each in written}
    if numbers:
        return dict(sorted(levels.items(), key=lambda each: numbers[each[0]]))
    distinct = sorted(set(levels.values()))
    order = ordered([*guess.controls(distinct)[:1], *distinct])
    return dict(sorted(levels.items(), key=lambda each: order.index(each[1])))


def _scale(factor: str, rows: Mapping[str, int], read: Read, *, is_surface: bool) -> dict[str, str]:
    """Whether `1.000` is one or a thousand depends on the rest of the file, so its reader decides."""
    if all(each.isdecimal() for each in rows) or not all(map(is_number, rows)):
        return levels_of(rows)
    try:
        numbers = read(factor)
    except InputError:
        if is_surface or as_numbers(rows):
            raise
        return levels_of(rows)  # such as prices in two currencies, which can still be told apart
    is_dressed = any(_DRESS.search(each) for each in rows)
    return levels_of(rows, numbers if numbers.keys() >= rows.keys() else None, as_written=is_dressed and not is_surface)


def _merged(factor: str, scale: Mapping[str, str]) -> Iterator[str]:
    """`2.1` and `2.10` may be two versions, and `Buy` and `BUY` two labels."""
    for level in dict.fromkeys(scale.values()):
        if len(spellings := [f"'{spelt}'" for spelt, own in scale.items() if own == level]) > 1:
            yield f"In {factor}, {listed(spellings)} are one level."


def cells_of(
    label: str, factors: Sequence[str], spellings: Mapping[str, int], read: Read, options: TableOptions
) -> Cells:
    """`spellings` counts the rows of each combination, as it is written."""
    rows = {each: each.split(SEPARATOR) for each in spellings}
    if any(len(each) != len(factors) for each in rows.values()):
        raise InputError(f"{label}: a factor's level holds a control character. Check the export.")
    tallies = {factor: Counter[str]() for factor in factors}
    for spelt, row in rows.items():
        for own, level in zip(tallies.values(), row, strict=True):
            own[level] += spellings[spelt]
    scales = [_scale(factor, own, read, is_surface=options.surface) for factor, own in tallies.items()]
    by_spelling = {spelt: tuple(map(dict.__getitem__, scales, row)) for spelt, row in rows.items()}
    ranks = [list(dict.fromkeys(each.values())) for each in scales]
    cells = sorted(set(by_spelling.values()), key=lambda cell: list(map(list.index, ranks, cell)))
    names = {cell: cell_name(dict(zip(factors, cell, strict=True))) for cell in cells}

    layout = Layout.of(factors, cells)
    choices = [said for each in zip(factors, scales, strict=True) for said in _merged(*each)]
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
