"""Factors as a user gives them: `colour=blue,green`, `price=8:12`, or a mapping of the same."""

import json
import math
import re
from collections.abc import Mapping, Sequence

from twyman.errors import InputError
from twyman.spec.designs.crossing import is_varied
from twyman.stats.factors.layout import MOST_FACTORS

Factors = Mapping[str, Sequence[object]] | Sequence[str]

_CUT_NUMBER = re.compile(r"[1-9][0-9,]*,0(0|[0-9]{2})(,[0-9]+)*")  # as in 1,000,2,500, and not the codes 007,008


def levels_of(factors: Factors) -> dict[str, list[object]]:
    """A name alone is a switch."""
    found = _split(factors, ",")
    for name, levels in found.items():
        if not is_varied(levels) or "" in levels:
            raise InputError(
                f"{name}: give two or more different levels, the control's first, as in {name}=blue,green or "
                f"{name}=9.5,12."
            )
    return found


def ranges_of(factors: Factors) -> dict[str, tuple[float, float]]:
    found = {}
    for name, ends in _split(factors, ":").items():
        match ends:
            case [int() | float() as low, int() | float() as high] if low < high and not isinstance(low, bool):
                found[name] = low, high
            case _:
                raise InputError(f"{name}: give the lowest and the highest value to test, as in {name}=7.5:12.")
    return found


def values_of(text: str, separator: str) -> list[object]:
    """Numbers or switches if all of them are, since a parameter has one type. Otherwise text."""
    words = [each.strip() for each in text.split(separator)]
    try:
        values = [json.loads(each) for each in words]
    except ValueError:
        return list(words)
    is_number = all(type(each) in (int, float) and math.isfinite(each) for each in values)
    return values if is_number or all(isinstance(each, bool) for each in values) else list(words)


def _split(factors: Factors, separator: str) -> dict[str, list[object]]:
    if isinstance(factors, Mapping):
        pairs = [(name, list(levels)) for name, levels in factors.items()]
    else:
        halves = [each.partition("=") for each in factors]
        for name, _, text in halves:
            if _CUT_NUMBER.fullmatch(text.replace(" ", "")):
                raise InputError(
                    f"{name}: commas part the levels, so '{text}' would cut a number in two. Write numbers like "
                    "1000 or 9.5."
                )
        pairs = [(name.strip(), values_of(text, separator) if sign else [False, True]) for name, sign, text in halves]
    if not 0 < len(pairs) <= MOST_FACTORS:
        raise InputError(f"Name 1 to {MOST_FACTORS} factors, and there are {len(pairs)}.")
    for place, (name, _) in enumerate(pairs):
        if not name or {":", ","} & set(name) or name in dict(pairs[:place]):
            raise InputError(f"'{name}' cannot name a factor. Give each once, apart from the others, as NAME=LEVELS.")
    return dict(pairs)
