"""An input as parts, each a set of files with one layout, whose columns are matched by name."""

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from sqlglot import exp

from twyman.engines.database import Database, QueryError
from twyman.engines.limits import ExhaustedError
from twyman.engines.trees import cast, column, select, table
from twyman.errors import InputError, suggest
from twyman.query.dates import Span
from twyman.query.relation import As, Column, Field, Holds, plain_name
from twyman.query.sql import union_all

MOST_COLUMNS = 16_384  # as in Excel

_SQL_TYPES = {
    As.TEXT: "VARCHAR",
    As.INTEGER: "BIGINT",
    As.NUMBER: "DOUBLE",
    As.BOOLEAN: "BOOLEAN",
    As.INSTANT: "BIGINT",
    As.CLOCK: "TIMESTAMP",
}
# Where parts disagree, a column holds the first of these that any of them holds.
_WIDEST_FIRST = (Holds.OTHER, Holds.TEXT, Holds.TIME, Holds.NUMBER, Holds.INTEGER, Holds.BOOLEAN)


class Heading(NamedTuple):
    name: str
    holds: Holds | None  # None if the column has no value to judge by
    zone: str | None = None  # of a column that is stored as clock readings


class Headed(Protocol):
    @property
    def label(self) -> str:
        """The first of its files."""

    @property
    def headings(self) -> Sequence[Heading]: ...

    @property
    def sparse(self) -> bool:
        """Whether a column that it lacks is NULL, as in JSON."""


class Part(Headed, Protocol):
    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        """A column for each field, which names exactly one heading."""


class Input:
    """The Relation over one or more parts."""

    def __init__(self, database: Database, label: str, parts: Sequence[Part]) -> None:
        self.label = label
        self.columns = merged_columns(parts)
        self._database = database
        self._parts = parts
        self._views: dict[str, dict[Field, str]] = {}

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        wanted = dict.fromkeys(fields.values())
        view = next((name for name, keys in self._views.items() if wanted.keys() <= keys.keys()), None)
        view = view or self._define(list(wanted))
        return select({name: column(self._views[view][field]) for name, field in fields.items()}, table(view))

    def read_near(self, fields: Mapping[str, Field], time: str, span: Span) -> exp.Query:
        """DuckDB takes a test on an instant down to a file's statistics, but not through a change of zone."""
        name = plain_name(fields[time].column)
        zones = {each.zone for part in self._parts for each in part.headings if plain_name(each.name) == name}
        if len(zones) != 1 or zones & {None, "UTC"}:
            return self.read(fields)
        rows = self.read({**fields, "stored_time": Field(fields[time].column, As.CLOCK)})
        tests = span.on_stored(column("stored_time"), lambda text: cast(text, "TIMESTAMP"), zones.pop())
        return select({key: column(key) for key in fields}, rows).where(*tests, copy=False)

    def _define(self, fields: Sequence[Field]) -> str:
        keys = {field: f"field_{number}" for number, field in enumerate(fields, 1)}
        spelled = [as_spelled(part, keys) for part in self._parts]  # first, so that nothing is loaded in vain
        name = self._database.new_name("input")
        with naming(self.label):
            queries = [_select(part, own, keys) for part, own in zip(self._parts, spelled, strict=True)]
            if len(queries) > 1:  # To count a union's rows, DuckDB reads its first column.
                queries = [select({"blank": exp.false()}, each).select("*", copy=False) for each in queries]
            self._database.create("VIEW", name, union_all(queries))
        self._views[name] = keys
        return name


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Puts the input's name to errors of DuckDB and of the system."""
    try:
        yield
    except QueryError as error:
        raise InputError(f"{label} cannot be read: {str(error).rstrip('.')}. Check it, or export it again.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cure = "Free some space, or name a folder on a larger disk with --spill-folder."
            raise ExhaustedError(f"{label} cannot be read, as the disk for temporary files is full. {cure}") from None
        raise InputError(f"{error.filename or label} cannot be read: {error.strerror or error}.") from error


def require_few_columns(label: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{label} has over {MOST_COLUMNS:,} columns, the most that are read. Export fewer.")


def merged_columns(parts: Sequence[Headed]) -> list[Column]:
    holds: dict[str, set[Holds | None]] = {}
    earlier: dict[str, str] = {}  # two spellings are one column across parts, but two within a part
    for part in parts:
        for heading in part.headings:
            name = heading.name if heading.name in holds else earlier.get(plain_name(heading.name), heading.name)
            holds.setdefault(name, set()).add(heading.holds)
        earlier = {plain_name(heading.name): heading.name for heading in part.headings} | earlier
    return [Column(name, next((h for h in _WIDEST_FIRST if h in seen), Holds.TEXT)) for name, seen in holds.items()]


def as_spelled(part: Headed, keys: Mapping[Field, str]) -> dict[str, Field]:
    """The fields under the names that this part gives their columns."""
    names = [heading.name for heading in part.headings]
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(plain_name(name), []).append(name)
    fields = {}
    for field, key in keys.items():
        matches = alike.get(plain_name(field.column), [])
        matches = [name for name in matches if name == field.column] or matches
        if len(matches) > 1:
            raise InputError(f"{part.label} has {len(matches)} columns named '{field.column}'. Rename all but one.")
        if matches:
            fields[key] = Field(matches[0], field.reading)
        elif not part.sparse:
            raise InputError(
                f"{part.label} has no column '{field.column}'. {suggest(field.column, names)} "
                "Every file needs this column: add it, or leave the file out."
            )
    return fields


def _select(part: Part, fields: Mapping[str, Field], keys: Mapping[Field, str]) -> exp.Select:
    rows = part.select(fields)
    if len(fields) == len(keys):
        return rows
    return select(
        {key: column(key) if key in fields else cast(exp.null(), _SQL_TYPES[f.reading]) for f, key in keys.items()},
        rows,
    )
