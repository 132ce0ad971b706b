"""A start freezes a metric, so SQL that no data could make right is refused beforehand."""

from collections.abc import Iterator

from twyman.errors import InputError
from twyman.query.expression import parse
from twyman.service.documents import models_in
from twyman.spec.metrics import EventMetric
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.project import Project

_CONDITIONS = ("where", "followed_by", "not_followed_by")


def faults(project: Project) -> Iterator[Problem]:
    for at, text in _written(project):
        try:
            parse(text)
        except InputError as error:
            yield Problem(at, str(error))


def _written(project: Project) -> Iterator[tuple[KeyPath, str]]:
    for at, model in models_in(project):
        yield from (((*at, key), text) for key in _CONDITIONS if (text := getattr(model, key, None)))
        yield from (((*at, "steps", name), text) for name, text in getattr(model, "steps", {}).items())
        # Any other value may be a column's bare name, which need not be SQL.
        if isinstance(model, EventMetric) and "(" in (value := getattr(model, "value", "")).split(" ")[0]:
            yield (*at, "value"), value
