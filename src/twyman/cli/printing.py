"""A server's answers on standard output. Nothing that it sends can drive the terminal."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from twyman.cli import console
from twyman.wording import utc


def as_json(answer: object) -> None:
    print(json.dumps(answer, indent=2))


def line(text: str = "") -> None:
    from twyman.render.display import printable

    print(printable(text.replace("\n", " ")).encode(console.encoding(), "replace").decode(console.encoding()).rstrip())


def columns(rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)))


def when(moment: str | None) -> str | None:
    return moment and utc(datetime.fromisoformat(moment))
