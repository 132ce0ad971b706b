"""The files, tables and queries that a spec reads."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from twyman.spec.connections import ConnectionName
from twyman.spec.location import DateOrder, DecimalMark
from twyman.spec.values import Duration, Model, Name, Names, lowered

PLACES = ("path", "table", "query")  # the keys that say where a log is


class Spelling(Model):
    """How to read files whose spelling is ambiguous."""

    encoding: str = Field("utf-8", description="The encoding of text files, such as cp1252 or utf-16.")
    sheet: Name | None = Field(None, description="The sheet of a workbook that has several.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark, where 1,234 could be read two ways.")
    dates: Annotated[DateOrder | None, BeforeValidator(lowered)] = Field(
        None, description="`dmy` or `mdy`, where 01/02/2026 could be read two ways."
    )

    @property
    def spelling(self) -> dict[str, Any]:
        """These keys, as arguments of `Location`."""
        return {key: getattr(self, key) for key in Spelling.model_fields}


class Stored(Spelling):
    path: Name | None = Field(None, description="A file, glob or folder, relative to this file.")
    table: Name | None = Field(None, description="A table or view of the engine or of `connection`, as schema.name.")
    query: Name | None = Field(None, description="A SELECT for the engine or for `connection`, in its own dialect.")
    connection: ConnectionName | None = Field(None, description="A key of `connections`, for `table` or `query`.")

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if len(given := [key for key in PLACES if getattr(self, key)]) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both say where the rows are. Keep one")
        if self.connection and not (self.table or self.query):
            raise ValueError("a `connection` goes with a `table` or a `query`. Give one of them, and no `path`")
        return self

    @property
    def is_located(self) -> bool:
        """On a server, a log that is not is the collector's."""
        return bool(self.path or self.table or self.query)


class Log(Stored):
    unit: Name = Field("user_id", description="The column of the unit's id.")
    time: Name = Field("timestamp", description="The column of the time.")
    lag: Duration = Field(timedelta(0), description="How late rows may arrive. Official looks wait this long.")


class Exposures(Log):
    """A row each time that a unit saw a variant."""

    variant: Name = Field("variant", description="The column of the variant.")
    experiment: Name = Field(
        "experiment", description="The column of the experiment's key. It may be absent from a file of one experiment."
    )
    user_agent: Name = Field("user_agent", description="The column of the browser's user agent. It may be absent.")
    where: str | None = Field(None, description="A SQL condition that picks the rows that are exposures.")


class Source(Log):
    """A row an event."""

    id: Name | None = Field(None, description="A column of event ids. Rows that repeat an id count once.")
    sequence: Name | None = Field(None, description="A column in which each client numbers its events: 1, 2, 3.")
    stream: Name | None = Field(None, description="The column of what `sequence` counts within. Without it, the unit.")


class Drops(Stored):
    """A row each time that a client reported events that it could not deliver."""

    unit: Name = Field("user_id", description="The column of the unit's id. It may be absent or empty.")
    time: Name = Field("timestamp", description="The column of the time.")
    count: Name = Field("count", description="The column of how many events were lost.")


class Identities(Stored):
    """A row for each link between ids that belong to one person."""

    ids: Names = Field((), description="The columns of ids. Without it, those whose names end in `id`.")
