"""Reads a graph's edges: from any table, or from a bare list with two ids a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa

from twyman.designs.graphs import Graph
from twyman.engines import Engine
from twyman.engines.inputs.files import File, Format, find_files
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.fates import is_blank
from twyman.query.relation import As, Field, require
from twyman.spec.location import Location

_COMMENTS = ("#", "%")
_SEPARATOR = re.compile(r"\s*[,;|\t]\s*")
_NUMBERED = re.compile(r"\d+|[^\"]*\d\d[^\"]*")  # `user1` may still be the name of a column
_HEADERS = (["source", "target"], ["from", "to"], ["src", "dst"])


def read_graph(engine: Engine, location: Location, ends: Sequence[str] = ()) -> Graph:
    """`ends` names the two columns of a table. Without it they are the first two."""
    if len(ends) not in (0, 2):
        raise InputError("--ends: name the two columns that hold an edge's ids, as in user_id,friend_id.")
    files = find_files(location) if location.path and not ends else []
    if files and all(each.format is Format.DELIMITED and _is_bare(each, location.encoding) for each in files):
        pairs = [pair for each in files for pair in _pairs(each, location.encoding)]
        sides = [[pair[side] for pair in pairs] for side in (0, 1)]
    else:
        sides = _from_table(engine, location, ends)
    graph = Graph.of(*(pa.array(each, pa.string()) for each in sides))
    if not graph.edges:
        raise InputError(f"{location.label} has no edge between two different ids. Give two ids a line, as in `7 12`.")
    return graph


def _is_bare(file: File, encoding: str) -> bool:
    """It has no header: it has comments, spaces part its ids, or its first row is not names."""
    with file.text(encoding) as stream:
        first = next((line.strip() for line in islice(stream, 100) if line.strip()), "#")
    cells = _SEPARATOR.split(first)
    return first.startswith(_COMMENTS) or len(cells) == 1 or all(map(_NUMBERED.fullmatch, cells[:2]))


def _pairs(file: File, encoding: str) -> Iterator[list[str]]:
    with file.text(encoding) as stream:
        is_first = True
        for number, line in enumerate(stream, 1):
            if not (text := line.strip()) or text.startswith(_COMMENTS):
                continue
            pair = (_SEPARATOR.split(text) if _SEPARATOR.search(text) else text.split())[:2]
            if len(pair) < 2 or not all(pair):
                raise InputError(f"{file.label}, line {number:,}: an edge needs two ids. Complete or remove the line.")
            if not (is_first and [each.lower() for each in pair] in _HEADERS):
                yield pair
            is_first = False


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
