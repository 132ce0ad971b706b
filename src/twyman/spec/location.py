"""Where an input's rows are, and how to read cells whose spelling is ambiguous."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from twyman.errors import InputError

if TYPE_CHECKING:
    from twyman.spec.connections import Connection

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Location:
    """One of `path`, `frame`, `table` and `query` is set."""

    label: str  # what messages call it
    path: str | None = None  # a file, glob or folder
    folder: Path = Path()  # what a relative `path` is relative to
    frame: object = None  # pandas, Polars, Arrow or Spark
    table: str | None = None
    query: str | None = None
    connection: "Connection | None" = None  # where `table` or `query` is, if not on the engine
    mentioned: str | None = None  # holds the plain name of each column that is likely to be read. None is all
    timezone: str = "UTC"  # of times that carry no offset
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None

    def __post_init__(self) -> None:
        refuse_url_as_table(self.table or "")


def refuse_url_as_table(name: str) -> None:
    """Before any message quotes it, since a URL may hold a password."""
    if "://" in name:
        raise InputError("A URL was given as a table. Name the table like schema.name, and give the URL apart.")
