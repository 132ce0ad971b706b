"""A user's query, and its rows where DuckDB itself runs it."""

from contextlib import closing
from dataclasses import replace
from functools import partial

from sqlglot import Dialect, TokenType
from sqlglot.errors import SqlglotError

from twyman.engines.database import Database, QueryError
from twyman.engines.inputs import batches
from twyman.engines.inputs.parts import Part
from twyman.errors import InputError
from twyman.spec.location import Location


def part(database: Database, location: Location) -> Part:
    if location.query is None:
        raise InputError(
            f"{location.label} is a table, and DuckDB, the default engine, holds none. Say where it is with "
            "`connection` (--connection), or run on its database with --engine."
        )
    if (key := replace(location, label="")) not in database.streamed:
        database.streamed[key] = _of_duckdb(database, location)
    found: Part = database.streamed[key]
    return found


def _of_duckdb(database: Database, location: Location) -> Part:
    """On a connection of its own, where it sees none of our stages and can be kept from files."""
    with closing(Database()) as own:
        try:
            return own.stream(location.query or "", location.folder, partial(batches.part, database, location))
        except OSError as error:  # as Arrow reports a failure after the first batch
            raise QueryError(str(error)) from None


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
