"""Safe text for one console: its width and its character set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from twyman.render.display import printable

_ASCII_DRAWING = str.maketrans("─━●│┼┊◀▶├└•▏▁▂▃▄▅▆▇█", "-=o|+:<>+`-|_.,-=+*#")
_NARROWEST_COLUMN = 4


@dataclass(frozen=True, slots=True)
class Screen:
    console: Console
    width: int
    encoding: str

    @classmethod
    def plain(cls, width: int, encoding: str) -> "Screen":
        """For text that is returned, and not printed."""
        return cls(Console(file=StringIO(), width=width), width, encoding)

    def clean(self, text: str) -> str:
        """One line, free of control characters, that this console can encode."""
        return printable(text.replace("\n", " ")).encode(self.encoding, "replace").decode(self.encoding)

    def drawing(self, glyphs: str) -> str:
        return glyphs if self.encoding.startswith("utf") else glyphs.translate(_ASCII_DRAWING)

    def text(self, text: str, style: str = "") -> Text:
        """Rich reads markup only in plain strings, so everything shown goes through here."""
        return Text(self.clean(text), style)

    def paragraph(self, body: Text, lead: Text | str = "") -> Iterator[Text]:
        """Wrap the body, with its later lines hanging clear of the lead."""
        indent = cell_len(str(lead))
        for number, line in enumerate(body.wrap(self.console, max(self.width - indent, 10), overflow="fold")):
            line.rstrip()
            yield Text.assemble(" " * indent if number else lead, line)

    def wrapped(self, text: str, lead: str = "") -> list[str]:
        return [line.plain for line in self.paragraph(self.text(text), lead)]

    def columns(self, rows: Sequence[Sequence[Text]], indent: str) -> Iterator[Text]:
        """Cells aligned as each is justified. Where they do not fit, the widest columns are cut short."""
        widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
        room = self.width - len(indent) - 2 * (sum(map(bool, widths)) - 1)
        while sum(widths) > room and max(widths) > _NARROWEST_COLUMN:
            widths[widths.index(max(widths))] -= 1
        for row in rows:
            cells = [self._fitted(cell, width) for cell, width in zip(row, widths, strict=True) if width]
            line = Text.assemble(indent, Text("  ").join(cells))
            line.rstrip()
            yield line

    def _fitted(self, cell: Text, width: int) -> Text:
        fitted = cell.copy()
        fitted.truncate(width, overflow="ellipsis" if self.encoding.startswith("utf") else "crop")
        fitted.align("right" if cell.justify == "right" else "left", width)
        return fitted
