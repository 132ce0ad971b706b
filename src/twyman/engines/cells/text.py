"""Padding, missing markers and truth values."""

from collections.abc import Iterable

from twyman.engines.database import Macro
from twyman.engines.trees import quote
from twyman.query.relation import As

# With the byte-order mark of a file that was appended, and the end-of-file mark of DOS.
PADDING = " \t\r\n\u00a0\u2007\u2009\u202f\u3000\u200b\ufeff\x1a"
# A workbook's error cells are missing, and so are they once it is saved as text. #N/A has a name in each language.
_ERRORS = ("#n/a", "#nv", "#n/d", "#n/b", "#н/д", "#div/0!", "#¡div/0!", "#value!", "#ref!", "#num!", "#name?")
MISSING = ("", "na", "n/a", "<na>", "nan", "nat", "null", "(null)", "none", "-", "--", "–", "—", "\\n", *_ERRORS)
# With the words that Excel saves in the languages of Europe.
TRUE = (
    "true", "yes", "t", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar",
    "sant", "sand", "sann", "tosi", "prawda", "pravda", "igaz", "doğru", "истина",
)  # fmt: skip
FALSE = (
    "false", "no", "f", "n", "falsch", "faux", "falso", "onwaar",
    "falskt", "falsk", "usann", "epätosi", "fałsz", "nepravda", "hamis", "yanliş", "ложь",
)  # fmt: skip


def trimmed(cell: str) -> str:
    return cell.strip(PADDING)


def is_missing(cell: str) -> bool:
    return trimmed(cell).lower() in MISSING


def stored_text(value: object, reading: As) -> str:
    """A typed value that shares its column with text, as a cell that reads back as the same value."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if value.is_integer():
        return str(int(value))
    # With an exponent, 1.234 cannot be taken for a thousand and more.
    text = str(value)
    return f"{text}e0" if reading is As.NUMBER and "." in text and "e" not in text else text


def _listed(words: Iterable[str]) -> str:
    return ", ".join(map(quote, words))


_PADDING = " || ".join(f"chr({ord(character)})" for character in PADDING)

# Looking at both ends costs a quarter of trimming.
TRIMMED = Macro(
    "trimmed",
    "cell",
    f"""CASE WHEN cell >= '!' AND cell < '~' AND cell[-1] BETWEEN '!' AND '~' THEN cell
  ELSE nullif(trim(cell, {_PADDING}), '') END""",
)

IS_MISSING = Macro("is_missing", "cell", f"coalesce(lower(trimmed(cell)) IN ({_listed(MISSING)}), true)", (TRIMMED,))

TRUTH_WORD = Macro(
    "truth_word",
    "cell",
    f"CASE WHEN lower(cell) IN ({_listed(TRUE)}) THEN true WHEN lower(cell) IN ({_listed(FALSE)}) THEN false END",
)

TRUTH = Macro(
    "truth",
    "cell",
    """coalesce(truth_word(trimmed(cell)),
  CASE try_cast(replace(cell, ',0', '.0') AS DOUBLE) WHEN 1 THEN true WHEN 0 THEN false END)""",
    (TRUTH_WORD, TRIMMED),
)
