"""A scorecard, with the ways to show and save it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twyman.api import outputs
from twyman.errors import InputError, suggest
from twyman.render import document, table
from twyman.scorecard import Result, Scorecard, Segment
from twyman.spec.connections import Connection
from twyman.spec.values import fold

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Origin:
    """Where an analysis ran, which is where its results may go."""

    engine: object = None
    connections: Mapping[str, Connection] = field(default_factory=dict)
    folder: Path = Path()
    is_revealed: bool = False

    def __reduce__(self) -> tuple[object, ...]:
        """A report that is copied or saved takes no password and no session along."""
        return Origin, (None, {}, self.folder, self.is_revealed)


@dataclass(frozen=True, slots=True, repr=False)
class Report(outputs.Page, Scorecard):
    """Prints as the terminal scorecard, and renders as a page in a notebook."""

    _read_files: frozenset[Path] = field(default=frozenset(), compare=False)
    _origin: Origin = field(default=Origin(), compare=False)

    @classmethod
    def of(
        cls, card: Scorecard, *, sql: tuple[str, ...], read_files: frozenset[Path], origin: Origin = Origin()
    ) -> "Report":
        found = {each.name: getattr(card, each.name) for each in fields(card) if each.name != "sql"}
        return cls(**found, sql=sql, _read_files=read_files, _origin=origin)

    def result(self, metric: str, variant: object = None, segment: tuple[str, object] | None = None) -> Result:
        """One row. `variant` may be left out when there is one treatment; `segment` is (name, value).

        Names match whatever their case, and a number or a truth value matches its text.
        """
        if self.blocked and not self.results:
            raise InputError("A trust check withholds the results. Read `findings`, or pass reveal=True.")
        metric = _among(metric, [each.name for each in self.metrics], f"There is no metric '{metric}'.")
        if variant is None and len(self.verdicts) == 1:
            [variant] = self.verdicts
        variant = _among(variant, self.verdicts, "Name a treatment as `variant`.")
        rows = {row.segment: row for row in self.results if (row.metric, row.variant) == (metric, variant)}
        wanted = _segment_among(segment, [each for each in rows if each]) if segment else None
        if wanted not in rows:
            raise InputError(f"There is no result for '{metric}' in '{variant}'. Read `findings` and `notes`.")
        return rows[wanted]

    def to_dict(self) -> dict[str, Any]:
        return document.to_dict(self)

    def to_json(self) -> str:
        return document.to_json(self)

    def to_arrow(self) -> "pa.Table":
        return table.to_arrow(self)

    def to_text(self) -> str:
        from twyman.render.terminal import to_text

        return to_text(self)

    def to_html(self) -> str:
        from twyman.render.html import to_html

        return to_html(self)

    def write_results(self, path: str | PathLike[str]) -> None:
        """One row a result, as Parquet, CSV or Arrow according to the name."""
        table.write_results(self, outputs.target(path, self._read_files))

    def write_table(self, table: str, to: object = None) -> None:
        """Put the results in a database's table, in place of any for the same experiment and cut-off.

        `to` is a key of the spec's `connections`, a URL or a SparkSession. Without it, the engine of the analysis.
        """
        from twyman.api import publishing

        origin = self._origin
        if origin.is_revealed:
            raise InputError(publishing.REVEALED)
        database = origin.engine if to is None else to
        publishing.publish(self, table, *publishing.destination(database, origin.connections, origin.folder))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from twyman.render.html import to_notebook

        return to_notebook(self)


def _among(given: object, names: Collection[str], problem: str) -> str:
    text = "" if given is None else str(given)
    found = text if text in names else next((name for name in names if fold(name) == fold(text)), None)
    if found is None:
        raise InputError(f"{problem} {suggest(text, names)}")
    return found


def _segment_among(given: object, segments: Collection[Segment]) -> Segment:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError('`segment` is a name and a value, such as ("country", "US").')
    problem = f"There is no result for the segment {given}."
    name = _among(given[0], [each.name for each in segments], problem)
    return Segment(name, _among(given[1], [each.value for each in segments if each.name == name], problem))
