"""A table or a query as an input: of a connection, or else of DuckDB itself."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError

from twyman.engines import adbc
from twyman.engines.cells.text import trimmed
from twyman.engines.database import Database, QueryError
from twyman.engines.inputs import batches
from twyman.engines.inputs.parts import Heading, Part
from twyman.engines.inputs.stored import StoredPart
from twyman.engines.inputs.warehouses import KNOWN, Warehouse
from twyman.errors import InputError
from twyman.query.relation import Field, plain_name
from twyman.spec.location import Location


def part(database: Database, location: Location) -> Part:
    if location.connection is None and location.query is None:
        raise InputError(
            f"{location.label} is a table, and DuckDB, the default engine, holds none. Say where it is with "
            "`connection` (--connection), or run on its database with --engine."
        )
    connection = location.connection and location.connection.model_dump_json()
    key = location.table, location.query, connection, location.mentioned, location.decimal, location.dates
    if key not in database.streamed:
        database.streamed[key] = (_streamed if connection else _of_duckdb)(database, location)
    found: Part = database.streamed[key]
    return found


def _of_duckdb(database: Database, location: Location) -> Part:
    """On a connection of its own, where it sees none of our stages and can be kept from files."""
    with closing(Database()) as own:
        try:
            return own.stream(location.query or "", location.folder, partial(batches.part, database, location))
        except OSError as error:  # as Arrow reports a failure after the first batch
            raise QueryError(str(error)) from None


def _streamed(database: Database, location: Location) -> Part:
    assert location.connection
    failure = f"{location.label} cannot be read"
    try:
        address = location.connection.resolved()
    except InputError as error:
        raise InputError(f"{failure}. {error}") from None
    dialect = adbc.dialect_of(address.driver)
    rows = (
        f"SELECT * FROM {adbc.table_sql(location.table, dialect)}" if location.table else one_query(location, dialect)
    )
    with adbc.connected(address, location.folder, failure) as connection, connection.cursor() as cursor:
        if file := adbc.sqlite_file(address, location.folder):
            database.will_read(file)
        warehouse = KNOWN.get(address.driver, Warehouse)(database, location, cursor, dialect, rows)
        if address.driver not in KNOWN and not (location.table and dialect):
            return warehouse.whole()  # not every database takes every query as a subquery
        names = warehouse.names()
        needed = _mentioned(names, location.mentioned) or names
        found = warehouse.some(needed)
    return found if needed == names else _Narrowed(found, [trimmed(name) for name in names if name not in needed])


def _mentioned(names: Sequence[str], text: str | None) -> list[str]:
    """Those whose every word is in the spec, which may be more than it reads."""
    words = set(_words(text or ""))
    return [name for name in names if text is None or words.issuperset(_words(name))]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain_name(text))


def one_query(location: Location, dialect: str | None) -> str:
    """The query without its last semicolon. It may not hold a second statement, or close a bracket of ours."""
    query = location.query or ""
    if dialect is None:
        return query
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(query)
    except SqlglotError:
        raise InputError(f"{location.label} has a quote or a comment that never ends. Close it.") from None
    if tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        query = query[: tokens.pop().start]
    depth = 0
    for token in tokens:
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if depth < 0 or token.token_type is TokenType.SEMICOLON:
            raise InputError(f"{location.label} is not one SELECT: see the `{token.text}` on its line {token.line}.")
    return query


@dataclass
class _Narrowed:
    """Knows the names of the columns that stayed behind. Should one be read after all, every column is fetched."""

    found: StoredPart
    others: Sequence[str]
    sparse: bool = False

    @property
    def label(self) -> str:
        return self.found.label

    @property
    def headings(self) -> list[Heading]:
        return [*self.found.headings, *(Heading(name, None) for name in self.others)]

    def select(self, fields: Mapping[str, Field]) -> exp.Select:
        if any(field.column in self.others for field in fields.values()):
            return part(self.found.database, replace(self.found.location, mentioned=None)).select(fields)
        return self.found.select(fields)
