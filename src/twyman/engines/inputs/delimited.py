"""CSV and its kin. DuckDB reads every cell as text, by a layout that it is told and never guesses."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from twyman.engines.cells.looks import majority
from twyman.engines.cells.text import IS_MISSING, TRIMMED, trimmed
from twyman.engines.database import Database, Macro, QueryError
from twyman.engines.inputs.files import LONGEST_LINE, File, is_utf8, partition_value, path_list
from twyman.engines.inputs.grid import TOTAL_LABEL, TOTAL_STEMS
from twyman.engines.inputs.layout import Layout, data_rows, find_layout, refuse_footer, refuse_subtotal
from twyman.engines.inputs.parts import Heading, Part
from twyman.engines.inputs.textual import SAMPLED_ROWS, TextPart
from twyman.engines.trees import array, call, column, quote, select
from twyman.query.relation import Field
from twyman.spec.location import Location

_LATE_SAMPLE = 25
_USUAL_LINE = 2 * 10**6

_TOTAL_SEEN = "a row may be a total"
_IS_NO_TOTAL = " AND ".join(f"first NOT ILIKE '%{stem}%'" for stem in TOTAL_STEMS)

# Empty rows and repeats of the header are not data. The first cell settles that for nearly every row.
_IS_DATA = Macro(
    "is_data",
    "first, cells, first_name, names, stops_at_total",
    f"""CASE WHEN lower(trimmed(first)) <> lower(first_name) AND {_IS_NO_TOTAL} THEN true
  WHEN stops_at_total AND regexp_matches(
    trimmed(list_filter(cells, lambda cell: trimmed(cell) IS NOT NULL)[1]), {quote(TOTAL_LABEL.pattern)})
    THEN error('{_TOTAL_SEEN}')
  ELSE lower(array_to_string(list_transform(cells, lambda cell: coalesce(trimmed(cell), '')), ''))
    NOT IN ('', lower(names)) END""",
    (TRIMMED,),
)


def parts(database: Database, location: Location, files: Sequence[File]) -> Iterator[Part]:
    groups: dict[object, list[tuple[File, Layout]]] = {}
    previous = None
    for file in files:
        if layout := find_layout(file, location.encoding, previous):
            key = (layout.delimiter, layout.width, file.gzipped, tuple(layout.header.cells), *file.partitions)
            groups.setdefault(key, []).append((file, layout))
            previous = layout
    for group in groups.values():
        yield DelimitedPart(database, location, group)


def scan(paths: Sequence[Path], width: int, delimiter: str = ",", **options: str | int) -> exp.Expr:
    """Cells as `cell_0` and so on, from files whose first row is their header."""
    columns = [exp.PropertyEQ(this=_cell(n).this, expression=exp.convert("VARCHAR")) for n in range(width)]
    return call(
        "read_csv",
        path_list(paths),
        columns=exp.Struct(expressions=columns),
        delim=delimiter,
        quote='"',
        escape='"',
        skip=1,
        header=False,
        auto_detect=False,
        strict_mode=True,
        hive_partitioning=False,
        nullstr="\x01",  # where an empty cell is NULL, DuckDB lets a row be too wide by empty cells
        **options,
    )


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> Path:
    """A file for `scan` to read."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
        writer.writerow(["header"])
        writer.writerows(rows)
    return path


class DelimitedPart(TextPart):
    def __init__(self, database: Database, location: Location, group: Sequence[tuple[File, Layout]]) -> None:
        super().__init__(database, location, [file for file, _ in group])
        self._group = group
        self._layout = group[0][1]
        self._indexes = {name: n for n, name in enumerate(self._layout.header.cells) if name}
        self._rewritten = False
        self._stops_at_total = True
        self._readable = self._readable_files()
        for (file, layout), readable in zip(group, self._readable, strict=True):
            refuse_footer(file, location.encoding, layout, readable)
        rows = [row for _, layout in group for row in layout.sample]
        rows = rows[:: len(rows) // SAMPLED_ROWS or 1]
        samples = [(name, [row.cell(n) for row in rows]) for n, name in enumerate(self._layout.header.cells) if name]
        self.describe(samples, self._layout.delimiter)
        if len(group) > 1 or not self._layout.sampled_all:
            self._look_further()

    def cells(self, fields: Mapping[str, Field]) -> exp.Select:
        return self._rows({key: self._value(field.column) for key, field in fields.items()})

    def find(self, field: Field, cell: str) -> str | None:
        index, wanted = self._indexes[field.column], trimmed(cell)
        for file, layout in self._group:
            for row in data_rows(file, self.location.encoding, layout, strict=False):
                if row.cell(index) == wanted:
                    return f"{file.label}, line {row.number}"
        return None

    def recover(self, error: QueryError) -> bool:
        """Python names the line at fault. If none is, it evens out what DuckDB trips on, such as mixed line ends."""
        if self._stops_at_total and str(error) == _TOTAL_SEEN:
            for file, layout in self._group:
                refuse_subtotal(file, self.location.encoding, layout)
            self._stops_at_total = False
            return True
        if self._rewritten:
            return False
        self._readable = [self._rewrite(file, layout) for file, layout in self._group]
        self._rewritten = True
        return True

    def _readable_files(self) -> list[File]:
        """The files or, unless they are UTF-8 and start at their header, copies that are and do."""
        encoding = self.location.encoding
        if is_utf8(encoding) and all(layout.header.number == 1 for _, layout in self._group):
            return list(self.files)
        copies = [
            file.copy_as_utf8(self.database.new_file(), encoding, layout.header.number - 1)
            for file, layout in self._group
        ]
        return [replace(file, path=copy, gzipped=False) for file, copy in zip(self.files, copies, strict=True)]

    def _rewrite(self, file: File, layout: Layout) -> File:
        rows = data_rows(file, self.location.encoding, layout, strict=True)
        cells = ((row.cells + [""] * layout.width)[: layout.width] for row in rows)
        return replace(file, path=write_rows(self.database.new_file(), cells), gzipped=False)

    def _rows(self, values: Mapping[str, exp.Expr]) -> exp.Select:
        source = scan(
            [file.path for file in self._readable],
            self._layout.width,
            "," if self._rewritten else self._layout.delimiter,
            compression="gzip" if self._readable[0].gzipped else "none",
            max_line_size=LONGEST_LINE if self._rewritten else _USUAL_LINE,  # which sizes the buffer of each file
        )
        name, first = next(iter(self._indexes.items()))
        cells, names = array([_cell(n) for n in range(self._layout.width)]), "".join(self._layout.header.cells)
        is_data = self.database.call(_IS_DATA, _cell(first), cells, name, names, self._stops_at_total)
        return select(values, source).where(is_data, copy=False)

    def _value(self, name: str) -> exp.Expr:
        return partition_value(self.files, name) if name in self.partitions else _cell(self._indexes[name])

    def _look_further(self) -> None:
        """Judge the columns that are empty in the sample by their commonest cells in all the rows."""
        names = [heading.name for heading in self.headings if heading.holds is None]
        if names:
            [found] = self.scanning(
                lambda: self.database.rows(self._rows({name: self._commonest(name) for name in names}))
            )
            holds = {name: majority(cells or ()) for name, cells in zip(dict.fromkeys(names), found, strict=True)}
            self.headings = [Heading(each.name, each.holds or holds[each.name]) for each in self.headings]

    def _commonest(self, name: str) -> exp.Expr:
        present = exp.case().when(self.database.call(IS_MISSING, self._value(name)).not_(), self._value(name))
        return call("approx_top_k", present, _LATE_SAMPLE)


def _cell(index: int) -> exp.Expr:
    return column(f"cell_{index}")
