"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence

from twyman.engines.cells.text import FALSE, MISSING, TRIMMED, TRUE, TRUTH_WORD
from twyman.engines.database import Macro
from twyman.engines.trees import quote

_SIGNS = "$€£¥￥₹₩₽₺₪₫฿₴₦₱円元"
_CODES = (
    "USD|EUR|GBP|JPY|CNY|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|"
    "AED|ARS|CLP|COP|IDR|ILS|MYR|NGN|RON|RUB|SAR|THB|TWD|UAH|VND"
)
_WORDS = "kr[.]?|zł|Kč|Ft|lei|Fr[.]|Rp|руб[.]?|лв[.]?"
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "￥": "¥", "INR": "₹", "kr.": "kr"}
_SPACES = " \u00a0\u2009\u202f"
_GAPS = _SPACES + "'’"
_MINUS = "−–-"
_CURRENCY = f"(?:[A-Z]{{0,2}}[{_SIGNS}]|{_CODES}|{_WORDS})"
_EXPONENT = "(?:[eE][-+]?[0-9]+)"


def _dressed(digits: str) -> str:
    """The digits with a sign, brackets, a currency or a percent sign."""
    pad = f"[{_SPACES}]*"
    before, after = f"(?:{_CURRENCY}{pad})?", f"(?:{pad}(?:%|{_CURRENCY}))?"
    signed = f"[+{_MINUS}]{pad}{before}{digits}|{before}[+{_MINUS}]?{digits}|{before}{digits}-"
    return f"(?:{signed}|{before}\\({before}{digits}{after}\\)){after}"


def _digits(mark: str, group: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group}{_GAPS}][0-9]{{2,3}})*[{group}{_GAPS}][0-9]{{3}}"
    return f"(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}?"


WITH_POINT = _dressed(_digits(".", ","))
WITH_COMMA = _dressed(_digits(",", "."))
# A program wrote this, so it has one reading and says nothing about the rest of its column.
SCIENTIFIC = f"[-+]?[0-9]+[.][0-9]+{_EXPONENT}"

# Zero, in a spreadsheet's accounting format.
_DASH = f"{_CURRENCY}[{_SPACES}]*-|-[{_SPACES}]*{_CURRENCY}"
_DURATION = "[0-9]{1,6}:[0-5][0-9]:[0-5][0-9](?:[.][0-9]+)?"

_PLAIN = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*|inf|infinity)", re.IGNORECASE)


def is_number(cell: str) -> bool:
    if _PLAIN.fullmatch(cell) or ("-" in cell and re.fullmatch(_DASH, cell)):
        return True
    # Most words are turned away before the long patterns have to be compiled.
    near = re.fullmatch(f"[^0-9]*[0-9][0-9.,eE+{_GAPS}-]*[^0-9]*", cell) and not re.match("[A-Za-z][a-z_0-9]", cell)
    return bool((near or re.match(_WORDS, cell)) and re.fullmatch(f"{WITH_POINT}|{WITH_COMMA}", cell))


def decimal_mark_shown(cell: str) -> str | None:
    """The mark, if the cell is a number with only one of the two."""
    if re.fullmatch(SCIENTIFIC, cell):
        return None
    point, comma = (re.fullmatch(pattern, cell) for pattern in (WITH_POINT, WITH_COMMA))
    return None if bool(point) == bool(comma) else "." if point else ","


DECIMAL_MARK_SHOWN = Macro(
    "decimal_mark_shown",
    "cell",
    f"""CASE WHEN NOT (contains(cell, '.') OR contains(cell, ','))
    OR regexp_full_match(cell, {quote(SCIENTIFIC)}) THEN NULL
  WHEN regexp_full_match(cell, {quote(WITH_POINT)}) THEN CASE
    WHEN NOT regexp_full_match(cell, {quote(WITH_COMMA)}) THEN '.'
    WHEN contains(cell, ',') THEN ',?' ELSE '.?' END
  WHEN regexp_full_match(cell, {quote(WITH_COMMA)}) THEN ',' END""",
)


