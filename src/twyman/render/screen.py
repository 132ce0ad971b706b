"""Safe text for one console: its width and its character set."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from twyman.render.display import printable

_ASCII_DRAWING = str.maketrans("─━●│┼┊◀▶├└•", "-=o|+:<>+`-")


@dataclass(frozen=True, slots=True)
class Screen:
    console: Console
    width: int
    encoding: str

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
