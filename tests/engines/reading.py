"""Attach an input and read it back as plain values."""

import csv
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.query.relation import As, Field
from twyman.spec.location import Location

TEXT, INTEGER, NUMBER, BOOLEAN, INSTANT, CLOCK = As.TEXT, As.INTEGER, As.NUMBER, As.BOOLEAN, As.INSTANT, As.CLOCK


@contextmanager
def attached(source, **options):
    is_path = isinstance(source, Path)
    where = {"label": source.name, "path": source.name, "folder": source.parent} if is_path else {"frame": source}
    with closing(open_engine()) as engine:
        yield engine, engine.attach(Location(**{"label": "frame"} | where | options))


def read(source, readings, **options):
    """The rows in a fixed order, with None for NULL and for NaN."""
    with attached(source, **options) as (engine, relation):
        columns = engine.fetch(relation.read({name: Field(name, reading) for name, reading in readings.items()}))
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return sorted((tuple(value if value == value else None for value in row) for row in rows), key=repr)


def holds(source, **options):
    with attached(source, **options) as (_, relation):
        return {column.name: column.holds.name for column in relation.columns}


def refusal(source, readings=None, **options):
    with pytest.raises(InputError) as caught:
        read(source, readings or {}, **options)
    return str(caught.value)


def saved(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def column_file(folder, cells, delimiter=","):
    with (folder / "t.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [(f"r{n:05}", cell) for n, cell in enumerate(cells)]
        csv.writer(stream, delimiter=delimiter).writerows([("row", "x"), *rows])
    return folder / "t.csv"


def read_cells(folder, cells, reading, delimiter=",", **options):
    return [value for _, value in read(column_file(folder, cells, delimiter), {"row": TEXT, "x": reading}, **options)]


def instant(*parts):
    return (datetime(*parts, tzinfo=UTC) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
