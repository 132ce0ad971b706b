"""What a set of cells can tell apart. It follows from the cells alone, however they were made."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, product

import numpy as np

from twyman.stats.moments import Array
from twyman.wording import listed

Term = tuple[int, ...]  # the places of its factors; none for the overall mean

MOST_FACTORS = 20

_EVERY_ORDER_UP_TO = 7  # factors. A larger fraction's terms are followed up to three factors
_ROUNDING = 1e-9
_SCALES = (
    ("none", "min", "lowest", "low", "lo", "medium", "med", "mid", "middle", "high", "hi", "highest", "max"),
    ("xs", "s", "small", "m", "medium", "l", "large", "big", "xl", "xxl"),
    ("-", "\N{MINUS SIGN}", "0", "+"),
    (
        "off",
        "false",
        "no",
        "n",
        "absent",
        "without",
        "disabled",
        "on",
        "true",
        "yes",
        "y",
        "present",
        "with",
        "enabled",
    ),
    ("control", "old", "current", "baseline", "new", "treatment"),
    ("short", "slow", "medium", "long", "fast"),
)


def as_numbers(levels: Iterable[str]) -> list[float] | None:
    try:
        values = [float(each) for each in levels]
    except ValueError:
        return None
    return values if all(map(math.isfinite, values)) else None


def ordered(levels: Iterable[str]) -> tuple[str, ...]:
    """The distinct ones from low to high where they have such an order, and otherwise as they come."""
    found = list(dict.fromkeys(levels))
    if as_numbers(found):
        return tuple(sorted(found, key=float))
    for scale in _SCALES:
        if all(each.lower() in scale for each in found):
            return tuple(sorted(found, key=lambda each: scale.index(each.lower())))
    return tuple(found)


@dataclass(frozen=True)
class Layout:
    factors: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    places: Array  # [cell, factor]: the place of its level

    @classmethod
    def of(cls, factors: Sequence[str], cells: Sequence[Sequence[str]]) -> "Layout":
        levels = tuple(map(ordered, zip(*cells, strict=True)))
        places = [[own.index(level) for own, level in zip(levels, cell, strict=True)] for cell in cells]
        return cls(tuple(factors), levels, np.array(places))

    def name(self, term: Term) -> str:
        return ":".join(self.factors[each] for each in term)

    def setting(self, places: Iterable[int]) -> dict[str, str]:
        return {factor: own[place] for factor, own, place in zip(self.factors, self.levels, places, strict=True)}

    def contrasts(self, term: Term) -> list[tuple[str, ...]]:
        """The levels that each of the term's columns sets against the first ones."""
        return list(product(*(self.levels[each][1:] for each in term)))

    def columns(self, term: Term) -> Array:
        """[cell, contrast], scaled so that a coefficient is the mean at the high levels less that at the low."""
        found = np.full((len(self.places), 1), 2.0 ** max(len(term) - 1, 0))
        for each in term:
            size = len(self.levels[each])
            own = np.eye(size)[self.places[:, each], 1:] - 1 / size
            found = (found[:, :, None] * own[:, None, :]).reshape(len(found), -1)
        return found

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self.levels))

    @cached_property
    def resolution(self) -> int | None:
        """The fewest factors whose combinations do not all appear equally often. None for a full factorial."""
        if len(self.places) == self.combinations:
            return None
        return next(len(term) for term in self._terms(len(self.factors)) if not self._is_balanced(term))

    @cached_property
    def aliases(self) -> dict[Term, tuple[str, ...]]:
        """Each term that can be estimated, simplest first, with those that are mixed up with it.

        Those of the overall mean are the defining relation.
        """
        count = len(self.factors)
        if self.resolution is None:
            return dict.fromkeys([(), *self._terms(count)], ())
        found: dict[Term, list[str]] = {(): []}
        owners: list[Term] = [()]
        basis = _unit(self.columns(()))
        for term in self._terms(count if count <= _EVERY_ORDER_UP_TO else 3):
            if len(term) > 2 and math.prod(len(self.levels[each]) - 1 for each in term) > len(self.places):
                continue
            own = _unit(self.columns(term))
            overlap = basis.T @ own
            mixed = {owners[at]: overlap[at, 0] for at in np.flatnonzero(np.abs(overlap).max(1) > _ROUNDING)}
            for other, share in mixed.items():
                is_whole = own.shape[1] == 1 and abs(share) > 1 - _ROUNDING
                found[other].append(("part of " if not is_whole else "-" if share < 0 else "") + self.name(term))
            if not mixed and np.linalg.matrix_rank(own) == own.shape[1]:
                found[term], basis = [], np.hstack([basis, own])
                owners += [term] * own.shape[1]
        return {term: tuple(names) for term, names in found.items()}

    @property
    def terms(self) -> list[Term]:
        return [term for term in self.aliases if term]

    def flaw(self) -> str | None:
        """Why no model can be fitted to the cells."""
        if len(self.factors) > MOST_FACTORS:
            return f"there are {len(self.factors)} factors, and the limit is {MOST_FACTORS}. Test fewer at once."
        for factor, levels in zip(self.factors, self.levels, strict=True):
            if len(levels) < 2:
                return f"{factor} is always {levels[0]}, so it has no effect to measure. Vary it, or leave it out."
        return None

    def factorial_flaw(self) -> str | None:
        """Why the cells are neither a full factorial nor a balanced fraction."""
        if flaw := self.flaw():
            return flaw
        cells, needed = len(self.places), 1 + sum(len(each) - 1 for each in self.levels)
        if needed > cells:
            return (
                f"there are more terms than cells: the mean and the main effects alone take {needed}, and there are "
                f"{cells}. Run more combinations, or use fewer factors or levels."
            )
        if self.resolution is None or self.resolution > 2:
            return None
        for pair in combinations(range(len(self.factors)), 2):
            if len(np.unique(self.places[:, pair], axis=0)) == min(len(self.levels[each]) for each in pair):
                names = listed(self.factors[each] for each in pair)
                return f"{names} always change together, so their effects cannot be told apart. Keep one of them."
        present = set(map(tuple, self.places.tolist()))
        absent = (each for each in product(*(range(len(own)) for own in self.levels)) if each not in present)
        examples = "; ".join(cell_name(self.setting(each)) for each in islice(absent, 3))
        count = self.combinations - cells
        return (
            f"{count:,} of the {self.combinations:,} cells {'is' if count == 1 else 'are'} empty "
            f"({'such as ' * (count > 3)}{examples}), and the rest are no balanced fraction, so the effects would be "
            "mixed up. Run the missing combinations, or leave out a factor or a level."
        )

    def _terms(self, highest: int) -> Iterator[Term]:
        return (term for order in range(1, highest + 1) for term in combinations(range(len(self.factors)), order))

    def _is_balanced(self, term: Term) -> bool:
        sizes = [len(self.levels[each]) for each in term]
        if len(self.places) % math.prod(sizes):
            return False
        counts = np.bincount(np.ravel_multi_index(self.places[:, term].T, sizes), minlength=math.prod(sizes))
        return bool(counts.min() == counts.max())


def cell_name(setting: dict[str, str]) -> str:
    return " ".join(f"{factor}={level}" for factor, level in setting.items())


def _unit(columns: Array) -> Array:
    scaled: Array = columns / np.maximum(np.linalg.norm(columns, axis=0), _ROUNDING)
    return scaled
