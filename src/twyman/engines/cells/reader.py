"""Choose how to read a column of text from the evidence in it, and refuse the cells that do not fit."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from twyman.engines.cells import numbers, text, times
from twyman.engines.database import Database, Macro, QueryError
from twyman.engines.trees import call, column, select
from twyman.errors import InputError
from twyman.query.relation import As, Field
from twyman.spec.location import Location

_SHOWN_CHARACTERS = 60
_UNREADABLE = re.compile(r"unreadable cell of (\w+): <(.*)>", re.DOTALL)
_ODD = -1.2345e300  # stands for a number that is not plain
_ORDERS = {"dmy": "day first", "mdy": "month first"}
_MARKS = {".": "point", ",": "comma"}

# A time of 0 is what programs write for no time.
_OR_REFUSE = Macro(
    "or_refuse",
    "value, cell, key",
    """coalesce(value, CASE WHEN NOT is_missing(cell) AND cell <> '0'
  THEN error('unreadable cell of ' || key || ': <' || cell || '>') END)""",
    (text.IS_MISSING,),
)


@dataclass(frozen=True)
class Hints:
    """What the rest of a file says about its spelling."""

    sample: Sequence[str] = ()  # cells of its numbers and times
    delimiter: str | None = None  # of a file that a spreadsheet may have saved

    @property
    def semicolons(self) -> bool:
        """As saved where the decimal mark is a comma."""
        return self.delimiter == ";"

    @cached_property
    def date_order(self) -> str | None:
        return _only(set(map(times.date_order_shown, self.sample)))

    @cached_property
    def decimal_mark(self) -> str | None:
        return _only({mark for mark in _MARKS if self._shows(mark)})

    @cached_property
    def plain_mark(self) -> str | None:
        """The mark by which a cell can be taken at its word: 1.234 cannot be, among decimal commas."""
        if self.semicolons or self._shows(","):
            return self.decimal_mark
        return numbers.UNPROVEN_POINT if self.delimiter and not self._shows(".") else "."

    def _shows(self, mark: str) -> bool:
        other = "," if mark == "." else "."
        near = (cell for cell in self.sample if mark in cell or cell.count(other) > 1)
        return any(numbers.decimal_mark_shown(cell) == mark for cell in near)


@dataclass
class CellReader:
    """Reads rows of text that have a column, named by its key, for each field. Keys are plain words."""

    database: Database
    location: Location
    fields: Mapping[str, Field]
    locate: Callable[[str, str], str]  # from a key and a cell to its file and line
    hints: Hints = Hints()
    _conventions: dict[str, str] = field(default_factory=dict)

    @property
    def may_be_plain(self) -> bool:
        return bool(self._plain_mark or not self._number_keys)

    def plain(self, key: str) -> exp.Expr:
        """The cheapest reading. It fails on any cell whose meaning depends on the rest of its column."""
        if self.fields[key].reading is As.NUMBER:
            return self._plain_number(key, call("error", "a number is not plain"))
        return self._reading(key, times.PLAIN_INSTANT)

    def readings(self, rows: exp.Expr) -> dict[str, exp.Expr]:
        """Of every field. One scan finds the plain columns of numbers, so that they cost a wide table little."""
        keys = self._number_keys if self._plain_mark else []
        tests = {key: call("bool_or", self._plain_number(key, exp.convert(_ODD)).eq(_ODD)) for key in keys}
        [found] = self.database.rows(select(tests, rows.copy())) if keys else [()]
        plain = {key for key, is_odd in zip(keys, found, strict=True) if not is_odd}
        return {key: self.plain(key) if key in plain else self.careful(key, rows) for key in self.fields}

    def careful(self, key: str, rows: exp.Expr) -> exp.Expr:
        """The full reading, by the conventions that the column's cells show."""
        reading = self.fields[key].reading
        if reading is As.NUMBER:
            self._require_one_currency(key, rows)
            self._conventions[key] = self.location.decimal or self._decimal_mark(key, rows)
            return self._checked(key, numbers.NUMBER, self._conventions[key])
        if reading in (As.INSTANT, As.CLOCK):
            self._conventions[key] = self.location.dates or self._date_order(key, rows)
        return self._reading(key, times.INSTANT, self._conventions.get(key, ""))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns the failure of a careful reading into a message that names the cell."""
        try:
            yield
        except QueryError as error:
            if unreadable := _UNREADABLE.search(error.detail):
                raise self._refusal(unreadable[1], unreadable[2], self._cure(unreadable[1], unreadable[2])) from None
            raise

    @property
    def _number_keys(self) -> list[str]:
        return [key for key, wanted in self.fields.items() if wanted.reading is As.NUMBER]

    @property
    def _plain_mark(self) -> str | None:
        return self.location.decimal or self.hints.plain_mark

    def _plain_number(self, key: str, otherwise: exp.Expr) -> exp.Expr:
        return self.database.call(numbers.PLAIN_NUMBER, column(key), self._plain_mark, otherwise)

    def _reading(self, key: str, instant: Macro, *conventions: str) -> exp.Expr:
        reading, zone = self.fields[key].reading, self.location.timezone
        if reading is As.TEXT:
            return self.database.call(text.TRIMMED, column(key))
        if reading is As.BOOLEAN:
            return self._checked(key, text.TRUTH)
        if reading is As.INTEGER:
            return self._checked(key, numbers.INTEGER)
        value = self._checked(key, instant, zone, *conventions)
        return value if reading is As.INSTANT else self.database.call(times.TO_CLOCK, value, zone)

    def _checked(self, key: str, macro: Macro, *arguments: str) -> exp.Expr:
        return self.database.call(_OR_REFUSE, self.database.call(macro, column(key), *arguments), column(key), key)

    def _decimal_mark(self, key: str, rows: exp.Expr) -> str:
        signs = self._signs(key, rows, numbers.DECIMAL_MARK_SHOWN)
        if not signs:
            return "."
        if mark := _commonest(signs, _MARKS) or self.hints.decimal_mark:
            return mark
        if ",?" not in signs and not self._point_may_group(key, rows):
            return "."
        raise self._refusal(
            key,
            signs.get(",?") or signs[".?"],
            "could have a decimal mark or a thousands separator, and no other number tells which. "
            "Name the decimal mark with `--decimal .` or `--decimal ,` (in a spec, the `decimal:` key).",
        )

    def _point_may_group(self, key: str, rows: exp.Expr) -> bool:
        """Google Sheets parts cells by commas in every locale, and Excel's Unicode Text by tabs."""
        if self.hints.delimiter is None:
            return False
        return self.hints.semicolons or bool(self._signs(key, rows, numbers.THOUSANDS_LIKELY))

    def _date_order(self, key: str, rows: exp.Expr) -> str:
        signs = self._signs(key, rows, times.DATE_ORDER_SHOWN)
        if order := _commonest(signs, _ORDERS) or self.hints.date_order:
            return order
        if "/?" not in signs:
            return "dmy"  # dotted dates are day first wherever they are used
        raise self._refusal(
            key,
            signs["/?"],
            "could be day first or month first, and no other date tells which. "
            "Set `dates: dmy` or `dates: mdy` for this file in the spec (for a table, `--dates`).",
        )

    def _require_one_currency(self, key: str, rows: exp.Expr) -> None:
        examples = list(self._signs(key, rows, numbers.CURRENCY_SHOWN).values())
        if len(examples) > 1:
            problem = f"is in another currency than '{examples[0]}'. Convert the column to one currency."
            raise self._refusal(key, examples[1], problem)

    def _signs(self, key: str, rows: exp.Expr, shown: Macro) -> dict[str, str]:
        """An example of each sign that the column shows, commonest first."""
        cells = select({"cell": column(key), "trim": self.database.call(text.TRIMMED, column(key))}, rows.copy())
        summary = {
            "sign": self.database.call(shown, column("trim")),
            "example": call("min", column("cell")),
            "cells": call("count"),
        }
        counted = self.database.rows(select(summary, cells).group_by(column("sign"), copy=False))
        ranked = sorted((-count, sign, example) for sign, example, count in counted if sign)
        return {sign: example for _, sign, example in ranked}

    def _cure(self, key: str, cell: str) -> str:
        reading, convention, cell = self.fields[key].reading, self._conventions.get(key, ""), text.trimmed(cell)
        if reading is As.NUMBER and numbers.is_number(cell):
            return (
                f"does not fit the column's decimal {_MARKS[convention]}. "
                "Write all its numbers one way, or name the mark with `--decimal` (in a spec, the `decimal:` key)."
            )
        if reading is As.BOOLEAN:
            return "is not true or false. Write true, false, yes, no, 1 or 0, or leave the cell empty."
        if reading in (As.NUMBER, As.INTEGER):
            return f"is not a {'whole ' * (reading is As.INTEGER)}number. Correct the cell, or leave it empty."
        if times.date_order_shown(cell) not in (None, convention):
            return (
                f"is not a date with the {_ORDERS[convention]}, as this column is read. "
                "Write all its dates one way, or set `dates: dmy` or `dates: mdy` in the spec."
            )
        return "is not a date or time. Write it like 2026-03-02 14:30:00 or as seconds since 1970, or leave it empty."

    def _refusal(self, key: str, cell: str, problem: str) -> InputError:
        shown = text.trimmed(cell)
        shown = shown if len(shown) <= _SHOWN_CHARACTERS else shown[:_SHOWN_CHARACTERS] + "…"
        return InputError(f"{self.locate(key, cell)}, column '{self.fields[key].column}': {shown!r} {problem}")


def _only(signs: set[str | None]) -> str | None:
    signs.discard(None)
    return signs.pop() if len(signs) == 1 else None


def _commonest(signs: Mapping[str, str], certain: Mapping[str, str]) -> str | None:
    return next((sign for sign in signs if sign in certain), None)
