"""What a factorial can tell apart, in words that its design and its report share."""

from collections.abc import Sequence

from twyman.wording import listed

_NUMERALS = {3: "III", 4: "IV", 5: "V", 6: "VI", 7: "VII", 8: "VIII"}
_MEANINGS = {
    3: "main effects are mixed up with interactions of two factors",
    4: "main effects are clear of interactions of two factors, but those are mixed up with each other",
}
_CLEAR = "main effects and interactions of two factors are clear of each other"


def sentence(levels: Sequence[int], cells: int, resolution: int | None, relation: Sequence[str]) -> str:
    sizes = f"2^{len(levels)}" if set(levels) == {2} and len(levels) > 3 else " x ".join(map(str, levels))
    if resolution is None:
        return f"A full {sizes} factorial of {cells} cells, so no effect is mixed up with another."
    numeral, meaning = _NUMERALS.get(resolution, resolution), _MEANINGS.get(resolution, _CLEAR)
    words = [each for each in relation if not each.startswith("part of")]
    defined = f" I = {' = '.join(words[:7])}{' = ...' * (len(words) > 7)}." if words else ""
    return f"A fraction of a {sizes} factorial: {cells} cells, of resolution {numeral}, so {meaning}.{defined}"


def aliases_text(aliases: Sequence[str]) -> str:
    """The simplest of them, which come first. One of three factors or more is seldom real, and is not spelt out."""
    if not aliases:
        return ""
    if (order := aliases[0].count(":") + 1) > 2:
        return f"{order}-factor terms"
    return listed((each for each in aliases if each.count(":") < order), most=4)
