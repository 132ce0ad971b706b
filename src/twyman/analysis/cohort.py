"""From the stage `seen` to the units that are analysed. Logs and tables share this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twyman.engines import Engine
from twyman.engines.base import Columns
from twyman.errors import InputError
from twyman.query import cells, sql
from twyman.query.cells import Dimension
from twyman.query.fates import Fate
from twyman.query.relation import As, Column, Field, Holds, Relation, require
from twyman.query.units import SEEN, Enrolment, Regressor
from twyman.scorecard import Segment
from twyman.spec.experiment import Questions

MOST_COVARIATES = 60


@dataclass(frozen=True)
class Attributes:
    """The columns that describe a unit at its first exposure."""

    segments: Mapping[str, Column]  # by the name that the user gave
    covariates: Sequence[Column]

    @classmethod
    def of(cls, relation: Relation, questions: Questions) -> "Attributes":
        return cls(
            {name: require(relation, name, "a segment") for name in questions.segments},
            [require(relation, name, "a covariate") for name in questions.covariates],
        )

    def fields(self) -> dict[str, Field]:
        fields = {f"segment{n}": Field(column.name, As.TEXT) for n, column in enumerate(self.segments.values())}
        for n, column in enumerate(self.covariates):
            readings = {Holds.TEXT: As.TEXT, Holds.TIME: As.INSTANT}
            fields[f"covariate{n}"] = Field(column.name, readings.get(column.holds, As.NUMBER))
        return fields

    def dimensions(self, engine: Engine) -> list[Dimension]:
        return [dimension(engine, name, f"segment{n}") for n, name in enumerate(self.segments)]

    def regressors(self, engine: Engine) -> dict[str, Regressor]:
        """Numbers, with a flag where one is missing, and a flag for each value of a text column but its first."""
        found: list[Regressor] = []
        for n, column in enumerate(self.covariates):
            name = f"covariate{n}"
            if column.holds is Holds.TEXT:
                levels = dimension(engine, column.name, name)
                found += [
                    Regressor(sql.flag(levels.code().eq(code)), column.name, label)
                    for code, label in enumerate(levels.labels)
                    if code
                ]
                continue
            value = sql.finite(sql.cast(sql.col(name), "double"))
            found.append(Regressor(sql.coalesce(value, 0.0), column.name))
            gaps = sql.select({"n": sql.count()}, SEEN, where=[sql.is_null(value.copy())])
            if engine.fetch(gaps)["n"][0]:
                found.append(Regressor(sql.flag(sql.is_null(value.copy())), column.name, flags_missing=True))
        if len(found) > MOST_COVARIATES:
            raise InputError(
                f"The covariates make {len(found)} columns, counting one for each value of a text column, and the "
                f"limit is {MOST_COVARIATES}. Keep those that best predict the metrics."
            )
        return {f"known{n}": each for n, each in enumerate(found)}


def dimension(engine: Engine, name: str, column: str, most: int = cells.MOST_VALUES) -> Dimension:
    found = engine.fetch(cells.commonest(SEEN, column, most + 2))["spelt"].tolist()
    values = [value for value in found if value]
    return Dimension(name, column, tuple(values[:most]), has_other=len(values) > most, has_missing="" in found)


def slices(enrolment: Enrolment) -> list[Segment | None]:
    """The total and then each segment value: the last axis of every summary."""
    dimensions = [each for layout in enrolment.layouts for each in layout.dimensions]
    return [None, *(Segment(each.name, label) for each in dimensions for label in each.labels)]


def by_fate(ledger: Columns, column: str = "n") -> dict[Fate, int]:
    pairs = zip(ledger["fate"].tolist(), ledger[column].tolist(), strict=True)
    return {Fate(fate): int(value) for fate, value in pairs if value == value}
