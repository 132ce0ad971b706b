"""Dates and times as people and programs write them, read as microseconds since 1970 UTC."""

import re

from twyman.engines.cells.text import TRIMMED
from twyman.engines.database import Macro
from twyman.engines.trees import quote

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
# Only names with one meaning: CST, IST and BST each stand for several zones.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_MONTH = "|".join([*_MONTHS, "sept", *_SHORT_MONTHS])
_SPACE = "[ \u00a0\u202f]"
_BETWEEN = "(?:st|nd|rd|th)?[-/., 年月]+"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?"
_DATE = f"([0-9]{{1,4}}|{_MONTH}){_BETWEEN}([0-9]{{1,2}}|{_MONTH}){_BETWEEN}([0-9]{{4}}|[0-9]{{1,2}})"
_HALF = f"([ap])(?:[.]{_SPACE}?)?m[.]?"
# In Korean, Chinese and Japanese the half of the day comes before the clock.
_EARLY_HALVES = {"오전": "a", "오후": "p", "上午": "a", "下午": "p", "午前": "a", "午後": "p"}
_BEFORE_CLOCK = f"(?:t|_|,?{_SPACE}+(?:(?:at|klo|kl[.]|г[.]) )?)(?:({'|'.join(_EARLY_HALVES)}) ?)?"
_CLOCK = f"([0-9]{{1,2}})(?:[:.]([0-9]{{2}})(?:[:.]([0-9]{{2}}(?:[.,][0-9]+)?))?)?(?:{_SPACE}*{_HALF})?"
_OFFSET = "(?:utc|gmt)?([-+][0-9]{1,2}?)(?::?([0-5][0-9]))?(?: [a-z]{3,4}| [(][a-z ]+[)]|\\[[a-z_/]+\\])?"
_ZONE = f" *(?:{_OFFSET}|({'|'.join(_ZONE_HOURS)})|([a-z]+/[a-z_/-]+))"
WRITTEN = f"(?i)^{_WEEKDAY}{_DATE}[.日]?(?:{_BEFORE_CLOCK}{_CLOCK}(?:{_ZONE})?)?$"
_PARTS = [
    *("one", "two", "three", "early_half", "hour", "minute", "second", "half"),
    *("hours_east", "minutes_east", "label", "place"),
]

_YEAR_LAST = "^[A-Za-z., ]*([0-9]{1,2})([-/. ]) ?([0-9]{1,2})[-/. ] ?[0-9]{2}"
_SAVED_CLOCKS = (" %H:%M", " %H:%M:%S", "", " %I:%M %p", " %I:%M:%S %p")
_COMPACT = "^([0-9]{4})([0-9]{2})([0-9]{2})[T ]([0-9]{2}):?([0-9]{2}):?([0-9]{2})"

# A count since 1970 in each unit lies from 1e8 to 1e11 seconds (1973 to 5138), so the ranges do not overlap.
EPOCH_SECONDS = range(10**8, 10**11)
# What would be milliseconds of the 2600s is a clock reading such as 20260302100000.
PACKED_CLOCKS = range(19 * 10**12, 22 * 10**12)
# Dates from 2000 to 2049 that have lost their format in a spreadsheet.
SPREADSHEET_DAYS = range(36_526, 54_789)


def is_time(cell: str) -> bool:
    if re.match("[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[T ][0-9])", cell) or re.match(_COMPACT, cell):
        return True
    # Most words are turned away before the long pattern has to be compiled.
    near = re.search("[0-9][a-z]*[-/., ].*[0-9]{2}|^[0-9]{4}(?:[/年]|[.] )", cell)
    return bool(near and re.match(WRITTEN, cell))


def date_order_shown(cell: str) -> str | None:
    """The order, if the cell is a date with only one of the two."""
    match = re.match(_YEAR_LAST, cell)
    return None if not match else "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else None


