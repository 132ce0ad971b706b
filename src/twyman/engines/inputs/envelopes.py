"""JSON whose rows are inside one object, as APIs and pandas write them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from twyman.engines.database import Database
from twyman.engines.inputs.files import File

MOST_CHARACTERS = 256 * 2**20  # it is parsed in memory

_USUAL_KEYS = ("data", "rows", "records", "results", "events", "batch")
_DEEPEST = 3


def unwrapped(database: Database, file: File, encoding: str, *, alone: bool) -> File | None:
    """A copy that is an array of the rows. A file that is not `alone` may be one row, with a list of its own."""
    if {".jsonl", ".ndjson"} & {suffix.lower() for suffix in file.path.suffixes}:
        return None
    document = _only_object(file, encoding)
    rows = None if document is None else _rows(document, alone=alone)
    if rows is None:
        return None
    copy = database.new_file()
    copy.write_text(json.dumps(rows), encoding=encoding)
    return replace(file, path=copy, gzipped=False)


def _only_object(file: File, encoding: str) -> dict[str, Any] | None:
    with file.text(encoding) as stream:
        start = stream.readline(MOST_CHARACTERS) + stream.readline(MOST_CHARACTERS)
        if start.partition("\n")[2].startswith("{"):  # a second row
            return None
        try:
            document = json.loads(start + stream.read(max(0, MOST_CHARACTERS - len(start))))
        except (ValueError, RecursionError):
            return None
    return document if isinstance(document, dict) else None


def _rows(document: dict[str, Any], *, alone: bool) -> list[Any] | None:
    match document:
        case {"columns": [*names], "data": [*rows]} if _all(str, names) and rows and _all(list, rows):
            fits = all(len(row) == len(names) for row in rows)
            return [dict(zip(names, row, strict=True)) for row in rows] if fits else None
    columns = list(document.values())
    if columns and _all(dict, columns) and columns[0] and all(key.isdigit() for each in columns for key in each):
        labels = dict.fromkeys(label for each in columns for label in each)
        return [{name: cells.get(label) for name, cells in document.items()} for label in labels]
    lists = list(_lists_of_objects(document, _DEEPEST))
    usual = [rows for key, rows in lists if key.lower() in _USUAL_KEYS]
    found = [rows for rows in usual if rows] or usual or [rows for _, rows in lists if rows and alone]
    return found[0] if len(found) == 1 else None


def _lists_of_objects(document: dict[str, Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, list) and _all(dict, value):
            yield key, value
        elif isinstance(value, dict) and depth > 1:
            yield from _lists_of_objects(value, depth - 1)


def _all(kind: type, values: list[Any]) -> bool:
    return all(isinstance(value, kind) for value in values)
