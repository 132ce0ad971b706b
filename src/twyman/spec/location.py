"""Where an input's rows are, and how to read cells whose spelling is ambiguous."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Location:
    """One of `path` and `frame` is set."""

    label: str  # what messages call it
    path: str | None = None  # a file, glob or folder
    folder: Path = Path()  # what a relative `path` is relative to
    frame: object = None  # pandas, Polars or Arrow
    timezone: str = "UTC"  # of times that carry no offset
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