DATE_ORDER_SHOWN = Macro(
    "date_order_shown",
    "cell",
    f"""CASE WHEN regexp_matches(cell, {quote(_YEAR_LAST)}) THEN
  list_transform([regexp_extract(cell, {quote(_YEAR_LAST)}, ['one', 'mark', 'two'])], lambda d: CASE
    WHEN d.one::INT > 12 THEN 'dmy' WHEN d.two::INT > 12 THEN 'mdy'
    WHEN d.one::INT = d.two::INT THEN NULL WHEN d.mark = '.' THEN '.?' ELSE '/?' END)[1] END""",
)

FROM_CLOCK = Macro(
    "from_clock",
    "clock, place",
    "CASE WHEN place = 'UTC' THEN epoch_us(clock) ELSE epoch_us(timezone(place, clock)) END",
)

TO_CLOCK = Macro(
    "to_clock",
    "instant, place",
    """CASE WHEN place = 'UTC' THEN make_timestamp(instant)
  ELSE timezone(place, make_timestamptz(instant)) END""",
)

# The cast to TIMESTAMP ignores an offset, a zone and even PM, so it is given only cells that end in their clock.
_ISO = Macro(
    "iso_instant",
    "cell, place",
    """CASE WHEN cell LIKE '____-__-__%' THEN CASE
  WHEN strlen(cell) = 19 AND cell LIKE '_____________:__:__' THEN from_clock(try_cast(cell AS TIMESTAMP), place)
  WHEN cell LIKE '__________T__:__:__.___Z' OR cell LIKE '__________T__:__:__Z'
    THEN epoch_us(try_cast(cell AS TIMESTAMP))
  WHEN suffix(cell, 'Z') THEN epoch_us(try_cast(cell AS TIMESTAMPTZ))
  WHEN cell LIKE '% % %' THEN CASE WHEN suffix(cell, ' UTC')
    THEN epoch_us(try_cast(cell[:-5] || 'Z' AS TIMESTAMPTZ)) END
  WHEN cell[-1] NOT BETWEEN '0' AND '9' OR cell LIKE '%T% %' THEN NULL
  WHEN contains(cell, '+') OR cell LIKE '%:%-%' THEN epoch_us(try_cast(cell AS TIMESTAMPTZ))
  ELSE from_clock(try_cast(cell AS TIMESTAMP), place) END END""",
    (FROM_CLOCK,),
)

_COUNTED = Macro(
    "counted_instant",
    "cell, n, place",
    f"""CASE WHEN n >= {PACKED_CLOCKS.start} AND n < {PACKED_CLOCKS.stop}
    THEN from_clock(try_strptime(cell, '%Y%m%d%H%M%S'), place)
  WHEN n >= {EPOCH_SECONDS.stop}e6 THEN try_cast(cell AS BIGINT) // 1000
  WHEN n >= {EPOCH_SECONDS.stop}e3 THEN n::BIGINT
  WHEN n >= {EPOCH_SECONDS.stop} THEN (n * 1e3)::BIGINT
  WHEN n >= {EPOCH_SECONDS.start} THEN (n * 1e6)::BIGINT
  WHEN n BETWEEN 19000101 AND 21991231 THEN from_clock(try_strptime(cell, '%Y%m%d'), place)
  WHEN n >= {SPREADSHEET_DAYS.start} AND n < {SPREADSHEET_DAYS.stop}
    THEN from_clock(TIMESTAMP '1899-12-30' + to_milliseconds((n * 864e5)::BIGINT), place) END""",
    (FROM_CLOCK,),
)

PLAIN_INSTANT = Macro(
    "plain_instant",
    "cell, place",
    "coalesce(iso_instant(cell, place), counted_instant(cell, try_cast(cell AS DOUBLE), place))",
    (_ISO, _COUNTED),
)

_MONTH_NUMBER = Macro(
    "month_number", "part", f"coalesce(try_cast(part AS INT), list_position({_SHORT_MONTHS}, lower(part[:3])))"
)

