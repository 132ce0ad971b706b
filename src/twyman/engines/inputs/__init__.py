"""Files, frames, tables and queries as relations."""

from collections.abc import Iterable, Sequence
from importlib import import_module

from twyman.engines.database import Database
from twyman.engines.inputs import frames
from twyman.engines.inputs.files import File, Format, find_files
from twyman.engines.inputs.parts import Input, Part, naming
from twyman.errors import InputError
from twyman.query.relation import Relation
from twyman.spec.location import Location

# Each module has a function `parts`, and is imported only for a file of its format.
_READERS = {
    Format.DELIMITED: "delimited",
    Format.JSON: "json_rows",
    Format.PARQUET: "parquet",
    Format.WORKBOOK: "workbook",
}


def attach(database: Database, location: Location) -> Relation:
    with naming(location.label):
        if location.connection:
            from twyman.engines.inputs.streams import Streamed

            return Streamed(database, location)
        if location.table or location.query:
            from twyman.engines.inputs import queried

            parts = [queried.part(database, location)]
        else:
            parts = [frames.part(database, location)] if location.path is None else _file_parts(database, location)
        if not parts:
            raise InputError(f"{location.label} is empty. It needs a row of column names, then the data.")
        return Input(database, location.label, parts)


def _file_parts(database: Database, location: Location) -> list[Part]:
    by_format: dict[Format, list[File]] = {}
    for file in find_files(location):
        database.will_read(file.path)
        by_format.setdefault(file.format, []).append(file)
    return [part for kind, files in by_format.items() for part in _read(kind, database, location, files)]


def _read(kind: Format, database: Database, location: Location, files: Sequence[File]) -> Iterable[Part]:
    parts: Iterable[Part] = import_module(f"{__name__}.{_READERS[kind]}").parts(database, location, files)
    return parts
