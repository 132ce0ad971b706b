"""Reads a graph's edges: from any table, or from a bare list with two ids a line."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from twyman.designs.graphs import Graph
from twyman.engines import Engine
from twyman.engines.cells.text import trimmed
from twyman.engines.inputs.files import File, Format, find_files
from twyman.engines.inputs.grid import Row, is_names
from twyman.engines.inputs.textual import ROUNDED, rounded_error
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.fates import is_blank
from twyman.query.relation import As, Field, require
from twyman.spec.location import Location

_COMMENTS = ("#", "%")
_SEPARATORS = "\t;,|"
_SAMPLED_LINES = 100
_NUMBERED = re.compile(r"\d+(?:\.0)?|.*\d\d.*")  # `user1` may still be the name of a column
_HEADERS = (["source", "target"], ["from", "to"], ["src", "dst"])


def read_graph(engine: Engine, location: Location, ends: Sequence[str] = ()) -> Graph:
    """`ends` names the two columns of a table. Without it they are the first two."""
    if len(ends) not in (0, 2):
        raise InputError("--ends: name the two columns that hold an edge's ids, as in user_id,friend_id.")
    files = find_files(location) if location.path and not ends else []
    lists = [_bare_list(each, location.encoding) if each.format is Format.DELIMITED else None for each in files]
    if lists and all(lists):
        pairs = [pair for each in lists if each for pair in each.pairs()]
        sides = [[pair[side] for pair in pairs] for side in (0, 1)]
    else:
        sides = _from_table(engine, location, ends)
    graph = Graph.of(*_without_decimals([pa.array(each, pa.string()) for each in sides]))
    if not graph.edges:
        raise InputError(f"{location.label} has no edge between two different ids. Give two ids a line, as in `7 12`.")
    return graph


@dataclass(frozen=True)
class _List:
    file: File
    encoding: str
    separator: str | None  # None is spaces
    start: int = 1  # the line of the first edge

    def rows(self) -> Iterator[Row]:
        with self.file.text(self.encoding) as stream:
            for number, line in islice(enumerate(stream, 1), self.start - 1, None):
                if _is_content(line) and any(cells := self._cells(line)):
                    yield Row(number, cells)

    def pairs(self) -> Iterator[list[str]]:
        for number, cells in self.rows():
            if len(cells) < 2 or not all(cells[:2]):
                place = f"{self.file.label}, line {number:,}"
                raise InputError(f"{place}: an edge needs two ids. Complete or remove the line.")
            if number <= _SAMPLED_LINES and (cell := next(filter(ROUNDED.fullmatch, cells[:2]), None)):
                raise rounded_error(f"{self.file.label}, line {number}", cell)
            yield cells[:2]

    def _cells(self, line: str) -> list[str]:
        if '"' in line:
            cells = next(csv.reader([line.strip()], delimiter=self.separator or " ", skipinitialspace=True))
        else:
            cells = line.split(self.separator)
        return [trimmed(cell) for cell in cells]


def _is_content(line: str) -> bool:
    return not line.isspace() and not line.lstrip().startswith(_COMMENTS)


def _bare_list(file: File, encoding: str) -> _List | None:
    """None for a table with a header. Titles are told from edges only where the ids are numbered."""
    with file.text(encoding) as stream:
        lines = [line for line in islice(stream, _SAMPLED_LINES) if line.strip()]
    content = [line.strip() for line in lines if _is_content(line)]
    separator = next((each for each in _SEPARATORS if 2 * sum(each in line for line in content) > len(content)), None)
    rows = list(islice(_List(file, encoding, separator).rows(), _SAMPLED_LINES))
    numbered = [len(row.cells) > 1 and all(map(_NUMBERED.fullmatch, row.cells[:2])) for row in rows]
    first = numbered.index(True) if any(numbered) else 0
    if any(numbered) and (first == 0 or all(numbered[first:])):
        # A row above them is an edge too if it shares an id with them.
        ids = {cell for row in rows[first:] for cell in row.cells[:2]}
        first = next(n for n, row in enumerate(rows) if ids.intersection(row.cells[:2]))
        has_header = separator and any(row.filled > 1 and is_names(row) for row in rows[:first])
        return None if has_header else _List(file, encoding, separator, rows[first].number)
    if separator and _is_content(lines[0]):
        return None
    has_header = bool(rows) and [cell.lower() for cell in rows[0].cells[:2]] in _HEADERS
    return _List(file, encoding, separator, rows[0].number + 1 if has_header else 1)


def _without_decimals(sides: list[pa.Array]) -> list[pa.Array]:
    """pandas writes 7 as 7.0 in a column that once had a gap, and that is still the other column's 7."""
    if all(pc.all(pc.match_substring_regex(side, r"^\d+(\.0)?$")).as_py() for side in sides):
        return [pc.replace_substring(side, ".0", "") for side in sides]
    return sides


def _from_table(engine: Engine, location: Location, ends: Sequence[str]) -> list[list[str]]:
    table = engine.attach(location)
    columns = [require(table, name, "--ends") for name in ends] or table.columns[:2]
    if len(columns) < 2:
        raise InputError(f"{table.label} has one column, and an edge needs two ids. Check its separator.")
    fields = {f"side{n}": Field(column.name, As.TEXT) for n, column in enumerate(columns)}
    blank = {"blank": sql.flag(sql.any_of([is_blank(sql.col(name)) for name in fields]))}
    found = engine.fetch(sql.select(sql.cols(fields) | blank, sql.subquery(table.read(fields), "log")))
    if count := int(found["blank"].sum()):
        raise InputError(f"{table.label}: an id is empty in {count:,} of its edges. Complete or remove those rows.")
    return [found[name].tolist() for name in fields]