_FULL_YEAR = Macro(
    "full_year",
    "part",
    "CASE length(part) WHEN 4 THEN part::INT WHEN 2 THEN part::INT + CASE WHEN part < '69' THEN 2000 ELSE 1900 END END",
)

_WRITTEN_CLOCK = Macro(
    "written_clock",
    "p, dates",
    f"""CASE WHEN p.one >= 'A' OR (dates = 'mdy' AND length(p.one) < 3 AND p.two < 'A')
    THEN make_date(full_year(p.three), month_number(p.one), p.two::INT)
  WHEN length(p.one) = 4 THEN make_date(p.one::INT, month_number(p.two), p.three::INT)
  ELSE make_date(full_year(p.three), month_number(p.two), p.one::INT) END
  + make_time(
    CASE WHEN p.half || p.early_half = '' THEN ('0' || p.hour)::INT
      WHEN p.hour::INT <= 12 THEN p.hour::INT % 12
        + CASE coalesce(MAP {_EARLY_HALVES}[p.early_half], lower(p.half)) WHEN 'p' THEN 12 ELSE 0 END END,
    ('0' || p.minute)::INT,
    ('0' || replace(p.second[:9], ',', '.'))::DOUBLE)""",
    (_MONTH_NUMBER, _FULL_YEAR),
)

_MINUTES_EAST = Macro(
    "minutes_east",
    "p",
    f"""CASE WHEN p.label <> '' THEN 60 * MAP {_ZONE_HOURS}[lower(p.label)]
  WHEN abs(p.hours_east::INT) <= 14
    THEN 60 * p.hours_east::INT + (p.hours_east[1] || '0' || p.minutes_east)::INT END""",
)

_WRITTEN = Macro(
    "written_instant",
    "cell, place, dates",
    f"""list_transform([regexp_extract(cell, {quote(WRITTEN)}, {_PARTS})], lambda p: CASE WHEN p.one <> '' THEN try(CASE
  WHEN p.place <> '' THEN epoch_us(timezone(p.place, written_clock(p, dates)))
  WHEN p.label || p.hours_east = '' THEN from_clock(written_clock(p, dates), place)
  ELSE epoch_us(written_clock(p, dates)) - 60000000::BIGINT * minutes_east(p) END) END)[1]""",
    (_WRITTEN_CLOCK, _MINUTES_EAST, FROM_CLOCK),
)

# What spreadsheets save, at a tenth of the cost of the full pattern.
_SAVED = Macro(
    "saved_instant",
    "cell, place, dates",
    f"""CASE WHEN regexp_matches(cell, '^[0-9]{{1,2}}[/.][0-9]{{1,2}}[/.][0-9]{{4}}( |$)') THEN from_clock(CASE dates
  WHEN 'mdy' THEN try_strptime(replace(cell, '.', '/'), {[f"%m/%d/%Y{clock}" for clock in _SAVED_CLOCKS]})
  ELSE try_strptime(replace(cell, '.', '/'), {[f"%d/%m/%Y{clock}" for clock in _SAVED_CLOCKS]}) END, place) END""",
    (FROM_CLOCK,),
)

# 26-03-02 is refused: its year may come first or last, and nothing in the column tells which.
INSTANT = Macro(
    "instant",
    "cell, place, dates",
    f"""coalesce(
  plain_instant(cell, place),
  saved_instant(cell, place, dates),
  list_transform([trimmed(cell)], lambda c: CASE
    WHEN regexp_matches(c, '^[0-9]+([.,][0-9]+)?$') THEN plain_instant(replace(c, ',', '.'), place)
    WHEN NOT regexp_matches(c, '^[0-9]{{2}}-[0-9]+-[0-9]{{1,2}}($|[^0-9])')
    THEN written_instant(regexp_replace(c, {quote(_COMPACT)}, '\\1-\\2-\\3 \\4:\\5:\\6'), place, dates) END)[1])""",
    (PLAIN_INSTANT, _SAVED, _WRITTEN, TRIMMED),
)
