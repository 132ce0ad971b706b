"""Several looks in one stage, as if each were further metrics, so that they share their caps and moments queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from twyman.query import sql
from twyman.query.series import Series
from twyman.query.sql import col

LOOK_TIME = "look_time"


def prefix(look: int) -> str:
    """Of a look's columns where looks are side by side, and of its metrics' names where they are stacked."""
    return f"look{look}_"


@dataclass(frozen=True)
class Stack:
    cutoffs: Sequence[int]

    def labels(self, label: int) -> range:
        """One for each look."""
        return range(label * len(self.cutoffs), (label + 1) * len(self.cutoffs))

    def rows(self, side_by_side: str, varying: Iterable[str], constant: Iterable[str]) -> exp.Query:
        """A row for each unit, label and look, with the look's cut-off."""
        looks = range(len(self.cutoffs))
        columns = {name: sql.case(*((col("look").eq(n), col(prefix(n) + name)) for n in looks)) for name in varying}
        columns["label"] = sql.cast(col("label"), "bigint") * len(looks) + col("look")
        each = sql.join(sql.values("looks", ["look", LOOK_TIME], enumerate(self.cutoffs)), exp.true())
        return sql.select(sql.cols(["unit", LOOK_TIME, *constant]) | columns, side_by_side, each)

    def series(self, members: Iterable[Series]) -> tuple[Series, ...]:
        return tuple(
            replace(each, name=prefix(look) + each.name, label=self.labels(each.label)[look], cutoff=cutoff)
            for each in members
            for look, cutoff in enumerate(self.cutoffs)
        )