def _any_of(words: Sequence[str]) -> str:
    return quote(f"(?i) *(?:{'|'.join(map(re.escape, words))})")


# Beside these, 1.234 is as likely a thousand and more: a whole number of hundreds, and an amount of money.
THOUSANDS_LIKELY = Macro(
    "thousands_likely",
    "cell",
    f"regexp_matches(cell, {quote(f'^[^0-9.]*[1-9][0-9]{{2}}[^0-9.]*$|{_CURRENCY}')})",
)

UNPROVEN_POINT = ".?"  # a mark by which every number is plain but those like 1.234

# A wide table has a copy for each column, so this calls no other macro. `otherwise` is for a cell that needs thought.
PLAIN_NUMBER = Macro(
    "plain_number",
    "cell, mark, otherwise",
    f"""CASE WHEN cell <> '' THEN coalesce(
  try_cast(CASE mark WHEN '.' THEN cell WHEN ',' THEN replace(replace(cell, '.', '?'), ',', '.')
    ELSE CASE WHEN NOT contains(cell, '.') THEN cell WHEN rtrim(cell) NOT LIKE '%.___' THEN cell END END AS DOUBLE),
  CASE WHEN regexp_full_match(cell, {_any_of(FALSE)}) THEN 0 WHEN regexp_full_match(cell, {_any_of(TRUE)}) THEN 1
    WHEN NOT regexp_full_match(cell, {_any_of(MISSING)}) THEN otherwise END) END""",
)

_DRESSED_NUMBER = Macro(
    "dressed_number",
    "cell, mark",
    f"""CASE WHEN regexp_full_match(trimmed(cell),
  CASE mark WHEN '.' THEN {quote(WITH_POINT)} ELSE {quote(WITH_COMMA)} END) THEN
  try_cast(replace(regexp_replace(
    regexp_extract(regexp_replace(cell, {quote(_WORDS)}, ''), {quote(f"[.,]?[0-9][0-9.,{_GAPS}]*{_EXPONENT}?")}),
    '[^0-9eE' || mark || '+-]', '', 'g'), ',', '.') AS DOUBLE)
  * CASE WHEN regexp_matches(cell, {quote(f"^[^0-9]*[({_MINUS}]|[0-9.,]-")}) THEN -1 ELSE 1 END
  / CASE WHEN contains(cell, '%') THEN 100 ELSE 1 END END""",
    (TRIMMED,),
)

NUMBER = Macro(
    "written_number",
    "cell, mark",
    f"""coalesce(
  CASE WHEN mark = '.' THEN try_cast(cell AS DOUBLE)
    WHEN NOT contains(cell, '.') THEN try_cast(replace(cell, ',', '.') AS DOUBLE)
    WHEN regexp_full_match(cell, {quote(SCIENTIFIC)}) THEN try_cast(cell AS DOUBLE) END,
  dressed_number(cell, mark),
  truth_word(trimmed(cell))::DOUBLE,
  CASE WHEN regexp_full_match(trimmed(cell), {quote(_DASH)}) THEN 0
    WHEN regexp_full_match(trim(cell), {quote(_DURATION)}) THEN epoch(try_cast(trim(cell) AS INTERVAL)) END)""",
    (_DRESSED_NUMBER, TRIMMED, TRUTH_WORD),
)

CURRENCY_SHOWN = Macro(
    "currency_shown",
    "cell",
    f"""list_transform([regexp_extract(cell, {quote(_CURRENCY)})],
  lambda shown: coalesce(MAP {_SAME_CURRENCY}[shown], shown))[1]""",
)

# The cast alone would round 1.5.
INTEGER = Macro("whole_number", "cell", "CASE WHEN try_cast(cell AS DOUBLE) % 1 = 0 THEN try_cast(cell AS BIGINT) END")
