"""The SQL that a spec holds, read before any event has arrived."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from twyman.errors import InputError
from twyman.query.expression import MAX_LENGTH, Reader
from twyman.query.relation import As, Column, Field, Holds
from twyman.service.documents import models_in
from twyman.spec.metrics import Distinct
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.project import Project
from twyman.store.events.columns import Use

_KEYS = {"value": As.NUMBER, "per": As.TEXT} | dict.fromkeys(("where", "followed_by", "not_followed_by"), As.BOOLEAN)
_USES: dict[As, Use] = {As.NUMBER: "number", As.BOOLEAN: "boolean", As.TEXT: "text"}


@dataclass(frozen=True)
class Written:
    """One condition or value."""

    at: KeyPath
    source: str | None  # None for the exposures
    text: str
    wanted: As

    def uses(self) -> dict[str, Use]:
        """Each column with the way that it is read, where that does not depend on what the column holds."""
        as_text, as_number = self._fields(Holds.TEXT), self._fields(Holds.NUMBER)
        return {each.column: _USES.get(each.reading, "any") if each in as_number else "any" for each in as_text}

    def _fields(self, holds: Holds) -> list[Field]:
        names = _column_names(self.text)
        if names is None and self.wanted is not As.BOOLEAN:
            names = {self.text}  # a value that is only a column's name needs no quotes
        reader = Reader(_Pretend([Column(name, holds) for name in names or ()]))
        {As.BOOLEAN: reader.condition, As.NUMBER: reader.number, As.TEXT: reader.anything}[self.wanted](self.text)
        return list(reader.names)


def written_in(project: Project) -> Iterator[Written]:
    if project.exposures.where:
        yield Written(("exposures", "where"), None, project.exposures.where, As.BOOLEAN)
    for at, model in models_in(project):
        if hasattr(model, "source"):
            source = model.source or next(iter(project.sources))
            for key, wanted in _KEYS.items():
                if text := getattr(model, key, None):
                    is_counted = key == "value" and isinstance(model, Distinct)
                    yield Written((*at, key), source, text, As.TEXT if is_counted else wanted)
            for name, step in getattr(model, "steps", {}).items():
                yield Written((*at, "steps", name), source, step, As.BOOLEAN)


def faults(project: Project) -> Iterator[Problem]:
    """A start freezes a metric, so one that no data could make right is refused beforehand."""
    for each in written_in(project):
        try:
            each.uses()
        except InputError as error:
            yield Problem(each.at, str(error))


def _column_names(text: str) -> set[str] | None:
    try:
        tree = sqlglot.parse_one(text[: MAX_LENGTH + 1], dialect="duckdb", into=exp.Condition)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return {".".join(part.name for part in column.parts) for column in tree.find_all(exp.Column)}


@dataclass(frozen=True)
class _Pretend:
    """A source that has whatever columns are asked of it."""

    columns: list[Column]
    label: str = "the source"

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        raise TypeError("a pretend source has no rows")
