"""What a sample of text cells looks like."""

import re
from collections import Counter
from collections.abc import Iterable

from twyman.engines.cells.numbers import is_number
from twyman.engines.cells.text import FALSE, TRUE, is_missing, trimmed
from twyman.engines.cells.times import is_time
from twyman.query.relation import Holds

_LONGEST = 1000  # of a number or a time. On more, the patterns would take quadratic time
_TRUTH_LETTERS = ({"y", "n"}, {"t", "f"})
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++(?:e0)?)?\n)++")


def look_of(cell: str) -> Holds:
    """Of one trimmed cell. A single letter is text here: F may be false, or female."""
    if len(cell) > _LONGEST:
        return Holds.TEXT
    if is_number(cell):
        return Holds.NUMBER
    if len(cell) > 1 and cell.lower() in TRUE + FALSE:
        return Holds.BOOLEAN
    return Holds.TIME if is_time(cell) else Holds.TEXT


def majority(cells: Iterable[str]) -> Holds | None:
    """What most of the cells hold, or None if all are missing. Text loses a tie, so a stray word is refused."""
    seen = Counter(cells)
    if _PLAIN_NUMBERS.fullmatch("\n".join([*seen, ""])):  # most columns of a wide table, in one step
        return Holds.NUMBER
    counts = {trimmed(cell): count for cell, count in seen.items() if not is_missing(cell)}
    if not counts:
        return None
    if {cell.lower() for cell in counts} in _TRUTH_LETTERS:
        return Holds.BOOLEAN
    votes: Counter[Holds] = Counter()
    for cell, count in counts.items():
        votes[look_of(cell)] += count
    if votes[Holds.NUMBER]:
        votes[Holds.NUMBER] += votes.pop(Holds.BOOLEAN, 0)
    return max(votes, key=lambda holds: (votes[holds], holds is not Holds.TEXT))
